import { existsSync, readdirSync } from "node:fs";
import { type Discovery, discoverProjects } from "../agents/claude/discover.js";
import { thisMachine } from "../agents/claude/machine.js";
import { explainPause } from "../agents/claude/pause.js";
import { mayHaveOlderKeys, type Project } from "../agents/claude/project.js";
import { surveyServer } from "../agents/claude/survey.js";
import { workspaceOf } from "../agents/claude/workspace.js";
import { savedFolder } from "../client/home/state-file.js";
import { count } from "../platform/text.js";
import type { CommonOptions } from "./options.js";
import { putOnRecord } from "./target.js";
import { confirm, printTable, say, warn } from "./terminal.js";

/**
 * Finds the projects that may sync, one for each memory directory, and shows them. It asks before notes leave the
 * machine for the first time.
 */
export async function adoptProjects(options: CommonOptions): Promise<Discovery & { ready: Project[] }> {
  const machine = thisMachine();
  const discovery = discoverProjects(machine, { cwd: process.cwd() });
  const ready = discovery.projects
    .filter(({ pause, memoryOn }) => !pause && memoryOn)
    .filter((project, at, all) => all.findIndex(({ dir }) => dir === project.dir) === at);
  if (!options.json) preview(discovery);
  if (options.dryRun) return { ...discovery, ready };

  if (ready.some(wouldUpload)) await confirm("Sync these projects?", options);
  for (const project of discovery.projects) await putOnRecord(project);
  for (const [at, project] of ready.entries()) {
    // Surveying every checkout would use up the rate limit.
    if (!mayHaveOlderKeys(project)) continue;
    const survey = await surveyServer(project, machine);
    ready[at] = survey.project;
    for (const hint of survey.hints) warn(`${project.root}: ${hint}`);
  }
  return { ...discovery, ready };
}

/** Whether a sync would be the first to take the project's notes off the machine. */
export function wouldUpload(project: Project): boolean {
  if (project.pause || countNotes(project) === 0) return false;
  try {
    return !savedFolder(project.env, workspaceOf(project).folders[0]);
  } catch {
    // Its state is damaged. Its own sync will say so, and the others go on.
    return false;
  }
}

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
    if (project.pause && (project.pause.kind !== "ignored" || project.pause.doubt))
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
