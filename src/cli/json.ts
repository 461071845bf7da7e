// What `--json` prints of the client's own values. Programs rely on these names, so each is written out here, and a
// rename elsewhere changes nothing. Messages of the API are printed as they are: the protos fix their names.
import type { StructuredPatchHunk } from "diff";
import type { Folder } from "../client/home/state-file.js";
import { describeCause, explain, type Fork, ofKind, type Problem, pathsOf } from "../client/problems.js";
import type { Status } from "../client/workspace/status.js";
import type { Report } from "../client/workspace/sync.js";
import type { Workspace } from "../client/workspace/workspace.js";

export function checkpointJson({ treeSize, rootHash, signedNote, verifierKey }: Fork["held"]) {
  return { tree_size: treeSize, root_hash: rootHash, signed_note: signedNote, verifier_key: verifierKey };
}

export function forkJson({ kind, held, offered, at, accepted }: Omit<Fork, "at"> & Partial<Fork>) {
  return { kind, held: checkpointJson(held), offered: checkpointJson(offered), at, accepted };
}

export function folderJson({ dir, projectKey, remote, skipFolders, name }: Folder) {
  return { dir, project_key: projectKey, remote, skip_folders: skipFolders, folder: name };
}

export function hunkJson({ oldStart, oldLines, newStart, newLines, lines }: StructuredPatchHunk) {
  return { old_start: oldStart, old_lines: oldLines, new_start: newStart, new_lines: newLines, lines };
}

function skippedJson(problems: Problem[]) {
  return [
    ...(["skipped", "postponed", "passedOver"] as const)
      .flatMap((kind) => ofKind(problems, kind))
      .map(({ path, cause }) => ({ path, reason: describeCause(cause, path) })),
    ...ofKind(problems, "unshared")
      .filter(({ hasEdits }) => hasEdits)
      .map((problem) => ({ path: problem.path, reason: explain(problem) })),
  ];
}

const unlessEmpty = <Item>(items: Item[]) => (items.length > 0 ? items : undefined);

const setAsideJson = (problems: Problem[]) =>
  [...ofKind(problems, "setAside"), ...ofKind(problems, "movedOut")].map(({ path, movedTo }) => ({
    path,
    moved_to: movedTo,
  }));

function sharedFields({ projectKey, dir }: Workspace, { problems, authkeyExpiresAt }: Status) {
  return {
    project_key: projectKey,
    dir,
    held: [...pathsOf(problems, "held"), ...pathsOf(problems, "damaged")],
    // A note holds every accepted line as soon as it is sent, so none ever waits for a merge.
    merging: [],
    clashes: pathsOf(problems, "clash"),
    skipped: skippedJson(problems),
    unshared: unlessEmpty(pathsOf(problems, "unshared")),
    stale_saves: unlessEmpty(pathsOf(problems, "staleSave")),
    merged_without_base: unlessEmpty([...pathsOf(problems, "joined"), ...pathsOf(problems, "baseLost")]),
    carried_to: ofKind(problems, "carried")[0]?.projectKey,
    fork: ofKind(problems, "fork").map(({ fork }) => forkJson(fork))[0],
    authkey_expires_at: authkeyExpiresAt,
  };
}

export function reportJson(workspace: Workspace, report: Report) {
  const { sent, merged, deleted, received, removed, refilled } = report.changes;
  return {
    ...sharedFields(workspace, report),
    ...{ sent, merged, deleted, received, removed, refilled },
    renamed: unlessEmpty(report.changes.renamed.map(({ from, to }) => ({ from, to }))),
    declined: pathsOf(report.problems, "declined"),
    set_aside: setAsideJson(report.problems),
    healed: ofKind(report.problems, "fork").some(({ isNew }) => isNew),
  };
}

export function statusJson(workspace: Workspace, status: Status, server: string | undefined) {
  const [declined, setAside] = [pathsOf(status.problems, "declined"), setAsideJson(status.problems)];
  return {
    ...sharedFields(workspace, status),
    shared_keys: workspace.folders.slice(1).map(({ projectKey }) => projectKey),
    server,
    waiting: pathsOf(status.problems, "waiting"),
    missing: pathsOf(status.problems, "missing"),
    last_sync_at: status.lastSyncAt,
    // What a hook in the background met, until a sync or a session has told of it.
    ...(declined.length + setAside.length > 0 && { declined, set_aside: setAside }),
  };
}
