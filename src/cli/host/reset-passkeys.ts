import type { Command } from "commander";
import { resetPasskeys } from "../../store/passkeys.js";
import { HOST } from "../../store/transaction.js";
import { examples } from "../options.js";
import { count, printJson, say, shortTime } from "../output.js";
import { configOf, withStore } from "./host-store.js";

export function define(command: Command): void {
  examples(command, "recall-server reset-passkeys --db /var/lib/recall/recall.db")
    .description(
      "Removes every passkey and session, and prints the code that creates a new first passkey. " +
        "The server may be running. Devices, tokens and notes are not affected.",
    )
    .option("--json", "print JSON")
    .action(async ({ json }: { json?: boolean }) => {
      const { removed, code, expiresAt } = await withStore(configOf(command), {}, (store) =>
        store.write(HOST, resetPasskeys),
      );
      if (json) return printJson({ passkeysRemoved: removed, bootstrapCode: code, expiresAt });
      say(`Removed ${count(removed, "passkey")}, and ended every session.`);
      say(`Bootstrap code: ${code}`, "bold");
      say(`Enter it on the admin page with the root token, before ${shortTime(expiresAt)}.`);
    });
}
