import { linkTarget } from "./index-line.js";

export interface MergeInput {
  /** The version that the incoming side started from, if it is known. */
  base: string | undefined;
  stored: string;
  incoming: string;
}

export interface MergeResult {
  content: string;
  /** How many clashes this merge made. Those that the sides already held are not counted. */
  clashes: number;
}

/** One distinct text. All its copies in a merge are the same object, so lines compare with `===`. */
export interface Line {
  text: string;
  /** The note that it lists, for an index line. */
  target: string | undefined;
  /** False for blank lines, rules, fences and markers. Two copies of those are no duplicate. */
  hasWords: boolean;
  /** Its distinct words, once they have been needed. */
  words: Set<string> | undefined;
  /** How many copies each version holds. */
  base: number;
  stored: number;
  incoming: number;
}

export type Side = "stored" | "incoming";
export type Versions<T> = Record<"base" | Side, T>;

const FENCE_OR_MARKER = /^\s{0,16}(?:```|~~~|\[recall-clash: )/;
const WORD_CHARACTER = /[\p{L}\p{N}\p{Extended_Pictographic}]/u;

/** V8 hashes a longer string by its length alone, which would make a table of long lines quadratic. */
const MAX_KEY_CHARS = 16_000;

/** Cuts three texts, each empty or ending in a line feed, into lines. */
export function readLines(texts: Versions<string>): Versions<Line[]> {
  const table = new Map<string, Line>();
  const pieces = new Map<string, number>();

  function keyOf(text: string): string {
    if (text.length <= MAX_KEY_CHARS) return text;
    let key = "";
    for (let at = 0; at < text.length; at += MAX_KEY_CHARS) {
      const piece = text.slice(at, at + MAX_KEY_CHARS);
      if (!pieces.has(piece)) pieces.set(piece, pieces.size);
      key += `\n${pieces.get(piece)}`;
    }
    return key;
  }

  const read = (version: keyof Versions<string>) =>
    splitLines(texts[version]).map((text) => {
      const key = keyOf(text);
      let line = table.get(key);
      if (!line) {
        const hasWords = WORD_CHARACTER.test(text.slice(0, 256)) && !FENCE_OR_MARKER.test(text);
        line = {
          text,
          target: linkTarget(text),
          hasWords,
          words: undefined,
          base: 0,
          stored: 0,
          incoming: 0,
        };
        table.set(key, line);
      }
      line[version]++;
      return line;
    });
  return { base: read("base"), stored: read("stored"), incoming: read("incoming") };
}

export const isOnBothSides = (line: Line) => line.stored > 0 && line.incoming > 0;

/** True if it means the same wherever it is. A label such as `**Why:**` does not: each copy heads its own passage. */
export function isStatement(line: Line): boolean {
  return line.hasWords && !/:[*_]{0,2}$/.test(line.text.slice(-3));
}

export function splitLines(text: string): string[] {
  return text.split("\n").slice(0, -1);
}

export function joinLines(lines: readonly string[]): string {
  return lines.length > 0 ? `${lines.join("\n")}\n` : "";
}

/** True if the text has more than `limit` lines; counts no further than that. */
export function hasMoreLines(text: string, limit: number): boolean {
  for (let count = 0, at = -1; count <= limit; count++) {
    at = text.indexOf("\n", at + 1);
    if (at < 0) return false;
  }
  return true;
}
