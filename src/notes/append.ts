import { MAX_APPENDED_BYTES } from "../protocol/limits.js";
import { Refusal } from "../protocol/refusal.js";
import type { Reader } from "../store/sql.js";
import type { Transaction } from "../store/transaction.js";

const BOM = /^\uFEFF/;

/** The note with `addition` after it, starting on a line of its own and with the note's line endings. */
export function appendTo(tx: Transaction, note: string, addition: string): string {
  const whole = joined(tx, note, addition);
  if (Buffer.byteLength(whole) > MAX_APPENDED_BYTES) {
    const message = `this would take the note past ${MAX_APPENDED_BYTES} bytes; append to another, or shorten this one`;
    throw new Refusal("too_large", message);
  }
  return whole;
}

function joined(tx: Transaction, note: string, addition: string): string {
  if (note === "") return addition;
  const added = addition.replace(BOM, "");
  if (added === "" || note.replace(BOM, "") === "") return note + added;
  const ending = lastEndingOf(note) ?? lastEndingOf(added) ?? "\n";
  const lines = tx.compute(
    { module: import.meta.url, run: withEnding },
    { text: added, ending },
    added.length,
  );
  return note + (/[\r\n]$/.test(note) ? "" : ending) + lines;
}

export function withEnding(_: Reader, { text, ending }: { text: string; ending: string }): string {
  return text.split(/\r\n?|\n/).join(ending);
}

/** A lone CR counts only in a text that has no line feed. */
function lastEndingOf(text: string): string | undefined {
  const at = text.lastIndexOf("\n");
  if (at >= 0) return text[at - 1] === "\r" ? "\r\n" : "\n";
  return text.includes("\r") ? "\r" : undefined;
}
