import { setImmediate as nextTurn } from "node:timers/promises";
import { type Fact, factsOf, isSelected, type Selection } from "../audit/facts.js";
import type { Leaf } from "../audit/leaf.js";
import { sha256 } from "../protocol/sha256.js";
import { readLeaves } from "./audit-log.js";
import type { Reader } from "./sql.js";
import type { Transaction } from "./transaction.js";

// Pushes never touch the index. It follows the log in whole steps, and the leaves that it has not reached are read one
// by one. It only proposes leaves: each is held to the selection before it is given out.

const STEP_LEAVES = 1000;
/**
 * A fact has another term in each stretch of this many leaves. FTS5 looks for a leaf with two terms until it finds
 * one, whatever range it was given, so this is what keeps one look-up short.
 */
const STRETCH_LEAVES = 128 * STEP_LEAVES;
/** The most leaves that are read before other requests get a turn. */
const TURN_LEAVES = 250;

const stretchOf = (seq: number) => Math.floor(seq / STRETCH_LEAVES);

/** One short word, whatever a name holds. Two facts that share one cost a wasted read, and no wrong answer. */
const termOf = (fact: Fact, stretch: number) => `${stretch}x${sha256(fact).slice(0, 8)}`;

const indexedLeaves = (db: Reader) => db.value<number>("SELECT leaves FROM log_index_size") ?? 0;

/** The terms of each leaf of the step that begins at `start`. */
function termsOfStep(db: Reader, start: number): Set<string>[] {
  const known = new Map<Fact, string>();
  return readLeaves(db, start, start + STEP_LEAVES, Number.POSITIVE_INFINITY).map((text) => {
    const terms = new Set<string>();
    for (const fact of factsOf(JSON.parse(text))) {
      const term = known.get(fact) ?? termOf(fact, stretchOf(start));
      known.set(fact, term);
      terms.add(term);
    }
    return terms;
  });
}

export function isLogStepDue(db: Reader): boolean {
  return db.value("SELECT 1 FROM audit_log WHERE seq = ?", indexedLeaves(db) + STEP_LEAVES - 1) !== undefined;
}

export function indexLogStep(tx: Transaction): void {
  if (!isLogStepDue(tx)) return;
  const start = indexedLeaves(tx);
  tx.run(
    "INSERT INTO log_index (rowid, facts) SELECT CAST(? AS INTEGER) + key, value FROM json_each(?)",
    start,
    termsOfStep(tx, start).map((terms) => [...terms].join(" ")),
  );
  tx.run("UPDATE log_index_size SET leaves = ?", start + STEP_LEAVES);
}

/** The leaves that any of the selections has, newest first. Leaves never change, so it needs no snapshot. */
export async function* selectLeaves(
  db: Reader,
  selections: Selection[],
): AsyncGenerator<{ text: string; leaf: Leaf }> {
  let left = selections.filter(({ start, end }) => start < end);
  while (left.length > 0) {
    const { seqs, reached } = nextCandidates(db, left);
    for (const seq of seqs) {
      const text = db.value<string>("SELECT CAST(leaf AS TEXT) FROM audit_log WHERE seq = ?", seq);
      const leaf = text && JSON.parse(text);
      if (text && isSelected(leaf, left)) yield { text, leaf };
    }
    left = left
      .filter(({ start }) => start < reached)
      .map((selection) => ({ ...selection, end: Math.min(selection.end, reached) }));
    await nextTurn();
  }
}

/** One turn's leaves that may be selected, newest first. No other leaf from `reached` on is. */
function nextCandidates(db: Reader, selections: Selection[]): { seqs: number[]; reached: number } {
  const end = Math.max(...selections.map((selection) => selection.end));
  const indexed = indexedLeaves(db);
  if (end > indexed || selections.some(({ groups }) => groups.length === 0)) {
    const reached = Math.max(end - TURN_LEAVES, Math.min(...selections.map(({ start }) => start)));
    return { seqs: Array.from({ length: end - reached }, (_, back) => end - 1 - back), reached };
  }

  const stretch = stretchOf(end - 1);
  const start = stretch * STRETCH_LEAVES;
  const found = selections.flatMap((selection) =>
    selection.end > start ? lookUp(db, selection, stretch) : [],
  );
  const seqs = [...new Set(found)].sort((a, b) => b - a).slice(0, TURN_LEAVES);
  return { seqs, reached: seqs[TURN_LEAVES - 1] ?? start };
}

function lookUp(db: Reader, { start, end, groups }: Selection, stretch: number): number[] {
  const query = groups.map((group) => `(${group.map((fact) => termOf(fact, stretch)).join(" OR ")})`);
  // Numbers are bound as floats, and FTS5 skips ahead only to an integer.
  return db.values(
    `SELECT rowid FROM log_index WHERE log_index MATCH ?
       AND rowid >= CAST(? AS INTEGER) AND rowid < CAST(? AS INTEGER) ORDER BY rowid DESC LIMIT ${TURN_LEAVES}`,
    ...[query.join(" AND "), start, end],
  );
}

/** Whether the index has each term of the leaves that it covers, and no other. One that lacked a term would hide a leaf. */
export function isLogIndexSound(db: Reader): boolean {
  // The two sides come in different orders, and a sum does not depend on the order.
  let difference = 0n;
  const digest = (term: string, seq: number) => BigInt(`0x${sha256(`${term} ${seq}`).slice(0, 32)}`);

  const size = indexedLeaves(db);
  for (let start = 0; start < size; start += STEP_LEAVES) {
    const step = termsOfStep(db, start);
    if (step.length < STEP_LEAVES) return false;
    for (const [offset, terms] of step.entries())
      for (const term of terms) difference += digest(term, start + offset);
  }
  for (const { term, doc } of db.each<{ term: string; doc: number }>(
    "SELECT term, doc FROM log_index_entries",
  ))
    difference -= digest(term, doc);
  return difference === 0n;
}
