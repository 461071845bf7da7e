import { existsSync } from "node:fs";
import { join } from "node:path";
import { listDirectory } from "../../platform/files.js";
import { findCheckout } from "./checkout.js";
import { type Choices, readChoices } from "./choices.js";
import { claudeHome, foldPath, type Machine } from "./machine.js";
import { explainPause } from "./pause.js";
import { findProject, isOtherProject, type Project } from "./project.js";
import { allRecords } from "./records.js";
import { isObject, readJson } from "./settings.js";
import { launchDirOf } from "./transcripts.js";

/** Enough to meet each of the checkouts that share a folder, without reading years of sessions. */
const MAX_TRANSCRIPTS = 50;

export interface Discovery {
  /** One for each checkout and memory directory, paused and ignored ones included. */
  projects: Project[];
  /** Memory directories whose checkout was not found. */
  orphans: string[];
  /** Checkouts whose settings could not be read, each as a line to show. */
  problems: string[];
}

/**
 * Finds the checkouts that agents have worked in on this machine, besides `roots` and the one around `cwd`. A folder's
 * name cannot be turned back into a path, so they come from Claude Code's list of projects, its transcripts, and
 * Recall's records, which alone know of a checkout that only other agents have used.
 */
export function discoverProjects(
  machine: Machine,
  {
    cwd,
    choices = readChoices(machine),
    roots = [],
  }: { cwd?: string; choices?: Choices; roots?: string[] } = {},
): Discovery {
  const projectsDir = join(claudeHome(machine), "projects");
  const folders = listDirectory(projectsDir).map((name) => join(projectsDir, name));
  const { projects: listed } = readJson(join(machine.env.CLAUDE_CONFIG_DIR || machine.home, ".claude.json"));
  const named = new Set([
    ...(cwd && findCheckout(cwd).gitConfig ? [cwd] : []),
    ...roots,
    ...Object.keys(isObject(listed) ? listed : {}),
    ...folders.flatMap(launchDirs),
  ]);
  const problems = new Set<string>();
  const recorded = allRecords(machine, ({ message }) => problems.add(message)).map(({ root }) => root);

  const found = new Map<string, Project>();
  for (const directory of [...new Set([...named, ...recorded])].filter(existsSync).sort()) {
    try {
      const project = findProject(directory, machine, choices);
      // The record may be of a memory directory under another CLAUDE_CONFIG_DIR.
      if (!named.has(directory) && !project.records.before) continue;
      const id = foldPath(`${project.root}\n${project.dir}`, machine);
      if (!found.has(id)) found.set(id, project);
    } catch (error) {
      problems.add((error as Error).message);
    }
  }

  const projects = [...found.values()].map((project, _, all) => pauseIfShared(project, all, machine));
  const orphans = folders
    .map((folder) => join(folder, "memory"))
    .filter(
      (dir) => listDirectory(dir).length > 0 && !projects.some((project) => uses(project, dir, machine)),
    );
  return { projects, orphans, problems: [...problems] };
}

/** The checkouts that do not sync, each with the cause and the remedy. */
export function pausedIn({ projects }: Discovery): { root: string; reason: string }[] {
  return projects.flatMap((project) =>
    project.pause ? { root: project.root, reason: explainPause(project.pause, project) } : [],
  );
}

const uses = (project: Project, dir: string, machine: Machine) =>
  foldPath(project.dir, machine) === foldPath(dir, machine);

/** Two checkouts may have shared a directory before Recall was installed, and so without any record of it. */
function pauseIfShared(project: Project, all: Project[], machine: Machine): Project {
  const others = all.filter((other) => uses(other, project.dir, machine) && isOtherProject(other, project));
  return project.pause || others.length === 0 ? project : { ...project, pause: { kind: "shared", others } };
}

function launchDirs(folder: string): string[] {
  return listDirectory(folder)
    .filter((name) => name.endsWith(".jsonl"))
    .slice(0, MAX_TRANSCRIPTS)
    .flatMap((name) => launchDirOf(join(folder, name)) ?? []);
}
