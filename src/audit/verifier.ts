import { checkActor } from "./check-actor.js";
import { SignatureChecker } from "./check-signatures.js";
import { Frontier } from "./frontier.js";
import { leafHash } from "./hash.js";
import { Ledger } from "./ledger.js";
import { readLeaf } from "./read-leaf.js";
import { must, Violation } from "./violation.js";

/** The log at one size. */
export interface TreeHead {
  size: number;
  root: Buffer;
}

/**
 * Checks a log one leaf at a time, from the first, and throws a `Violation` at the first fault. It keeps no leaf:
 * its memory grows only with the credentials, jobs and nonces that it has seen.
 */
export class Verifier {
  readonly #tree = new Frontier();
  readonly #signatures: SignatureChecker;
  /** Those that the log has yet to reach, largest first. */
  readonly #checkpoints: TreeHead[];
  #lastAt = "";

  /** The log must extend each of `checkpoints`. */
  constructor(
    checkpoints: TreeHead[] = [],
    private readonly ledger = new Ledger(),
  ) {
    this.#signatures = new SignatureChecker(ledger);
    this.#checkpoints = checkpoints.toSorted((a, b) => b.size - a.size);
    this.#passCheckpoints();
  }

  get size(): number {
    return this.#tree.size;
  }

  add(bytes: Buffer): void {
    try {
      this.#check(bytes);
    } catch (error) {
      throw error instanceof Violation ? new Violation(error.reason, this.size) : error;
    }
    this.#tree.append(leafHash(bytes));
    this.#passCheckpoints();
  }

  /** Call it after the last leaf. */
  finish(): TreeHead & { signatures: number } {
    const [furthest] = this.#checkpoints;
    must(!furthest, `the log is cut off: it has ${this.size} leaves, but a checkpoint has ${furthest?.size}`);
    return { size: this.size, root: this.#tree.root(), signatures: this.#signatures.checked };
  }

  #check(bytes: Buffer): void {
    const { leaf, rule } = readLeaf(bytes);
    must(leaf.seq === this.size, `it says that it is leaf ${leaf.seq}; a leaf was dropped, doubled or moved`);
    must(leaf.at >= this.#lastAt, `its time is before the previous leaf's, ${this.#lastAt}`);
    this.#lastAt = leaf.at;
    checkActor(this.ledger, leaf, rule);
    this.#signatures.check(leaf, rule);
    rule.replay?.(this.ledger, leaf.subject, leaf);
  }

  #passCheckpoints(): void {
    while (this.#checkpoints.at(-1)?.size === this.size) {
      must(
        this.#checkpoints.pop()?.root.equals(this.#tree.root()),
        `the first ${this.size} leaves do not have the root of the checkpoint at that size; one of them was changed`,
      );
    }
  }
}
