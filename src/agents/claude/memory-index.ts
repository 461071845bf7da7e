import { join } from "node:path";
import { INDEX } from "../../client/workspace/workspace.js";
import { readText } from "../../platform/files.js";
import { someOf } from "../../platform/text.js";

/** Claude Code cuts the index at whichever of these comes first. */
const MAX_LOADED_LINES = 200;
const MAX_LOADED_CHARACTERS = 25_000;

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

/** Those lines by the notes that they link to, or else by how they start. */
export function unloadedNames(index: string[]): string[] {
  return unloadedLines(index).map(
    (line) => /\]\(([^)]{1,1024})\)/.exec(line)?.[1] ?? `"${line.slice(0, 40)}"`,
  );
}

export function describeLongIndex(path: string, unloaded: string[]): string {
  return (
    `${path} is past the ${MAX_LOADED_LINES} lines or ${MAX_LOADED_CHARACTERS.toLocaleString("en")} characters that Claude Code loads, ` +
    `so it will not see the lines for ${someOf(unloaded)}; ask Claude to shorten it`
  );
}

/** A warning that names the lines that no session will see, if there are any. */
export function warnOfLongIndex(index: string[]): string | undefined {
  const names = unloadedNames(index);
  return names.length > 0 ? describeLongIndex(INDEX, names) : undefined;
}
