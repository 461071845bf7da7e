import { existsSync } from "node:fs";
import type { Command } from "commander";
import { count } from "../../platform/text.js";
import { generateRootToken, loadRootToken } from "../../server/auth/root-token.js";
import { recordedSettings } from "../../server/recorded-settings.js";
import { resetPasskeys } from "../../store/passkeys.js";
import { HOST } from "../../store/transaction.js";
import { examples } from "../options.js";
import { note, printJson, say, shortTime } from "../terminal.js";
import { configOf, withStore } from "./host-store.js";

export function defineToken(command: Command): void {
  examples(command, "recall-server token", "recall-server token --rotate")
    .description("Prints the root token that the server generated.")
    .option("--rotate", "replace it first; a running server refuses the old one at once")
    .option("--json", "print JSON")
    .action(async ({ rotate, json }: { rotate?: boolean; json?: boolean }) => {
      const config = configOf(command);
      if (config.token || recordedSettings(config.dbPath)?.hasOwnToken) {
        throw new Error(
          "RECALL_TOKEN is set, so no generated token is in use; to rotate it, change it and restart",
        );
      }
      if (!existsSync(config.tokenPath)) {
        throw new Error(
          `there is no token at ${config.tokenPath}; check --db, or start the server once without RECALL_TOKEN`,
        );
      }
      if (rotate) {
        await withStore(config, {}, (store) =>
          store.write(HOST, (tx) => {
            tx.record({ action: "root_token_rotate", subject: {} });
            // Before the commit, which is what makes a running server read the file again.
            generateRootToken(config.tokenPath);
          }),
        );
        note("Rotated. Enrolled devices and named tokens are not affected.");
      }
      const token = loadRootToken(config);
      if (json) printJson({ token });
      else say(token);
    });
}

export function defineResetPasskeys(command: Command): void {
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
