import { join } from "node:path";
import type { Env } from "../agents/claude/machine.js";
import { readIndex, unloadedLines } from "../agents/claude/memory-index.js";
import { SHARED_FOLDERS } from "../client/folder-kinds.js";
import { INDEX, type Workspace } from "../client/workspace/workspace.js";
import { isEarlier } from "../protocol/version.js";

/** Past 10,000, Claude Code shows the model only a preview. */
const MAX_CONTEXT_CHARACTERS = 9500;
/** Versions before this one may read the index before the SessionStart hook has ended. */
const WAITS_FOR_HOOK_SINCE = "2-1-358";

interface Section {
  heading: string;
  lines: string[];
  /** Where the model can read what does not fit. */
  file: string;
}

/** The lines that the sync added to the index, if this Claude Code may have read it too early to see them. */
export function newIndexLines(before: string[], index: string[], env: Env): string[] {
  const version = /^claude-code_([\d-]+)/.exec(env.AI_AGENT ?? "")?.[1] ?? "0";
  if (!isEarlier(version, WAITS_FOR_HOOK_SINCE)) return [];
  const leftOut = new Set([...before, ...unloadedLines(index)]);
  return index.filter((line) => line.trim() !== "" && !leftOut.has(line));
}

/** What the model has to be told at the start of a session: the shared folders' indexes, and `arrived`. */
export function contextFor({ dir, folders }: Workspace, arrived: string[]): string | undefined {
  const sections: Section[] = [
    {
      heading: `These lines of ${INDEX} have just arrived from the user's other machines:`,
      lines: arrived,
      file: join(dir, INDEX),
    },
    ...folders.flatMap(({ dir, name }) => (name ? [sharedSection(dir, SHARED_FOLDERS[name].purpose)] : [])),
  ].filter(({ lines }) => lines.length > 0);

  // The shortest go first, and leave to the others what they do not use of their share.
  sections.sort((a, b) => a.lines.join().length - b.lines.join().length);
  let room = MAX_CONTEXT_CHARACTERS;
  const texts = sections.map((section, at) => {
    const text = fit(section, room / (sections.length - at));
    room -= text.length;
    return text;
  });
  return texts.join("\n\n") || undefined;
}

function sharedSection(dir: string, purpose: string): Section {
  const heading = `Memory for ${purpose} is in ${dir}, which has its own ${INDEX}. List those notes only there:`;
  return { heading, lines: readIndex(dir), file: join(dir, INDEX) };
}

function fit({ heading, lines, file }: Section, characters: number): string {
  const whole = [heading, ...lines].join("\n");
  if (whole.length <= characters) return whole;
  const rest = `\n(Read ${file} for the rest.)`;
  return whole.slice(0, Math.max(heading.length, whole.lastIndexOf("\n", characters - rest.length))) + rest;
}
