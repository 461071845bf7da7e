import { posix } from "node:path";

/** A shorter name is inside too many others to be taken for a part of one. */
const MIN_PART_LETTERS = 4;

/** The end of a message about a note that is not among `paths`: "; did you mean kiln.md?", or nothing. */
export function didYouMean(typed: string, paths: Iterable<string>): string {
  // What follows the last dot is a part of the name, or else an extension that may be wrong in any way.
  const [whole, bare] = [spelling(typed), spelling(typed.replace(/(?<=[^/])(?:[.,]+[a-z\d]{0,8}|md)$/i, ""))];
  const slipsTo = (path: string) => Math.min(slipsBetween(whole, path), slipsBetween(bare, path) + 0.25);
  const [near] = [...paths]
    .map((path) => ({
      path,
      slips: path === typed ? Infinity : slipsTo(spelling(path)),
    }))
    .filter(({ slips }) => slips < Infinity)
    .sort((one, other) => one.slips - other.slips || one.path.length - other.path.length);
  return near ? `; did you mean ${near.path}?` : "";
}

/** A path without what people leave out or get wrong without noticing. */
export function spelling(path: string): string {
  return path
    .normalize("NFKD")
    .toLowerCase()
    .replace(/\.md$|\p{M}/gu, "")
    .replace(/[_ ]/g, "-");
}

/** How far a typed name is from a path. Infinity if nobody would have meant the one by the other. */
function slipsBetween(typed: string, path: string): number {
  const [typedName, name] = [posix.basename(typed), posix.basename(path)];
  const most = Math.min(2, Math.ceil(typedName.length / 4), typedName.length - 1);
  // A wrong folder counts for less than a wrong letter, and a part of a name for more.
  const slips = Math.min(editsBetween(typed, path, most), editsBetween(typedName, name, most) + 0.5);
  return slips === Infinity && typedName.length >= MIN_PART_LETTERS && name.includes(typedName) ? 3 : slips;
}

/** How many letters must be added, dropped, changed or swapped. Infinity past `most`. */
function editsBetween(one: string, other: string, most: number): number {
  if (one === other) return 0;
  if (most < 1 || Math.abs(one.length - other.length) > most) return Infinity;
  let at = 0;
  while (one[at] === other[at]) at++;
  const after = (skipped: number, skippedInOther: number) =>
    1 + editsBetween(one.slice(at + skipped), other.slice(at + skippedInOther), most - 1);
  const isSwap = one[at] === other[at + 1] && one[at + 1] === other[at];
  return Math.min(after(1, 1), after(1, 0), after(0, 1), isSwap ? after(2, 2) : Infinity);
}
