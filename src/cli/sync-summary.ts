import type { Target } from "../client/state-file.js";
import type { SyncReport } from "../sync/report.js";
import { describeFork } from "../sync/witness.js";
import { count, say, shellWord, someOf, warn } from "./output.js";

/** A longer list of files is cut short. `--json` has them all. */
const MAX_LISTED = 20;

/** The options that make a suggested command act on the same directory. */
export function flagsFor(given: { dir?: string; project?: string }): string {
  const flags = Object.entries({ "--dir": given.dir, "--project": given.project });
  return flags.map(([flag, value]) => (value === undefined ? "" : ` ${flag} ${shellWord(value)}`)).join("");
}

/** Prints what moved, a line for each note. */
export function printChanges(report: SyncReport, dryRun = false): void {
  const [merged, refilled] = [new Set(report.merged), new Set(report.refilled)];
  const plain = (paths: string[]) => paths.filter((path) => !merged.has(path) && !refilled.has(path));
  const groups: [done: string, planned: string, paths: string[]][] = [
    ["sent", "would send", plain(report.sent)],
    ["merged", "", report.merged],
    ["deleted", "would delete on the server", report.deleted],
    ["received", "would receive", plain(report.received)],
    ["removed", "would remove here", report.removed],
    ["refilled", "would bring back", report.refilled],
  ];
  for (const [done, planned, paths] of groups) {
    const label = dryRun ? planned : done.padEnd(8);
    for (const path of paths.slice(0, MAX_LISTED)) say(`${label}  ${path}`);
    if (paths.length > MAX_LISTED) say(`${label}  … and ${paths.length - MAX_LISTED} more`);
  }
}

/** One line with the totals. */
export function totals({ projectKey }: Target, report: SyncReport, dryRun = false): string {
  const { sent, deleted, received, removed } = report;
  const parts = Object.entries({ sent, deleted, received, removed })
    .filter(([, paths]) => paths.length > 0)
    .map(([verb, paths]) => `${paths.length} ${dryRun ? "to be " : ""}${verb}`);
  const isWhole = report.held.length + report.skipped.length + report.merging.length === 0;
  return `${projectKey}: ${parts.join(", ") || (isWhole ? "up to date" : "nothing else to sync")}`;
}

/** Prints, on stderr, all that the owner should know, each with the command that mends it. */
export function printWarnings(report: SyncReport, flags: string): void {
  const { fork, held, refilled } = report;
  if (fork) warn(describeFork(fork));
  if (refilled.length > 0) {
    warn(`${count(refilled.length, "missing note")} came back from the server, where nothing was deleted`);
  }
  if (held.length > 0) {
    warn(`${count(held.length, "note")} went missing at once, so the deletes are held: ${someOf(held)}`);
    warn(`  to delete them everywhere:  recall sync${flags} --confirm-deletes`);
    warn(`  to bring them back:         recall sync${flags} --restore-missing`);
  }
  for (const path of report.declined) warn(`${path} was not deleted, because another machine has edited it`);
  for (const path of report.merging) warn(`${path} is still being merged; the next sync brings the result`);
  for (const { path, reason } of report.skipped) warn(`skipped ${path}: ${reason}`);
  for (const { path, movedTo } of report.setAside) {
    warn(`the server's owner erased ${path}, so this machine's copy was moved to ${movedTo}`);
  }
  for (const path of report.clashes) {
    warn(
      `${path} holds a clash, with both texts kept; settle it with: recall resolve ${shellWord(path)}${flags}`,
    );
  }
}
