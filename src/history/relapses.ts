import { clashesOf } from "./choices.js";
import { keyOf, type Line, type Removal, undoneIn, type Version } from "./model.js";
import type { Scope } from "./scope.js";
import type { Step, Text } from "./step.js";

/** Tells what has come back of undone versions, through a restore or a stale edit, from what their undo left on purpose. */
export class Relapses {
  readonly spared = new Set<Line>();
  /** What restores have taken out again, since the last undo that put it back. */
  removals: Removal[] = [];
  readonly #undone: Set<number>;
  readonly #putBack = new Set<Line>();
  /** The hashes of the texts that had the versions' edits. */
  readonly #tainted = new Set<string>();
  #phase: "before" | "written" | "undone" = "before";

  constructor(
    versions: Version[],
    private readonly scope: Scope,
  ) {
    this.#undone = undoneIn(versions, scope.ids);
  }

  /** Call it for each version in turn, with its step and its text. */
  see(version: Version, step: Step, { content, lines }: Text): void {
    const { id, kind, sha256, reverts = [] } = version;
    if (this.scope.again.has(id)) this.#phase = "written";
    const isStanding = reverts.length > 0 && !this.#undone.has(id) && !this.scope.ids.has(id);
    if (isStanding) vouch(version, lines);

    if (isStanding && reverts.some((reverted) => this.scope.again.has(reverted))) {
      this.#phase = "undone";
      this.removals = [];
      for (const line of lines) this.spared.add(line);
      for (const line of step.made) this.#putBack.add(line);
    } else if (this.#phase === "written") {
      this.#tainted.add(sha256);
    } else if (this.#phase === "undone" && kind === "merge") {
      for (const { passage } of clashesOf(content, lines)) for (const line of passage) this.spared.add(line);
    }

    const lost = this.#putBack.size > 0 ? step.dropped.filter(({ line }) => this.hasLost(version, line)) : [];
    if (lost.some(({ text }) => keyOf(text)))
      this.removals.push({ version, from: step.from.lines, at: lost.map(({ at }) => at) });
  }

  /** Whether a version drops a line only by going back to before the undo. That is no verdict on the line. */
  hasLost({ kind, sha256 }: Version, line: Line): boolean {
    return kind === "restore" && this.#putBack.has(line) && sha256 !== "" && this.#tainted.has(sha256);
  }
}

/** An undo that would take out a line only to put the same one back leaves it, and so has brought it back itself. */
function vouch({ id, reverts }: Version, lines: Line[]): void {
  const reverted = new Set(reverts);
  for (const line of lines) {
    const { how, writers } = (line.madeIn === id && line.sources[0]) || line;
    if (how === "returned" && writers.some((writer) => reverted.has(writer))) writers.push(id);
  }
}
