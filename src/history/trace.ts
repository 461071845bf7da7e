import { normalizeEndings } from "../merge/line-endings.js";
import { containsInOrder } from "../merge/match.js";
import { wordsOf } from "../merge/words/language.js";
import { noteDuplicates, noteRivals } from "./choices.js";
import { followMerge, type Sent } from "./merges.js";
import {
  type History,
  isBlank,
  isCarried,
  isStamp,
  keyOf,
  type Line,
  originOf,
  type Removal,
  TooLong,
  type Version,
} from "./model.js";
import { Relapses } from "./relapses.js";
import { findRewordings } from "./rewordings.js";
import type { Scope } from "./scope.js";
import { Step, type Text } from "./step.js";

// Follows a note's lines through its history. What a writer changed is the difference between its base and the text
// that it sent, never that between one version and the next.

/** The most lines that a history may make, each of which takes about 300 bytes. */
const MAX_LINES = 1_000_000;

const EMPTY: Text = { content: "", lines: [] };

export interface Trace {
  /** The text of the version that was asked for. */
  text: Text;
  /** Every line that any version made, oldest first. A line's sources come before it. */
  lines: Line[];
  /** What the watched versions took out, oldest first. */
  removals: Removal[];
  /** The lines that an earlier undo of the watched versions left in the note, and those that a merge flagged since. */
  spared: Set<Line>;
}

/** Traces a history, and gives the text of one version. Only an undo needs to know what the versions of a `scope` removed. */
export function trace(
  history: History,
  id: number,
  scope: Scope = { ids: new Set(), again: new Set() },
): Trace {
  const tracer = new Tracer(history, scope);
  const text = tracer.run(id);
  const { lines, removals, relapses } = tracer;
  return {
    text,
    lines,
    removals: [...removals, ...relapses.removals].sort((a, b) => a.version.id - b.version.id),
    spared: relapses.spared,
  };
}

const isRestoring = ({ kind }: Version) => kind === "restore" || kind === "undo";

class Tracer {
  readonly lines: Line[] = [];
  readonly removals: Removal[] = [];
  readonly relapses: Relapses;
  readonly #versions: Map<number, Version>;
  /** The last line that was made with each text. */
  readonly #latest = new Map<string, Line>();
  /** The texts that later versions have as their base. */
  readonly #bases = new Map<number | undefined, Text>();
  /** What each path holds. A note has two only before a rename joins another note to it. */
  readonly #held = new Map<string, Text | undefined>();
  /** The lines that have left the note, by their text, for a version that brings one back. */
  readonly #gone = new Map<string, Line>();
  /** The texts that a later version restores, by their hashes. */
  readonly #restored = new Map<string, Text>();
  /** The watched versions that are still to come, last first, each with the earliest base of those from it on. */
  readonly #ahead: { id: number; baseId: number }[] = [];
  #lastWatched = 0;

  constructor(
    private readonly history: History,
    private readonly scope: Scope,
  ) {
    this.relapses = new Relapses(history.versions, scope);
    this.#versions = new Map(history.versions.map((version) => [version.id, version]));
    const watched = history.versions.filter(({ id }) => scope.ids.has(id) || scope.again.has(id));
    for (const { id, baseId = id } of watched.reverse())
      this.#ahead.push({ id, baseId: Math.min(baseId, this.#ahead.at(-1)?.baseId ?? baseId) });
  }

  run(wantedId: number): Text {
    const { versions } = this.history;
    const lastUses = new Map(versions.map(({ id, baseId }) => [baseId, id]));
    const lastOfPush = new Map(versions.map((version) => [version.seq, version]));
    const lastRestores = new Map(versions.filter(isRestoring).map(({ id, sha256 }) => [sha256, id]));
    let wanted = EMPTY;
    let sent: Sent | undefined;

    for (const version of versions) {
      const { id, seq, kind, filePath, sha256, baseId, renamedFrom, renamedTo } = version;
      if (renamedTo) {
        this.#held.set(renamedTo, this.#held.get(renamedTo) ?? this.#held.get(filePath));
        this.#held.delete(filePath);
        continue;
      }
      const isApplied = lastOfPush.get(seq)?.kind !== "sent";
      const next = this.#follow(
        version,
        isApplied && sent?.version.seq === seq ? sent : undefined,
        isApplied,
      );
      sent = kind === "sent" ? next : undefined;
      if (this.lines.length > MAX_LINES) throw new TooLong();

      if (id === this.#ahead.at(-1)?.id) this.#lastWatched = this.#ahead.pop()?.id ?? 0;
      if (id === wantedId) wanted = next.text;
      if (lastUses.has(id)) this.#bases.set(id, next.text);
      if (lastUses.get(baseId) === id) this.#bases.delete(baseId);
      if (renamedFrom) this.#held.delete(renamedFrom);
      if (kind !== "sent") this.#held.set(filePath, kind === "delete" ? undefined : next.text);
      if (id < (lastRestores.get(sha256) ?? 0) && !next.text.isGuess) this.#restored.set(sha256, next.text);
      else this.#restored.delete(sha256);
    }
    return wanted;
  }

  #follow(version: Version, sent: Sent | undefined, isApplied: boolean): Sent {
    const { id, kind, sha256, baseId, authorId } = version;
    const base = this.#bases.get(baseId);
    const held = this.#held.get(version.filePath);
    const from = base ?? (kind === "sent" ? held : undefined) ?? EMPTY;
    if (version.forgotten) return { version, text: { ...from, isGuess: true } };

