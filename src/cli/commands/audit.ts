import type { Command } from "commander";
import { examples } from "../options.js";
import { defineExport } from "./audit-export.js";
import { defineLog } from "./audit-log.js";
import { defineReset } from "./audit-reset.js";
import { defineVerify } from "./audit-verify.js";

export function define(command: Command): void {
  examples(command, "recall audit log --since 2h", "recall audit verify").description(
    "Reads and checks the server's log of every change. Reading it needs the root token or the admin scope.",
  );
  defineLog(command.command("log").summary("list what was done, and by whom"));
  defineExport(command.command("export").summary("save the log to a file"));
  defineVerify(command.command("verify").summary("check the server's log, or an exported one"));
  defineReset(command.command("reset").summary("accept a restored or different server"));
}
