import { linesIn, tagsIn, without } from "./lines.js";

/** The ledger's record of one note on one device. A text is undefined where there is no file. */
export class Copy {
  /** What the owner last wrote here, or was given by a sync. */
  text = undefined;
  /** The last text that the device and the server exchanged. */
  shared = undefined;
  /** The owner has changed the file since then. */
  isEdited = false;
  /** So many notes look lost that this one's change may wait for the owner's word. */
  mayBeHeld = false;
  /** The lines that the owner removed here, and that the device must therefore keep off the server. */
  removals = new Set();
  /** The removed lines that have returned to the server since the last exchange. This device has yet to see that. */
  returnedUnseen = new Set();

  /** Every shared text, oldest first. An undefined one also marks where the device may have lost track of them. */
  #history = [undefined];
  /** The index of the newest text that the server is sure to have. Only a restore or a loss leaves any after it. */
  #certain = 0;

  constructor(path) {
    this.path = path;
  }

  /** The device sent this text and the server took it, or the other way round. */
  share(text) {
    this.#certain = this.#history.push(text) - 1;
    this.shared = text;
    this.isEdited = text !== this.text;
    this.mayBeHeld = false;
    this.returnedUnseen.clear();
  }

  /** From now until the next exchange, the device cannot say which text its file started from. */
  loseBase() {
    if (!this.isInDoubt || this.#history.at(-1) !== undefined) this.#history.push(undefined);
  }

  /** Returns the function to call when the server goes back to this moment. */
  backUp() {
    const certain = this.#certain;
    return () => {
      this.#certain = certain;
    };
  }

  /**
   * The newest shared text that the server has. After a restore that can be an older one than `shared`, and the server
   * may know a text that was shared twice only from the first time, so the newest of the others is given too.
   */
  newestOn(textsOnServer) {
    const known = this.#history.filter((text) => text !== undefined && textsOnServer.has(text));
    return this.isInDoubt ? [known.at(-1), [...new Set(known)].at(-1)] : [known.at(-1)];
  }

  /** Whether an accident could have made `text` of what was last shared. */
  looksLost(text) {
    if (this.shared === undefined || text === this.shared) return false;
    return (
      this.mayBeHeld || text === undefined || this.shared.startsWith(text) || this.#history.includes(text)
    );
  }

  /** Whether an editor that missed a change of three lines or more could have saved `text`. */
  looksStale(text) {
    const [now, saved] = [linesIn(this.shared), linesIn(text)];
    return this.#history.some((earlier) => {
      const before = linesIn(earlier);
      const [added, removed] = [without(now, before), without(before, now)];
      const isUndone = without(added, saved).length === added.length && without(removed, saved).length === 0;
      return earlier !== undefined && text !== undefined && isUndone && added.length + removed.length >= 3;
    });
  }

  get isInDoubt() {
    return this.#certain < this.#history.length - 1;
  }

  /**
   * The lines that the device can show the server to have had: those of every text that it could rightly name as
   * its base. Only for these can the server tell a removal from a line never seen, and a stale line from a new one.
   */
  commonLines(textsOnServer) {
    const [certain, ...later] = this.#history.slice(this.#certain);
    const possible = later.filter((text) => text === undefined || textsOnServer.has(text)).map(tagsIn);
    return tagsIn(certain).filter((tag) => possible.every((tags) => tags.includes(tag)));
  }
}
