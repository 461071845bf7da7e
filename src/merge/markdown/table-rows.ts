// The text of a table's row. `tables.ts` merges whole tables.

const BAR = /(?<!\\)\|/;

/** A row's cells, with their padding. */
export function paddedCells(row: string): string[] {
  const cells = row.trim().split(row.includes("\\") ? BAR : "|");
  if (cells[0] === "") cells.shift();
  if (cells.at(-1) === "") cells.pop();
  return cells;
}

export const cellsOf = (row: string) => paddedCells(row).map((cell) => cell.trim());

export const firstCell = (row: string) => cellsOf(row)[0];

/** The two lines of a table's head. The second has lost its indent, as the first has. */
export function splitHead(head: string): [header: string, delimiter: string] {
  const [header = "", delimiter = ""] = head.split("\n");
  return [header, delimiter.replace(/^[\s>]*/, "")];
}

/** What a row, or a table's head, says once padding and final empty cells are set aside. */
export function rowKey(text: string): string {
  if (text.includes("\n")) {
    const [header, delimiter] = splitHead(text);
    return rowKey(header) + cellsOf(delimiter).map(alignmentOf);
  }
  const cells = cellsOf(text);
  while (cells.at(-1) === "") cells.pop();
  return `|${cells.join("|")}|`;
}

/** `-`, `:-`, `-:` or `:-:`. */
export const alignmentOf = (delimiter: string) => delimiter.replace(/-+/, "-");

const WIDE =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{Emoji_Presentation}\u3000-\u303fー\uff01-\uff60]/gu;

/** How many columns of an editor a text takes. */
export const widthOf = (text: string) =>
  !/[^ -~]/.test(text) ? text.length : [...text.replace(WIDE, "..").replace(/\p{Mn}/gu, "")].length;

export function pad(cell: string, width: number, alignment: string): string {
  const spare = Math.max(0, width - widthOf(cell));
  const left = alignment === "-:" ? spare : alignment === ":-:" ? Math.floor(spare / 2) : 0;
  return " ".repeat(left) + cell + " ".repeat(spare - left);
}
