import type { Target } from "../client/state-file.js";
import { shellWord } from "../platform/shell-word.js";
import type { SyncReport } from "../sync/report.js";
import { describeFork } from "../sync/witness.js";
import { warnOfExpiry } from "./authkey-expiry.js";
import { count, say, someOf, warn } from "./output.js";

/** A longer list of files is cut short. `--json` has them all. */
const MAX_LISTED = 20;

/** The options that make a suggested command act on the same directory. */
export function flagsFor(given: { dir?: string; project?: string }): string {
  const flags = Object.entries({ "--dir": given.dir, "--project": given.project });
  return flags.map(([flag, value]) => (value === undefined ? "" : ` ${flag} ${shellWord(value)}`)).join("");
}

/** A reason that ends in a command, with that command aimed at the same directory. */
export function withFlags(reason: string, flags: string): string {
  return reason.includes("with: recall ") ? reason + flags : reason;
}

/** Prints what moved, a line for each note. */
export function printChanges(report: SyncReport, { dryRun = false, prefix = "" } = {}): void {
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
    const label = prefix + (dryRun ? planned : done.padEnd(8));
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

/** All that the owner should know, each line with the command that mends it. */
export function warningsOf(report: SyncReport, flags: string): string[] {
  const { fork, held, refilled } = report;
  const heldLines = [
    `${count(held.length, "note")} went missing at once, so the deletes are held: ${someOf(held)}`,
    `  to delete them everywhere:  recall sync${flags} --confirm-deletes`,
    `  to bring them back:         recall sync${flags} --restore-missing`,
  ];
  return [
    fork && describeFork(fork),
    refilled.length > 0 &&
      `${count(refilled.length, "missing note")} came back from the server, where nothing was deleted`,
    ...(held.length > 0 ? heldLines : []),
    ...report.declined.map((path) => `${path} was not deleted, because another machine has edited it`),
    ...report.merging.map((path) => `${path} is still being merged; the next sync brings the result`),
    ...report.skipped.map(({ path, reason }) => `skipped ${path}: ${withFlags(reason, flags)}`),
    ...report.setAside.map(
      ({ path, movedTo }) =>
        `the server's owner erased ${path}, so this machine's copy was moved to ${movedTo}`,
    ),
    ...report.clashes.map(
      (path) =>
        `${path} holds a clash, with both texts kept; settle it with: recall resolve ${shellWord(path)}${flags}`,
    ),
    warnOfExpiry(report.authkeyExpiresAt),
  ].filter((line) => typeof line === "string");
}

export function printWarnings(report: SyncReport, flags: string): void {
  for (const line of warningsOf(report, flags)) warn(line);
}
