import { hasMoreLines, joinLines, splitLines } from "./line.js";
import type { MergeInput } from "./merge.js";

const BOM = "\uFEFF";

/** A longer file that mixes line endings comes out with line feeds alone. */
const MAX_MIXED_LINES = 20_000;

/** The text with no BOM, line feeds alone, and a final one: how a file was saved is no edit. */
export function clean(content: string): string {
  const text = content.slice(content.startsWith(BOM) ? 1 : 0).replaceAll("\r\n", "\n");
  return text === "" || text.endsWith("\n") ? text : `${text}\n`;
}

/** Saves clean text as both sides were saved. Where they differ it follows the base, or else the clean form. */
export function restore(text: string, { base, stored, incoming }: MergeInput): string {
  function agreed<T>(trait: (content: string) => T, otherwise: T): T {
    const first = trait(stored || incoming);
    if (first === trait(incoming || stored)) return first;
    return base ? trait(base) : otherwise;
  }

  const endings = agreed(endingsOf, "lf");
  let content = text;
  if (endings === "crlf") content = text.replaceAll("\n", "\r\n");
  if (endings === "mixed") content = withEndingsOf([incoming, stored], text);
  // A final blank line cannot be written without its line ending.
  if (!agreed((file) => file.endsWith("\n"), true) && !text.endsWith("\n\n") && text !== "\n") {
    content = content.slice(0, content.endsWith("\r\n") ? -2 : -1);
  }
  return agreed((file) => file.startsWith(BOM), false) ? BOM + content : content;
}

function endingsOf(content: string): "lf" | "crlf" | "mixed" {
  if (!content.includes("\r\n")) return "lf";
  return /(?<!\r)\n/.test(content) ? "mixed" : "crlf";
}

/** Gives each line the ending that it has in the sides, and a new line that of the line above. */
function withEndingsOf(sides: string[], text: string): string {
  if ([text, ...sides].some((file) => hasMoreLines(file, MAX_MIXED_LINES))) return text;
  // Blank lines are all alike, so a line is known by its start and a blank one by the line above.
  const nameOf = (lines: string[], at: number) =>
    lines[at]?.slice(0, 200) || `\n${lines[at - 1]?.slice(0, 200)}`;
  const endings = new Map<string, string>();
  for (const side of sides) {
    const lines = splitLines(clean(side));
    for (const [at, raw] of splitLines(side).entries())
      endings.set(nameOf(lines, at), raw.endsWith("\r") ? "\r" : "");
  }
  let ending = "";
  return joinLines(
    splitLines(text).map((line, at, lines) => {
      ending = endings.get(nameOf(lines, at)) ?? ending;
      return line + ending;
    }),
  );
}
