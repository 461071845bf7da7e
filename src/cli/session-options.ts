// What `sessions` and `undo` share. They are about every project, and so work from any directory.
import type { Command } from "commander";
import { parsePatch } from "diff";
import type { NoteDiff } from "../../gen/recall/v1/session_pb.js";
import type { Whose } from "../client/workspace/sessions.js";
import { onServer, type Target } from "../client/workspace/workspace.js";
import { OWNER } from "../protocol/people.js";
import { printPatch } from "./patch.js";
import { findTarget, notEmpty, projectAt, type TargetOptions } from "./target.js";
import { say } from "./terminal.js";

export type SessionOptions = TargetOptions & { person?: string };

export function sessionOptions(command: Command): Command {
  return command
    .option("--project <key>", "only in this project (default: every project and shared folder)", notEmpty)
    .option(
      "--person <name>",
      `whose it is, or '${OWNER}', if several people have one of that name`,
      notEmpty,
    )
    .option(
      "--dir <dir>",
      "the directory of notes here (default: this checkout's Claude Code memory)",
      notEmpty,
    )
    .option("--shared", "with --dir, your global/ and machine/ notes are there too")
    .option("--json", "print JSON");
}

export function whose({ project = "", person }: SessionOptions): Whose {
  return { projectKey: project, person: person === OWNER ? "" : person };
}

/** The directory that was named, or else only the server that this checkout uses. */
export function serverOf(options: SessionOptions): Target {
  if (options.dir) return findTarget(options, { syncs: true });
  const project = projectAt();
  return onServer(project.pause ? project.ownEnv : project.env, options.project ?? "");
}

export function printDiffs(diffs: NoteDiff[]): void {
  for (const { projectKey, filePath, renamedFrom, created, deleted, patch, patchOmitted } of diffs) {
    const label = (path: string, isMissing: boolean) => (isMissing ? "nothing" : `${path} (${projectKey})`);
    const hunks = patch ? (parsePatch(patch)[0]?.hunks ?? []) : [];
    printPatch(label(renamedFrom ?? filePath, created), label(filePath, deleted), hunks);
    if (patchOmitted) say("The lines are left out: there are too many, or the owner has erased them.");
  }
}
