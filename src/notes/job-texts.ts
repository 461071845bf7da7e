import { type Clash, findClashes, merge, resolveClashes } from "../merge/index.js";
import { type Content, hashed, readContent, sizeOfTexts } from "../store/contents.js";
import { findLiveFile } from "../store/files.js";
import type { JobRow, JobSides } from "../store/jobs.js";
import type { Reader } from "../store/sql.js";
import type { Transaction } from "../store/transaction.js";
import type { FileRef } from "../store/versions.js";
import { mergeCost } from "./merge-cost.js";
import { type Answers, readResult } from "./results.js";

// What the texts of a job say about it. They may be large, so each question is a routine. `jobs.ts` acts on the answers.

/** What a result makes of its note. */
export type Effect =
  /** It has nothing to improve. It counts as applied if the note already is that result. */
  | { kind: "none"; applied: boolean }
  /** The note still is the flagged text, which this replaces. */
  | { kind: "replace"; text: Content }
  /** The note has moved on. A follow-up must merge this text with it, from that base. */
  | { kind: "carry"; text: Content; baseSha256: string };

type Verdict = Effect | { kind: "unsound"; why: string };

interface Judging {
  sides: JobSides;
  flaggedSha256: string;
  /** Missing if the note is deleted. */
  currentSha256?: string;
  result?: string;
}

/** Judges a worker's result. Without one, the built-in merge stands in. */
export function judgeResult(tx: Transaction, job: JobRow, result?: string): Verdict {
  const { baseSha256, stored, incoming, flaggedSha256 } = job;
  const currentSha256 = findLiveFile(tx, job)?.sha256;
  const merged = result === undefined ? [stored.sha256, incoming.sha256] : [];
  const hashes = [baseSha256, flaggedSha256, currentSha256, ...merged];
  return tx.compute(
    { module: import.meta.url, run: verdictOn },
    { sides: { baseSha256, stored, incoming }, flaggedSha256, currentSha256, result },
    mergeCost(tx, hashes, result),
  );
}

export function verdictOn(db: Reader, { sides, flaggedSha256, currentSha256, result }: Judging): Verdict {
  const flagged = { sha256: flaggedSha256, content: readContent(db, flaggedSha256) };
  const base = sides.baseSha256 && readContent(db, sides.baseSha256);
  const reading = readResult(flagged.content, result ?? mergeSides(db, sides), base);
  if (reading.kind === "unsound") return reading;
  if (currentSha256 === undefined) return { kind: "none", applied: false };
  const current = { sha256: currentSha256, content: readContent(db, currentSha256) };
  return effectOf(reading.answers, flagged, current);
}

function effectOf(answers: Answers, flagged: Content, current: Content): Effect {
  const result = resolveClashes(flagged.content, (_, index) => answers[index]);
  if (current.content === result) return { kind: "none", applied: true };
  if (current.sha256 === flagged.sha256) return { kind: "replace", text: hashed(result) };

  // An answer to a clash that a person has settled meanwhile finds no place here, and is dropped.
  const byClash = new Map(
    findClashes(flagged.content).map((clash, index) => [identify(clash), answers[index]]),
  );
  const improved = resolveClashes(current.content, (clash) => byClash.get(identify(clash)));
  if (improved === current.content) return { kind: "none", applied: false };

  // The result and the note both descend from the flagged text, so that is the follow-up's base. Where edits beside
  // a clash would make that merge go wrong, the follow-up starts from the note, with the answers already in place.
  return merge({ base: flagged.content, stored: result, incoming: current.content }).content === improved
    ? { kind: "carry", text: hashed(result), baseSha256: flagged.sha256 }
    : { kind: "carry", text: hashed(improved), baseSha256: current.sha256 };
}

/** Those of a note's jobs whose clashes it does not hold. One that a job's stored side already had is not the job's. */
export function settledAmong(tx: Transaction, note: FileRef, jobs: JobRow[]): JobRow[] {
  const file = jobs.length > 0 && findLiveFile(tx, note);
  if (!file) return jobs;
  // The write may just have stored this text, and another thread could not read it by its hash.
  const text = readContent(tx, file.sha256);
  const hashes = jobs.map(({ stored, flaggedSha256 }) => ({ stored: stored.sha256, flagged: flaggedSha256 }));
  const areHeld = tx.compute(
    { module: import.meta.url, run: holdsClashes },
    { text, hashes },
    sizeOfTexts(tx, [file.sha256, ...hashes.flatMap(Object.values)]),
  );
  return jobs.filter((_, index) => !areHeld[index]);
}

export function holdsClashes(
  db: Reader,
  { text, hashes }: { text: string; hashes: { stored: string; flagged: string }[] },
): boolean[] {
  const held = clashesIn(text);
  return hashes.map(({ stored, flagged }) => {
    const earlier = clashesIn(readContent(db, stored));
    return [...clashesIn(readContent(db, flagged))].some((clash) => held.has(clash) && !earlier.has(clash));
  });
}

/** The built-in merge of a job's two sides. */
export function mergeSides(db: Reader, { baseSha256, stored, incoming }: JobSides): string {
  return merge({
    base: baseSha256 && readContent(db, baseSha256),
    stored: readContent(db, stored.sha256),
    incoming: readContent(db, incoming.sha256),
  }).content;
}

const identify = ({ stored, incoming }: Clash) => `${stored}\0${incoming}`;
const clashesIn = (text: string) => new Set(findClashes(text).map(identify));
