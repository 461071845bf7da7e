import type { Command } from "commander";
import type { Memory } from "../../client/memory.js";
import { attempt, type Finding, ok, skipped } from "../doctor/finding.js";
import { checkHooks } from "../doctor/hooks.js";
import { checkMemory } from "../doctor/notes.js";
import { checkServer } from "../doctor/server.js";
import { examples } from "../options.js";
import { count, printJson, say } from "../output.js";
import { flagsFor } from "../sync-summary.js";
import { resolveMemory, type TargetOptions, targetOptions } from "../target.js";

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
      if (options.json) return printJson({ ok: problems === 0, findings });
      for (const { status, check, message } of findings)
        say(`${status.padEnd(7)}  ${check.padEnd(7)}  ${message}`, STYLES[status]);
      say();
      say(problems > 0 ? `${count(problems, "problem")} to mend.` : "No problems.");
    });
}

async function examine(options: TargetOptions): Promise<Finding[]> {
  let memory: Memory | undefined;
  const project = await attempt("project", async () => {
    memory = await resolveMemory(options);
    return [ok("project", `${memory.project.projectKey}, in ${memory.project.dir}`)];
  });
  return [
    ...(await checkServer(memory?.env ?? process.env, memory)),
    ...(options.dir ? [skipped("hooks", "they do not sync a --dir")] : await attempt("hooks", checkHooks)),
    ...project,
    ...(await attempt("notes", () =>
      memory ? checkMemory(memory, flagsFor(options)) : [skipped("notes", "needs the project")],
    )),
  ];
}
