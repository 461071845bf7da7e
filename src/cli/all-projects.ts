import { type Discovery, discoverProjects } from "../claude/discover.js";
import { thisMachine } from "../claude/machine.js";
import { moveIn, type Project } from "../claude/project.js";
import { memoryOfProject } from "../claude/project-memory.js";
import { stateFile } from "../client/state-file.js";
import { countNotes, preview } from "./preview.js";
import { confirm } from "./prompt.js";

interface Options {
  yes?: boolean;
  json?: boolean;
  dryRun?: boolean;
}

/**
 * Finds the projects that may sync, one for each memory directory, and shows them. It asks before notes leave the
 * machine for the first time.
 */
export async function adoptProjects(options: Options): Promise<Discovery & { ready: Project[] }> {
  const machine = thisMachine();
  const discovery = discoverProjects(machine, { cwd: process.cwd() });
  const ready = discovery.projects
    .filter(({ pause, memoryOn }) => !pause && memoryOn)
    .filter((project, at, all) => all.findIndex(({ dir }) => dir === project.dir) === at);
  if (!options.json) preview(discovery);
  if (options.dryRun) return { ...discovery, ready };

  const isNew = (project: Project) => stateFile(project.env, memoryOfProject(project).project).load().adrift;
  if (ready.some((project) => isNew(project) && countNotes(project) > 0))
    await confirm("Sync these projects?", options);
  for (const project of discovery.projects) await moveIn(project, machine);
  return { ...discovery, ready };
}