    const isResult = sent !== undefined || (kind === "merge" && authorId === undefined);
    const content = sha256 === "" ? "" : normalizeEndings(this.history.read(sha256));
    // What differs from a guess may be the work of the forgotten version, so nobody gets the credit for it.
    const step = new Step(from, content, { id, writers: isResult || from.isGuess ? [] : [id] });
    // What the note holds, if that is not what this version was made from.
    const unseen = held?.content === from.content ? undefined : held;
    if (isRestoring(version)) this.#restore(step, version);
    else if (!isResult && (base || !held)) this.#edit(step, version, unseen, isApplied);
    else if (!isResult) this.#editWithoutBase(step);
    const text = isResult ? followMerge(step, sent, this.#gone) : step.finish();

    if (!isRestoring(version) && this.#lastWatched > 0) noteRivals(step, text.lines);
    if (!isRestoring(version) && !isResult)
      noteDuplicates(step, text.lines, (line) => this.#copyOf(line, version));
    this.relapses.see(version, step, text);

    for (const line of step.made) {
      this.lines.push(line);
      this.#latest.set(line.text, line);
    }
    for (const { line } of step.dropped) if (!isBlank(line.text)) this.#gone.set(line.text, line);
    // A text without a base removes nothing, and neither does one that was sent for the history alone.
    const removes = !isResult && isApplied && base !== undefined;
    if (removes) this.#recordRemoval(version, step);
    if (removes && kind !== "sent" && unseen) this.#recordDisplaced(version, unseen, text);
    return {
      version,
      text,
      added: step.added.flatMap(({ line }) => line ?? []),
      removed: removes ? step.removed.map(({ line }) => line) : [],
    };
  }

  #edit(step: Step, { id, authorId, session }: Version, held: Text | undefined, isApplied: boolean): void {
    step.findMoves();
    if (held) {
      // Someone else may have added the same line since the base. It is then theirs, and this writer's too.
      const inBase = new Set(step.from.lines);
      const isSame = held.content === step.content;
      const news = held.lines.filter((line) => !inBase.has(line) && (isSame || keyOf(line.text)));
      for (const { writers } of step.takeFrom(news)) if (isApplied && writers.length > 0) writers.push(id);
    }
    // A session that types again what it has deleted writes no words, though it may choose another place for them.
    for (const added of session ? step.open : []) {
      const line = isStamp(added.text) ? undefined : this.#gone.get(added.text);
      if (line && this.#authorOf(line.droppedBy.at(-1)) === authorId)
        added.line = Object.assign(step.carry(line, "returned"), { place: { movedBy: [] } });
    }
    step.write(this.#needsSources(id, step));
  }

  /** A copy of a line that someone else wrote later. Whoever writes a copy and then deletes the line has only moved it. */
  #copyOf(line: Line, { id, authorId }: Version): Line | undefined {
    const copy = this.#latest.get(line.text);
    if (!copy || originOf(copy).madeIn <= originOf(line).madeIn || !keyOf(line.text)) return undefined;
    return this.scope.ids.has(id) || this.#authorOf(originOf(copy).madeIn) === authorId ? undefined : copy;
  }

  #authorOf(id = 0): number | undefined {
    return this.#versions.get(id)?.authorId;
  }

  /**
   * Finding what a line rewords is the slow part. It matters only for a watched version, for one that came between that
   * and its base, and for one that drops a line which a watched version had, or what has become of such a line.
   */
  #needsSources(id: number, step: Step): boolean {
    if (id > (this.#ahead.at(-1)?.baseId ?? id)) return true;
    const isOfInterest = ({ madeIn, sources }: Line) => madeIn <= this.#lastWatched || sources.length > 0;
    return this.#lastWatched > 0 && step.dropped.some(({ line }) => isOfInterest(line));
  }

  /** Such a text seems to have written all its lines, but only those that the note lacked are its own. */
  #editWithoutBase(step: Step): void {
    step.takeFrom(step.removed.map(({ line }) => line));
    for (const [added, [first]] of findRewordings(step.removed, step.open)) {
      if (first && containsInOrder(wordsOf(added.text), wordsOf(first.text)))
        added.line = step.make(added.text, "written", [first.line]);
    }
    step.write(false);
  }

  #restore(step: Step, { sha256 }: Version): void {
    step.findMoves();
    const restored = this.#restored.get(sha256);
    step.bringBack(({ at, text }) => (restored ? restored.lines[at] : this.#gone.get(text)));
    // An undo may take one edit out of a line that has had two. The words that are left are not the undo's.
    const { open } = step;
    step.write(true);
    for (const { line } of open) if (line?.sources[0]) line.origin = originOf(line.sources[0]);
  }

  #recordRemoval(version: Version, step: Step): void {
    for (const dropped of step.dropped.filter(({ line }) => !this.relapses.hasLost(version, line))) {
      // Whoever drops a line that was moved or restored drops it in its earlier form too. An undo only takes its copy back.
      for (let line: Line | undefined = dropped.line; line; ) {
        line.droppedBy.push(version.id);
        line = !version.reverts && isCarried(line) ? line.sources[0] : undefined;
      }
    }
    if (this.scope.ids.has(version.id) && step.removed.length > 0)
      this.removals.push({ version, from: step.from.lines, at: step.removed.map(({ at }) => at) });
  }

  /** A stale text that was stored as it came, as on a server that does not merge, also removes what it had not seen. */
  #recordDisplaced(version: Version, held: Text, text: Text): void {
    if (!this.scope.ids.has(version.id)) return;
    const kept = new Set(text.lines.map(({ place }) => place));
    const at = [...held.lines.keys()].filter((index) => {
      const line = held.lines[index] as Line;
      return !kept.has(line.place) && keyOf(line.text) && !line.droppedBy.includes(version.id);
    });
    if (at.length > 0) this.removals.push({ version, from: held.lines, at });
  }
}
