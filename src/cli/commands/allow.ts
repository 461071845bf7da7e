import type { Command } from "commander";
import { addAllowed } from "../../client/home/settings.js";
import { describePlaces } from "../../client/problems.js";
import { findSecrets } from "../../client/secrets.js";
import { findNote, requireText } from "../../client/workspace/workspace.js";
import { sha256 } from "../../protocol/sha256.js";
import { examples } from "../options.js";
import { sendEdit } from "../report.js";
import { type TargetOptions, targetOptions, useWorkspace } from "../target.js";
import { say } from "../terminal.js";

export function define(command: Command): void {
  targetOptions(examples(command, "recall allow test-accounts.md"))
    .description(
      "Lets the lines of a note that look like secrets go to the server, and syncs. They then stay in its " +
        "history. A secret that is added or changed later holds the note back again.",
    )
    .argument("<file>", "the note, as a path in the directory")
    .action(async (file: string, options: TargetOptions) => {
      const workspace = await useWorkspace(options);
      const note = findNote(workspace, file);
      const secrets = await findSecrets(requireText(workspace, note));
      await addAllowed(
        workspace.env,
        secrets.map(({ passage }) => sha256(passage)),
      );
      say(
        secrets.length > 0
          ? `Allowed ${describePlaces(secrets)} of ${note.path}.`
          : `Nothing in ${note.path} looks like a secret.`,
      );
      await sendEdit(workspace, options);
    });
}
