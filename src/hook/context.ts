import { join } from "node:path";
import type { Env } from "../agents/claude/machine.js";
import { readIndex, unloadedLines } from "../agents/claude/memory-index.js";
import { FOLDER_KINDS } from "../client/folder-kinds.js";
import type { Folder } from "../client/home/state-file.js";
import { INDEX, type Workspace } from "../client/workspace/workspace.js";
import { isEarlier } from "../protocol/version.js";

/** Past 10,000, Claude Code shows the model only a preview. */
export const MAX_CONTEXT_CHARACTERS = 9500;
/** Versions before this one may read the index before the SessionStart hook has ended. */
const WAITS_FOR_HOOK_SINCE = "2-1-358";

export interface Section {
  heading: string;
  lines: string[];
  /** Takes the place of what does not fit, and tells the model how to read it. */
  rest: string;
}

/** The lines that the sync added to the index, if this Claude Code may have read it too early to see them. */
export function newIndexLines(before: string[], index: string[], env: Env): string[] {
  const version = /^claude-code_([\d-]+)/.exec(env.AI_AGENT ?? "")?.[1] ?? "0";
  if (!isEarlier(version, WAITS_FOR_HOOK_SINCE)) return [];
  const leftOut = new Set([...before, ...unloadedLines(index)]);
  return index.filter((line) => line.trim() !== "" && !leftOut.has(line));
}

/** What the model has to be told at the start of a session: the shared folders' indexes, and `arrived`. */
export function contextFor(
  { dir, folders }: Workspace,
  arrived: string[],
  room?: number,
): string | undefined {
  const sections: Section[] = [
    {
      heading: `These lines of ${INDEX} have just arrived from the user's other machines:`,
      lines: arrived,
      rest: readTheRest(dir),
    },
    ...folders.flatMap(indexSection),
  ];
  return fitSections(sections, room) || undefined;
}

const readTheRest = (dir: string) => `(Read ${join(dir, INDEX)} for the rest.)`;

/** A folder's index for a model. In one that others write, a line that is no list item is quoted, so none passes for ours. */
export function indexLinesOf({ dir, name }: Folder): string[] {
  if (!name || !FOLDER_KINDS[name].caution) return readIndex(dir);
  const lines = readIndex(dir).flatMap((line) => line.split(/[\r\v\f\u0085\u2028\u2029]/));
  return lines.map((line) => (line.startsWith("- ") ? line : `> ${line}`));
}

function indexSection(folder: Folder): Section[] {
  const { dir, name, isOutside } = folder;
  if (!name || isOutside) return [];
  const { purpose, caution } = FOLDER_KINDS[name];
  const where = `Memory for ${purpose} is in ${dir}, which has its own ${INDEX}.`;
  const heading = [where, caution, "List those notes only there:"].filter(Boolean).join(" ");
  return [{ heading, lines: indexLinesOf(folder), rest: readTheRest(dir) }];
}

/** Joins the sections that have lines into one text, in which each gets a fair share of `room` characters. */
export function fitSections(all: Section[], room = MAX_CONTEXT_CHARACTERS): string {
  // The shortest go first, and leave to the others what they do not use of their share.
  const sections = all
    .filter(({ lines }) => lines.length > 0)
    .sort((a, b) => a.lines.join().length - b.lines.join().length);
  let left = room;
  const texts = sections.map((section, at) => {
    const text = fit(section, left / (sections.length - at));
    left -= text.length;
    return text;
  });
  return texts.join("\n\n");
}

function fit({ heading, lines, rest }: Section, characters: number): string {
  const whole = [heading, ...lines].join("\n");
  if (whole.length <= characters) return whole;
  const end = whole.lastIndexOf("\n", characters - rest.length - 1);
  return `${whole.slice(0, Math.max(heading.length, end))}\n${rest}`;
}
