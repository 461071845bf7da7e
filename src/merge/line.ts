import { linkTarget } from "./index-line.js";

/** One distinct text. All its copies in a merge are the same object, so lines compare with `===`. */
export interface Line {
  text: string;
  /** The note that it lists, for an index line. */
  target: string | undefined;
  /** False for blank lines, rules, fences and markers: they give shape, and repeat freely. */
  wordy: boolean;
  /** Its distinct words, once they have been needed. */
  words: Set<string> | undefined;
  /** How many copies each version holds. */
  base: number;
  stored: number;
  incoming: number;
}

export type Side = "stored" | "incoming";
export type Versions<T> = Record<"base" | Side, T>;

const SHAPE = /^\s{0,16}(?:```|~~~|\[recall-clash: )/;
const WORDY = /[\p{L}\p{N}\p{Extended_Pictographic}]/u;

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
        const wordy = WORDY.test(text.slice(0, 256)) && !SHAPE.test(text);
        line = { text, target: linkTarget(text), wordy, words: undefined, base: 0, stored: 0, incoming: 0 };
        table.set(key, line);
      }
      line[version]++;
      return line;
    });
  return { base: read("base"), stored: read("stored"), incoming: read("incoming") };
}

/** False for shape and for labels such as `**Why:**`, whose copies belong to different passages. */
export function standsAlone(line: Line): boolean {
  return line.wordy && !/:[*_]{0,2}$/.test(line.text.slice(-3));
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
