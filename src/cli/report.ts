import { explain, needsPerson } from "../client/problems.js";
import { markTold } from "../client/workspace/status.js";
import { type Report, syncWorkspace } from "../client/workspace/sync.js";
import type { Target } from "../client/workspace/workspace.js";
import { isPassing } from "../sdk/recall-error.js";
import { flagsFor, type TargetOptions } from "./target.js";
import { say, warn } from "./terminal.js";

/** A longer list of files is cut short. `--json` has them all. */
const MAX_LISTED = 20;

/** Prints what moved, a line for each note. */
export function printChanges(changes: Report["changes"], { dryRun = false, prefix = "" } = {}): void {
  const listed = new Set([...changes.merged, ...changes.refilled, ...changes.renamed.map(({ to }) => to)]);
  const plain = (paths: string[]) => paths.filter((path) => !listed.has(path));
  const groups: [done: string, planned: string, paths: string[]][] = [
    ["sent", "would send", plain(changes.sent)],
    ["renamed", "would rename", changes.renamed.map(({ from, to }) => `${from} to ${to}`)],
    ["merged", "", changes.merged],
    ["deleted", "would delete on the server", changes.deleted],
    ["received", "would receive", plain(changes.received)],
    ["removed", "would remove here", changes.removed],
    ["refilled", "would bring back", changes.refilled],
  ];
  for (const [done, planned, paths] of groups) {
    const label = prefix + (dryRun ? planned : done.padEnd(8));
    for (const path of paths.slice(0, MAX_LISTED)) say(`${label}  ${path}`);
    if (paths.length > MAX_LISTED) say(`${label}  … and ${paths.length - MAX_LISTED} more`);
  }
}

/** The directories whose latest sync left something that only a person can settle. */
const unsettled = new Set<string | undefined>();

/** How every command ends a sync: it tells the problems, records that it has, and sets the exit code by them. */
export async function endSync(
  target: Target,
  { problems }: Report,
  options: TargetOptions,
  tell = (lines: string[]) => lines.forEach(warn),
): Promise<void> {
  tell(problems.map((problem) => explain(problem, flagsFor(options))));
  if (!options.dryRun) await markTold(target, problems);
  if (problems.some(needsPerson)) unsettled.add(target.dir);
  else unsettled.delete(target.dir);
  process.exitCode = unsettled.size > 0 ? 1 : 0;
}

/** Ends a command that has done its work on this machine. If the server is away, the next sync sends that work. */
export async function sendEdit(target: Target, options: TargetOptions): Promise<void> {
  const report = await syncWorkspace(target).catch((cause) => {
    throw isPassing(cause)
      ? new Error(`this will go with the next sync: ${cause.message}`, { cause })
      : cause;
  });
  printChanges(report.changes);
  await endSync(target, report, options);
}

/** For a directory that could not be synced at all, in a command that goes on with others. */
export function failSync(dir: string, message: string): void {
  warn(message);
  unsettled.add(dir);
  process.exitCode = 1;
}
