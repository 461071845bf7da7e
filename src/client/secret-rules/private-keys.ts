import type { Finding } from "./finding.js";
import { isPlaceholderKey } from "./placeholders.js";

/** The line before a key: in PEM, OpenSSH and PGP files, in those of ssh.com and OpenVPN, and in PuTTY's. */
const OPENING =
  /BEGIN (?:[A-Z0-9 ]{0,40}PRIVATE KEY(?: BLOCK)?|OpenVPN Static key V1) ?-{4}|Private-Lines: \d/g;
const CLOSING = /^[\s\S]{0,200}?-{4} ?END /;
/** Lines of base64, with whatever a note puts between them: indents, quotes, comment marks, line numbers. */
const BASE64_LINES = /[A-Za-z0-9+/\\]{24,}(?:[^A-Za-z]{1,80}[A-Za-z0-9+/\\]{24,}){0,1000}/;
/** What may stand between the opening line and the key, such as `DEK-Info: AES-128-CBC,…`. */
const HEADER = /(?:Proc-Type|DEK-Info|Version|Comment|Subject|Charset|Hash): .*/g;

/** That of the shortest: an Ed25519 key as PuTTY saves it. */
const MIN_KEY_CHARACTERS = 48;
/** A manual shows a key's first line and then dots. That line is much the same in every key of its type. */
const MAX_SAMPLE_CHARACTERS = 80;

/** Private keys of any type, also one whose end was cut off. Text that only mentions the opening line is not one. */
export function* findPrivateKeys(text: string): Generator<Finding> {
  const openings = [...text.matchAll(OPENING)];
  for (const [at, opening] of openings.entries()) {
    const from = opening.index + opening[0].length;
    const length = keyLength(text.slice(from, openings[at + 1]?.index));
    if (length) yield { rule: "privatekey", start: opening.index, end: from + length };
  }
}

/** How much of `rest`, the text after an opening line, belongs to its key. Undefined if it has none. */
function keyLength(rest: string): number | undefined {
  const lines = BASE64_LINES.exec(rest);
  if (!lines) return undefined;
  const end = lines.index + lines[0].length;
  const [before, after] = [rest.slice(0, lines.index), rest.slice(end)];
  const key = lines[0].replace(/[^A-Za-z0-9+/]/g, "");

  const isProse = /[A-Za-z]{3}/.test(before.replace(HEADER, ""));
  const isSample = key.length <= MAX_SAMPLE_CHARACTERS && /^\W{0,20}\.{3}/.test(after);
  if (isProse || isSample || key.length < MIN_KEY_CHARACTERS || isPlaceholderKey(key)) return undefined;
  return end + (CLOSING.exec(after)?.[0].length ?? 0);
}
