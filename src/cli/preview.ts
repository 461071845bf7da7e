import { existsSync, readdirSync } from "node:fs";
import type { Discovery } from "../claude/discover.js";
import { explainPause } from "../claude/pause.js";
import type { Project } from "../claude/project.js";
import { count, printTable, say, warn } from "./output.js";

/** Shows which of the machine's projects would sync, before any note leaves it. */
export function preview({ projects, orphans, problems }: Discovery): void {
  const verdict = ({ pause, memoryOn }: Project) => {
    if (pause) return pause.kind === "ignored" ? "no, ignored" : "no, see below";
    return memoryOn ? "yes" : "no, memory is off";
  };
  printTable(
    ["SYNCS", "PROJECT", "NOTES", "CHECKOUT"],
    projects.map((project) => [verdict(project), project.key, `${countNotes(project)}`, project.root]),
    "Claude Code has no projects on this machine yet.",
  );
  for (const project of projects) {
    if (project.pause && project.pause.kind !== "ignored")
      say(`${project.root}: ${explainPause(project.pause, project)}`);
  }
  const local = projects.filter(({ keySource, pause }) => keySource === "local" && !pause).length;
  if (local > 0)
    say(
      `${count(local, "checkout")} with no remote will reach no other machine until 'recall link KEY' is run there.`,
    );
  for (const dir of orphans) say(`No checkout was found for ${dir}, so its notes stay here.`);
  for (const problem of problems) warn(problem);
  say("To keep a project off the server: recall ignore PATTERN");
}

export function countNotes({ dir }: Project): number {
  if (!existsSync(dir)) return 0;
  return readdirSync(dir, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".md"))
    .length;
}
