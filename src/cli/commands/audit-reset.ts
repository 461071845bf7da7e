import type { Command } from "commander";
import { acceptLog } from "../../client/accept-log.js";
import { withServer } from "../../client/server.js";
import { statePath } from "../../client/state-file.js";
import { examples } from "../options.js";
import { printJson, say } from "../output.js";
import { targetOptions } from "../target.js";

export function defineReset(command: Command): void {
  targetOptions(examples(command, "recall audit reset"))
    .description(
      "Accepts the server's log as it is now, after a restored backup or a move to another server, and clears the " +
        "warning. It holds for every directory on this machine. The next sync sends whatever the server lacks.",
    )
    .option("--yes", "accepted for scripts; nothing is asked")
    .option("--json", "print JSON")
    .action(reset);
  for (const option of command.options) option.hidden ||= option.long !== "--json";
}

async function reset({ json }: { json?: boolean }): Promise<void> {
  const { env } = process;
  const { checkpoint, cleared } = await withServer(env, (server) => acceptLog(env, server));
  if (json) return printJson({ checkpoint, cleared });
  say(`Accepted the log of ${checkpoint.verifierKey.split("+")[0]}, at ${checkpoint.treeSize} entries.`);
  for (const { target } of cleared) {
    say(`Cleared the warning for ${target.projectKey}. Both checkpoints stay in ${statePath(env, target)}`);
  }
  say("Next: recall sync");
}
