import { hasClash } from "./clash.js";
import { createIds, type MergeInput, splitLines } from "./lines.js";

const BOM = "\uFEFF";

/** Several CRs before a line feed are one ending: a file gets them by being converted to CRLF twice. */
const ENDING = /\r{0,8}\n|\r/g;

/** Drops the BOM and ends every line in a line feed, so that saving a file in another editor is not an edit. */
export function normalizeEndings(content: string): string {
  const bare = content.slice(content.startsWith(BOM) ? 1 : 0);
  const text = bare.includes("\r") ? bare.replace(ENDING, "\n") : bare;
  return text === "" || text.endsWith("\n") ? text : `${text}\n`;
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
  const ending = base ? endingsOf(deciding) : agreed(endingsOf, "\n");
  let content = ending === "mixed" ? withEndingsOf([other, deciding], text) : text;
  if (ending === "\r" || ending === "\r\n") content = text.replaceAll("\n", ending);
  // The first release's client finds a clash only among line feeds.
  if (content !== text && hasClash(text)) content = content.replace(/\r(?!\n)/g, "\n");
  // A final blank line cannot be written without its line ending.
  if (!agreed((file) => /[\r\n]/.test(file.slice(-1)), true) && !text.endsWith("\n\n") && text !== "\n") {
    content = content.slice(0, content.endsWith("\r\n") ? -2 : -1);
  }
  return agreed((file) => file.startsWith(BOM), false) ? BOM + content : content;
}

function endingsOf(content: string): "\n" | "\r\n" | "\r" | "mixed" {
  if (!content.includes("\r")) return "\n";
  if (!content.includes("\n")) return "\r";
  return /(?<!\r)\n|\r(?![\r\n])/.test(content) ? "mixed" : "\r\n";
}

/** Gives each line the ending that it has in the sides, and a new line that of the line below. */
function withEndingsOf(sides: string[], text: string): string {
  const idOf = createIds();
  // Blank lines are all alike, so they are looked up by the line above.
  const nameOf = (lines: string[], at: number) => idOf(lines[at] || `\n${lines[at - 1]}`);
  const endings = new Map<number, string>();
  let ending = "\n";
  for (const side of sides) {
    const lines = splitLines(normalizeEndings(side));
    for (const [at, found] of (side.match(ENDING) ?? []).entries()) {
      ending = found.slice(-2);
      endings.set(nameOf(lines, at), ending);
    }
  }
  const lines = splitLines(text);
  for (let at = lines.length - 1; at >= 0; at--) {
    const own = endings.get(nameOf(lines, at)) ?? (ending === "\r" ? "\n" : ending);
    // A lone CR and the ending of a blank line below it would be read as one ending.
    ending = own === "\r" && lines[at + 1] === ending ? "\n" : own;
    lines[at] += ending;
  }
  return lines.join("");
}
