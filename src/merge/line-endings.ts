import { hasMoreLines, joinLines, type MergeInput, splitLines } from "./lines.js";

const BOM = "\uFEFF";

/** A longer file that mixes line endings comes out with line feeds alone. */
const MAX_MIXED_LINES = 20_000;

/** Past this, converting line endings alone would take too long, and they stay as they are. */
const MAX_CONVERTED_LINES = 100_000;

/** Drops the BOM and ends every line in a line feed, so that saving a file in another editor is not an edit. */
export function normalizeEndings(contents: string[]): string[] {
  const converts = !contents.some((content) => hasMoreLines(content, MAX_CONVERTED_LINES));
  return contents.map((content) => {
    const bare = content.slice(content.startsWith(BOM) ? 1 : 0);
    const text = bare === "" || bare.endsWith("\n") ? bare : `${bare}\n`;
    return converts && text.includes("\r") ? text.replace(/(?<!\r)\r+\n/g, "\n") : text;
  });
}

/**
 * Gives merged text the sides' line endings. If one side changed them, its endings win; a BOM or a final line ending
 * changes only if both sides changed it. Where the sides differ and there is no base, the text stays normalized.
 */
export function restoreEndings(text: string, { base, stored, incoming }: MergeInput): string {
  function agreed<T>(trait: (content: string) => T, otherwise: T): T {
    const first = trait(stored || incoming);
    if (first === trait(incoming || stored)) return first;
    return base ? trait(base) : otherwise;
  }

  const incomingDecides = base && incoming && (!stored || endingsOf(stored) === endingsOf(base));
  const [other, deciding] = incomingDecides ? [stored, incoming] : [incoming, stored];
  const endings = base ? endingsOf(deciding) : agreed(endingsOf, "lf");
  let content = text;
  if (endings === "crlf" && !hasMoreLines(text, 2 * MAX_CONVERTED_LINES))
    content = text.replace(/\r?\n/g, "\r\n");
  if (endings === "mixed") content = withEndingsOf([other, deciding], text);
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

/** Gives each line the ending that it has in the sides, and a new line that of the line below. */
function withEndingsOf(sides: string[], text: string): string {
  if ([text, ...sides].some((file) => hasMoreLines(file, MAX_MIXED_LINES))) return text;
  // A line is looked up by its first characters. Blank lines have none, so they are looked up by the line above.
  const nameOf = (lines: string[], at: number) =>
    lines[at]?.slice(0, 200) || `\n${lines[at - 1]?.slice(0, 200)}`;
  const endings = new Map<string, string>();
  for (const side of sides) {
    const lines = normalizeEndings([side]).flatMap(splitLines);
    for (const [at, raw] of splitLines(side).entries())
      endings.set(nameOf(lines, at), raw.endsWith("\r") ? "\r" : "");
  }
  const lines = splitLines(text);
  let ending = sides.at(-1)?.endsWith("\r\n") ? "\r" : "";
  for (let at = lines.length - 1; at >= 0; at--) {
    ending = endings.get(nameOf(lines, at)) ?? ending;
    lines[at] += ending;
  }
  return joinLines(lines);
}
