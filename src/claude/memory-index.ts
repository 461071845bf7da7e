import { join } from "node:path";
import { INDEX } from "../sync/note-names.js";
import { readText } from "./read-file.js";

/** Claude Code cuts the index at whichever of these comes first. */
const MAX_LOADED_LINES = 200;
const MAX_LOADED_CHARACTERS = 25_000;
const MAX_NAMED_LINES = 5;

/** Frontmatter and comments, which Claude Code drops before it counts. */
const UNCOUNTED = /^---\n[\s\S]*?\n---\n|<!--[\s\S]*?-->\n?/g;

/** The lines of a directory's index, as Claude Code counts them. One that cannot be read has none. */
export function readIndex(dir: string): string[] {
  try {
    const text = (readText(join(dir, INDEX)) ?? "").replaceAll("\r\n", "\n").replace(UNCOUNTED, "").trim();
    return text ? text.split("\n") : [];
  } catch {
    // The sync names it among the files that it skipped.
    return [];
  }
}

/** The lines at the end of an index that no session will see. */
export function unloadedLines(index: string[]): string[] {
  let characters = -1;
  const cut = index.findIndex((line, at) => {
    characters += line.length + 1;
    return at === MAX_LOADED_LINES || characters > MAX_LOADED_CHARACTERS;
  });
  return cut === -1 ? [] : index.slice(cut).filter((line) => line.trim() !== "");
}

/** A warning that names those lines, by the notes that they link to, if there are any. */
export function warnOfLongIndex(index: string[]): string | undefined {
  const names = unloadedLines(index).map(
    (line) => /\]\(([^)]+)\)/.exec(line)?.[1] ?? `"${line.slice(0, 40)}"`,
  );
  if (names.length === 0) return undefined;
  const more = names.length > MAX_NAMED_LINES ? ` and ${names.length - MAX_NAMED_LINES} more` : "";
  return (
    `${INDEX} is past the ${MAX_LOADED_LINES} lines or ${MAX_LOADED_CHARACTERS.toLocaleString("en")} characters that Claude Code loads, ` +
    `so it will not see the lines for ${names.slice(0, MAX_NAMED_LINES).join(", ")}${more}; ask Claude to shorten it`
  );
}
