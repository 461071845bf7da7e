import type { Command } from "commander";
import { allowSecrets, describeSecrets } from "../../client/screen.js";
import { findSecrets } from "../../client/secrets.js";
import { findNote, textOf } from "../note-path.js";
import { examples } from "../options.js";
import { say } from "../output.js";
import { syncAndTell } from "../sync-and-tell.js";
import { resolveMemory, type TargetOptions, targetOptions } from "../target.js";

export function define(command: Command): void {
  targetOptions(examples(command, "recall allow test-accounts.md"))
    .description(
      "Lets the lines of a note that look like secrets go to the server, and syncs. They then stay in its " +
        "history. A secret that is added or changed later holds the note back again.",
    )
    .argument("<file>", "the note, as a path in the directory")
    .action(async (file: string, options: TargetOptions) => {
      const memory = await resolveMemory(options);
      const note = findNote(memory, file);
      const secrets = await findSecrets(textOf(memory, note));
      await allowSecrets(memory.env, secrets);
      say(
        secrets.length > 0
          ? `Allowed ${describeSecrets(secrets)} of ${note.path}.`
          : `Nothing in ${note.path} looks like a secret.`,
      );
      await syncAndTell(memory, options);
    });
}
