import { resolve } from "node:path";
import type { Command } from "commander";
import { backUp } from "../../server/backups.js";
import { examples } from "../options.js";
import { count, note, printJson, say } from "../output.js";
import { configOf, requireDatabase } from "./host-store.js";

export function define(command: Command): void {
  examples(command, "recall-server backup", "RECALL_BACKUP_DIR=/mnt/usb recall-server backup")
    .description(
      "Writes a checked snapshot to RECALL_BACKUP_DIR and prints its path. The server may be running. Then only the newest RECALL_BACKUP_KEEP snapshots stay.",
    )
    .option("--json", "print JSON")
    .action(async ({ json }: { json?: boolean }) => {
      const config = configOf(command);
      requireDatabase(config);
      const { path, pruned } = await backUp(config, Date.now());
      if (json) return printJson({ path: resolve(path), pruned: pruned.map((old) => resolve(old)) });
      say(resolve(path));
      if (pruned.length > 0) note(`Pruned ${count(pruned.length, "older snapshot")}.`);
    });
}
