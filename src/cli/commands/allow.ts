import type { Command } from "commander";
import { addAllowed } from "../../client/home/settings.js";
import { describePlaces } from "../../client/problems.js";
import { findSecrets } from "../../client/secrets.js";
import { consentTo, isPersonal } from "../../client/workspace/personal.js";
import { findNote, requireText } from "../../client/workspace/workspace.js";
import { TEAM_FOLDER } from "../../protocol/people.js";
import { sha256 } from "../../protocol/sha256.js";
import { examples } from "../options.js";
import { sendEdit } from "../report.js";
import { type TargetOptions, targetOptions, useWorkspace } from "../target.js";
import { say } from "../terminal.js";

export function define(command: Command): void {
  targetOptions(examples(command, "recall allow test-accounts.md"))
    .description(
      "Lets the lines of a note that look like secrets go to the server, and syncs. They then stay in its " +
        "history. A secret that is added or changed later holds the note back again. In team-notes/ it also " +
        "shares the present text of a note whose type is user.",
    )
    .argument("<file>", "the note, as a path in the directory")
    .action(async (file: string, options: TargetOptions) => {
      const workspace = await useWorkspace(options);
      const note = findNote(workspace, file);
      const text = requireText(workspace, note);
      const secrets = await findSecrets(text);
      const needsConsent = note.folder.name === TEAM_FOLDER && isPersonal(workspace.env, note.folder, text);
      const allowed = secrets.map(({ passage }) => sha256(passage));
      if (needsConsent) allowed.push(consentTo(note.folder, text));
      await addAllowed(workspace.env, allowed);
      if (needsConsent) say(`Allowed the whole team to read ${note.path} as it is now.`);
      if (secrets.length > 0) say(`Allowed ${describePlaces(secrets)} of ${note.path}.`);
      if (allowed.length === 0) say(`Nothing in ${note.path} looks like a secret.`);
      await sendEdit(workspace, options);
    });
}
