import { warnOfLongIndex } from "../../claude/memory-index.js";
import { shellWord } from "../../platform/shell-word.js";
import type { Pending } from "../../sync/pending.js";
import type { SyncReport } from "../../sync/report.js";
import { warnOfExpiry } from "../authkey-expiry.js";
import { count, someOf } from "../output.js";
import type { Outcome } from "./exchange.js";

export const MEMORY_OFF_IN_CLOUD =
  "memory is off in this cloud session; run 'recall init --repo' in the repository, and commit the result";

/** A sync's report or, if there was none, what is known without the server. */
type Standing = Partial<SyncReport & Pending>;

export function atSessionStart(standing: Standing, failure: string | undefined, index: string[]): string[] {
  const waiting = standing.waiting?.length;
  const edits = waiting
    ? `${count(waiting, "change")} will go later, or with 'recall sync'`
    : "edits will go later";
  const lines = [
    failure && `this session may lack other machines' notes, and ${edits}: ${failure}`,
    ...needsAttention(standing),
    warnOfLongIndex(index),
    warnOfExpiry(standing.authkeyExpiresAt),
  ];
  return lines.filter((line) => line !== undefined);
}

/** `pending` is what is left after the attempt. */
export function afterSend({ report, failure }: Outcome, pending: Pending, isLastChance: boolean) {
  const waiting = failure ? pending.waiting : [];
  if (isLastChance) {
    const skipped = report?.skipped.length ? report.skipped : pending.skipped;
    const lost = [...new Set([...waiting, ...[...pending.skipped, ...skipped].map(({ path }) => path)])];
    const why = failure ?? skipped[0]?.reason;
    if (lost.length > 0)
      return [`changes to ${someOf(lost, 20)} will be lost when this cloud session ends: ${why}`];
  }
  const later =
    waiting.length > 0 ? [`${count(waiting.length, "change")} will be sent later: ${failure}`] : [];
  return [...later, ...needsAttention(report ?? {})];
}

function needsAttention(standing: Standing): string[] {
  const { fork, refilled = [], held = [], skipped = [], setAside = [], clashes = [] } = standing;
  const [first, ...others] = skipped;
  const lines = [
    fork && "the server's log has forked, as after a restored backup; 'recall sync' explains",
    refilled.length > 0 && `${count(refilled.length, "missing note")} came back from the server`,
    held.length > 0 &&
      `${count(held.length, "delete")} held; run 'recall sync' with --confirm-deletes or --restore-missing`,
    first && `skipped ${first.path}: ${first.reason}`,
    others.length > 0 && `skipped ${someOf(others.map(({ path }) => path))}; 'recall status' says why`,
    ...setAside.map(({ path, movedTo }) => `${path} was erased on the server, and moved to ${movedTo}`),
    clashes[0] &&
      `both sides of a clash are in ${someOf(clashes)}; settle it with: recall resolve ${shellWord(clashes[0])}`,
  ];
  return lines.filter((line) => typeof line === "string");
}
