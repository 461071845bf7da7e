import type { Command } from "commander";
import { count } from "../../platform/text.js";
import { examine } from "../doctor.js";
import { examples } from "../options.js";
import { printJson, say } from "../output.js";
import { type TargetOptions, targetOptions } from "../target.js";

const STYLES = { ok: undefined, skipped: "dim", warning: "yellow", problem: "red" } as const;

export function define(command: Command): void {
  targetOptions(examples(command, "recall doctor"))
    .description(
      "Checks the server, the versions, the clock, this machine's key, the log, the hooks and the notes, and " +
        "gives a remedy for each fault. It exits 1 if there is a problem.",
    )
    .option("--json", "print JSON")
    .action(async (options: TargetOptions & { json?: boolean }) => {
      const findings = await examine(options);
      const problems = findings.filter(({ status }) => status === "problem").length;
      if (problems > 0) process.exitCode = 1;
      const listed = findings.map(({ check, status, message }) => ({ check, status, message }));
      if (options.json) return printJson({ ok: problems === 0, findings: listed });
      for (const { status, check, message } of findings)
        say(`${status.padEnd(7)}  ${check.padEnd(7)}  ${message}`, STYLES[status]);
      say();
      say(problems > 0 ? `${count(problems, "problem")} to mend.` : "No problems.");
    });
}
