import type { Env } from "../../claude/machine.js";
import { unloadedLines, warnOfLongIndex } from "../../claude/memory-index.js";
import type { Pending } from "../../sync/pending.js";
import type { SyncReport } from "../../sync/report.js";
import { count, someOf } from "../output.js";
import type { Outcome } from "./exchange.js";

/** Past 10,000, Claude Code shows the model only a preview. */
const MAX_CONTEXT_CHARACTERS = 9000;
/** Versions before this one may read the index before the SessionStart hook has ended. */
const WAITS_FOR_HOOK_SINCE = "2-1-358";

export const MEMORY_OFF_IN_CLOUD =
  "memory is off in this cloud session; run 'recall init --repo' in the repository, and commit the result";

export function atSessionStart({ reports, failure }: Outcome, index: string[]): string[] {
  const lines = [
    failure && `this session may lack other machines' notes, and edits will be sent later: ${failure}`,
    ...reports.flatMap(needsAttention),
    warnOfLongIndex(index),
  ];
  return lines.filter((line) => line !== undefined);
}

/** `pending` is what is left after the attempt. */
export function afterSend(
  { reports, failure }: Outcome,
  pending: Pending[],
  isLastChance: boolean,
): string[] {
  const waiting = failure ? pending.flatMap(({ waiting }) => waiting) : [];
  if (isLastChance) {
    const skipped = pending.flatMap(({ skipped }) => skipped);
    const lost = [...waiting, ...skipped.map(({ path }) => path)];
    const why = failure ?? skipped[0]?.reason;
    if (lost.length > 0)
      return [`changes to ${someOf(lost, 20)} will be lost when this cloud session ends: ${why}`];
  }
  const later =
    waiting.length > 0 ? [`${count(waiting.length, "change")} will be sent later: ${failure}`] : [];
  return [...later, ...reports.flatMap(needsAttention)];
}

function needsAttention({ fork, refilled, held, skipped, setAside, clashes }: SyncReport): string[] {
  const lines = [
    fork && "the server's log has forked, as after a restored backup; 'recall sync' explains",
    refilled.length > 0 && `${count(refilled.length, "missing note")} came back from the server`,
    held.length > 0 &&
      `${count(held.length, "delete")} held; run 'recall sync' with --confirm-deletes or --restore-missing`,
    skipped.length > 0 && `skipped ${someOf(skipped.map(({ path }) => path))}; 'recall sync' says why`,
    ...setAside.map(({ path, movedTo }) => `${path} was erased on the server, and moved to ${movedTo}`),
    clashes.length > 0 &&
      `both sides of a clash are in ${someOf(clashes)}; settle it with 'recall resolve FILE'`,
  ];
  return lines.filter((line) => typeof line === "string");
}

/** What the model has to be told at the start of a session, if anything. */
export function contextFor(indexBefore: string[], index: string[], env: Env): string | undefined {
  const version = /^claude-code_([\d-]+)/.exec(env.AI_AGENT ?? "")?.[1] ?? "0";
  if (version.localeCompare(WAITS_FOR_HOOK_SINCE, "en", { numeric: true }) >= 0) return undefined;

  const leftOut = new Set([...indexBefore, ...unloadedLines(index)]);
  const added = index.filter((line) => !leftOut.has(line)).join("\n");
  if (added.trim() === "") return undefined;
  const more = added.length > MAX_CONTEXT_CHARACTERS ? "\n(Read MEMORY.md for the rest.)" : "";
  return `These lines of MEMORY.md have just arrived from the user's other machines:\n${added.slice(0, MAX_CONTEXT_CHARACTERS)}${more}`;
}
