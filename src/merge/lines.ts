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

export const SIDES = ["stored", "incoming"] as const;
export const VERSIONS = ["base", ...SIDES] as const;

export type Side = (typeof SIDES)[number];
export type Version = (typeof VERSIONS)[number];
export type Versions<T> = Record<Version, T>;

export const otherSide = (side: Side): Side => (side === "stored" ? "incoming" : "stored");

/** The value of the side that changed it, or the stored side's if both did. */
export function changed<T>(base: T | undefined, stored: T, incoming: T): T {
  return stored === base ? incoming : stored;
}

/** The result where only one side changed anything, or both made the same change. */
export function mergeTrivially({ base, stored, incoming }: MergeInput): MergeResult | undefined {
  if (incoming === stored || incoming === base) return { content: stored, clashes: 0 };
  return stored === base ? { content: incoming, clashes: 0 } : undefined;
}

/** Thrown where a note's structure would take too much time or memory to follow. It is then merged as plain lines. */
export class TooComplex extends Error {}

/** V8 hashes a longer string by its length alone, which would make a table of long lines quadratic. */
const MAX_KEY_CHARS = 16_000;

export type IdOf = (text: string) => number;

/** Returns a function that gives equal texts the same number. */
export function createIds(): IdOf {
  const ids = new Map<string, number>();
  return function idOf(text): number {
    if (text.length > MAX_KEY_CHARS) {
      let pieces = "\n";
      for (let at = 0; at < text.length; at += MAX_KEY_CHARS)
        pieces += `\n${idOf(text.slice(at, at + MAX_KEY_CHARS))}`;
      return idOf(pieces);
    }
    return ids.get(text) ?? ids.set(text, ids.size).size - 1;
  };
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
