// What `export`, `disconnect` and `uninstall` share: finding what the server lacks, and giving up a device.
import { existsSync } from "node:fs";
import { type Discovery, discoverProjects } from "../agents/claude/discover.js";
import type { Machine } from "../agents/claude/machine.js";
import { explainPause } from "../agents/claude/pause.js";
import { allRecords } from "../agents/claude/records.js";
import { workspaceAt, workspaceOf } from "../agents/claude/workspace.js";
import { allSetups } from "../agents/setups.js";
import type { SavedDevice } from "../client/home/settings.js";
import { savedFolder, savedFolders, shownPath } from "../client/home/state-file.js";
import { type Problem, pathsOf } from "../client/problems.js";
import { withClient } from "../client/server.js";
import { ownFolders } from "../client/workspace/pairing.js";
import { statusOf } from "../client/workspace/status.js";
import type { Target, Workspace } from "../client/workspace/workspace.js";
import { isInside, isSamePlace } from "../platform/files.js";
import { type ErrorReason, RecallError } from "../sdk/recall-error.js";
import { countNotes } from "./all-projects.js";

/** Edits and deletes that wait for a sync, for the owner's word, or for a note to be put right. */
const UNSENT: Problem["kind"][] = ["waiting", "postponed", "held", "damaged", "skipped"];
const ALREADY_GONE: ErrorReason[] = ["device_revoked", "unknown_device", "person_removed"];

export interface Directory {
  workspace: Workspace;
  /** The options of `recall sync` for it. */
  target: { dir: string; project: string; shared?: boolean };
  /** Why it must not be sent unasked, if so. */
  pause?: string;
}

/** Looks under each of Claude Code's directories that Recall was set up in. */
function discoverAll(machine: Machine): Discovery {
  const roots = allRecords(machine).map(({ root }) => root);
  const found = allSetups(machine)
    .filter(({ agent }) => agent === "claude")
    .map((setup) => discoverProjects(setup.machine, { roots }));
  return {
    projects: found.flatMap(({ projects }) => projects),
    orphans: found.flatMap(({ orphans }) => orphans),
    problems: [...new Set(found.flatMap(({ problems }) => problems))],
  };
}

/** The memory directories with notes that nothing has synced or would, unless the owner keeps them off the server. */
export function neverSynced(machine: Machine): { dir: string; root?: string }[] {
  const { projects, orphans } = discoverAll(machine);
  const unmet = projects.filter(
    (project) => !project.records.before && project.pause?.kind !== "ignored" && countNotes(project) > 0,
  );
  const taken = [...ownFolders(machine.env, () => {}), ...projects.filter(({ records }) => records.before)];
  return [...unmet.map(({ dir, root }) => ({ dir, root })), ...orphans.map((dir) => ({ dir }))].filter(
    ({ dir }, at, all) => ![...taken, ...all.slice(0, at)].some((other) => isSamePlace(other.dir, dir)),
  );
}

/** Each directory that has synced, or that the hooks would sync, except those of checkouts that are kept off the server. */
export function allDirectories(machine: Machine, cannotTell: (error: Error) => void): Directory[] {
  const records = allRecords(machine);
  const { projects, problems } = discoverAll(machine);
  for (const problem of problems) cannotTell(new Error(problem));
  const known = projects.filter(({ records }) => records.before);
  const saved = savedFolders(machine.env, () => {});

  const ofCheckouts = known
    .filter(({ pause, memoryOn }) => pause?.kind !== "ignored" && memoryOn)
    .filter((project, at, all) => all.findIndex(({ dir }) => isSamePlace(dir, project.dir)) === at)
    .map(
      (project) => (): Directory => ({
        workspace: workspaceOf(project),
        target: { dir: project.dir, project: project.key },
        pause: project.pause && explainPause(project.pause, project),
      }),
    );
  const byHand = ownFolders(machine.env, cannotTell)
    .filter(({ dir }) => existsSync(dir))
    .filter(
      ({ dir }) =>
        !known.some((project) => (project.memoryOn || project.pause) && isSamePlace(project.dir, dir)),
    )
    .map(({ dir, projectKey }) => (): Directory => {
      const shared = saved.some(({ folder }) => folder.name && isInside(dir, folder.dir));
      const wasCheckouts = records.some((record) => isSamePlace(record.dir, dir));
      return {
        workspace: workspaceAt(dir, projectKey, machine, shared),
        target: { dir, project: projectKey, shared: shared && !wasCheckouts },
        // The owner's rules go by a checkout's remotes, and there is no checkout to ask.
        pause: wasCheckouts ? "no checkout uses this directory any more" : undefined,
      };
    });
  return [...ofCheckouts, ...byHand].flatMap((open) => unlessItFails(open, cannotTell) ?? []);
}

/** The notes whose changes are only on this disk. */
export function unsentIn({ workspace }: { workspace: Target }, cannotTell: (error: Error) => void): string[] {
  function find(): string[] {
    // These are the server's notes that this disk has not taken, and so are safe.
    const unwritten = workspace.folders.flatMap(
      (folder) =>
        savedFolder(workspace.env, folder)?.state.unwritten.map(({ path }) => shownPath(folder, path)) ?? [],
    );
    return statusOf(workspace).problems.flatMap((problem) => {
      const isUnsent = problem.kind === "unshared" ? problem.hasEdits : UNSENT.includes(problem.kind);
      const isIncoming = "cause" in problem && unwritten.includes(problem.path);
      return isUnsent && !isIncoming ? pathsOf([problem], problem.kind) : [];
    });
  }
  return unlessItFails(find, cannotTell) ?? [];
}

function unlessItFails<T>(look: () => T, onError: (error: Error) => void): T | undefined {
  try {
    return look();
  } catch (error) {
    onError(error as Error);
    return undefined;
  }
}

/** The device's name on the server, where it may have been renamed. The saved one if the server does not say. */
export async function currentName(device: SavedDevice): Promise<string> {
  try {
    const address = { ...device, credential: device };
    return (await withClient(address, ({ enrollment }) => enrollment.getOwnDevice({}))).name;
  } catch (error) {
    if (!(error instanceof RecallError)) throw error;
    return device.name;
  }
}

/** Has the server revoke the device, unless it has already, and returns its name. `otherwise` ends the message if that fails. */
export async function revokeOwn(device: SavedDevice, otherwise: string): Promise<string> {
  try {
    const address = { ...device, credential: device };
    const revoked = await withClient(address, ({ enrollment }) => enrollment.revokeOwnDevice({}));
    return revoked.device?.name ?? device.name;
  } catch (cause) {
    if (!(cause instanceof RecallError)) throw cause;
    if (!ALREADY_GONE.includes(cause.reason)) throw new Error(`${cause.message}. ${otherwise}`, { cause });
    return device.name;
  }
}
