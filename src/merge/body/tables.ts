import { changed, SIDES, VERSIONS, type Version, type Versions } from "../lines.js";
import type { Block } from "../markdown/outline.js";
import { alignmentOf, cellsOf, pad, paddedCells, splitHead, widthOf } from "../markdown/table-rows.js";
import { editsBetween, match, pairEqual } from "../match.js";
import { mergeWords } from "../words/words.js";
import { type Draft, isWrittenBy, type Node } from "./tree.js";

/** Past either of these, a table that the sides have in two forms is a clash. */
const MAX_COLUMNS = 100;
const MAX_CELLS = 1_000_000;

/** Padding every row to a wider table would make the note grow by too much. */
const MAX_PADDED_WIDTH = 1000;

/** A column's index in each version that has it. */
type Column = Partial<Versions<number>>;

/** Merges a drafted table cell by cell, and pads it as its authors did. False if its columns cannot be merged. */
export function mergeTable(table: Draft): boolean {
  const { base, stored, incoming } = table.node;
  if (!stored || !incoming) return true;
  if ([stored, incoming].some(({ text }) => cellsOf(splitHead(text)[0]).length > MAX_COLUMNS)) return false;
  const isToBePadded = changed(base && isPadded(base), isPadded(stored), isPadded(incoming));
  // While the columns stay as they are, a row needs work only if both sides wrote it.
  const changesAll = isToBePadded || stored.key !== incoming.key || stored.key !== base?.key;
  const rows = table.children.filter(
    ({ source, node }) =>
      source.kind === "row" && (changesAll || SIDES.every((side) => isWrittenBy(node, side))),
  );
  const { columns, removed } = mergeColumns(base, stored, incoming);
  const header = mergeCells(table.node, columns, (text) => cellsOf(splitHead(text)[0]));
  const alignments = mergeCells(table.node, columns, (text) => cellsOf(splitHead(text)[1]).map(alignmentOf));
  if (!header.isClean || columns.length * rows.length > MAX_CELLS) return false;
  if (rows.some(({ node }) => losesCell(node, removed))) return false;

  const merged = rows.map((row) => ({ row, ...mergeCells(row.node, columns, cellsOf) }));
  const all = [header.stored, ...merged.flatMap((cells) => [cells.stored, cells.incoming])];

  const widths = isToBePadded ? widthsFor(all, [stored, incoming]) : undefined;

  /** A row stays as a side wrote it, if that has these cells and fits the table. */
  function write(cells: string[], written: (string | undefined)[]): string {
    const fits = (text: string | undefined) =>
      text !== undefined &&
      cellsOf(text).join("|") === cells.join("|") &&
      (!widths ||
        paddedCells(text).every((cell, at) => [widthOf(cell), cell.length].includes((widths[at] ?? 0) + 2)));
    const padded = () => cells.map((cell, at) => pad(cell, widths?.[at] ?? 0, alignments.stored[at] ?? ""));
    return written.find(fits) ?? `| ${padded().join(" | ")} |`;
  }
  const writtenAs = ({ text, node }: Draft) =>
    [text, node.stored?.text, node.incoming?.text].map((each) => each?.split("\n")[0]);
  for (const { row, ...cells } of merged) {
    const written = writtenAs(row);
    row.text = write(cells.stored, written);
    row.rival = cells.isClean ? undefined : write(cells.incoming, written);
  }
  const delimiters = [changed(base?.text, stored.text, incoming.text), stored.text, incoming.text].map(
    (text) => splitHead(text)[1],
  );
  table.text = `${write(header.stored, writtenAs(table))}\n${table.indent}${writeDelimiter(alignments.stored, widths, delimiters)}`;
  table.rival = undefined;
  return true;
}

/** Columns are known by their names. One that stands in place of another was renamed. */
function mergeColumns(base: Block | undefined, stored: Block, incoming: Block) {
  const namesOf = (table: Block | undefined) => (table ? cellsOf(splitHead(table.text)[0]) : []);
  const was = namesOf(base);
  const inBase = was.map((_, at): Column => ({ base: at }));
  const added = new Map<string, Column>();
  const [first = [], second = []] = SIDES.map((side) => {
    const names = namesOf({ stored, incoming }[side]);
    const origins = new Map(pairEqual(was, names).map(([x, y]) => [y, x]));
    const taken = new Set(origins.values());
    for (const { start, end, items } of editsBetween(match(was, names), was.length, [...names.keys()])) {
      if (items.length !== end - start) continue;
      for (const [n, y] of items.entries())
        if (!origins.has(y) && !taken.has(start + n)) origins.set(y, start + n);
    }
    return names.map((name, at) => {
      const twin = added.get(name)?.[side] === undefined ? added.get(name) : undefined;
      const column = inBase[origins.get(at) ?? -1] ?? twin ?? {};
      if (column.base === undefined) added.set(name, column);
      return Object.assign(column, { [side]: at });
    });
  });

  const isRemoved = (column: Column) =>
    column.base !== undefined && SIDES.some((side) => column[side] === undefined);
  const keepsOrder = first
    .filter((column) => column.base !== undefined)
    .every((column, at, all) => (all[at - 1]?.base ?? -1) < (column.base ?? 0));
  const isReordered =
    keepsOrder && match(inBase, second).length < second.filter((column) => column.base !== undefined).length;
  const [columns, others] = isReordered ? [[...second], first] : [[...first], second];
  for (const [at, column] of others.entries()) {
    const next = others.slice(at).find((each) => columns.includes(each));
    if (next !== column) columns.splice(next ? columns.indexOf(next) : columns.length, 0, column);
  }
  return { columns: columns.filter((column) => !isRemoved(column)), removed: columns.filter(isRemoved) };
}

/** A row's merged cells. Where they clash, `stored` and `incoming` each have their side's. */
function mergeCells(node: Node, columns: Column[], read: (text: string) => string[]) {
  const [base = [], stored = [], incoming = []] = VERSIONS.map((version) =>
    cellsIn(node, version, columns, read),
  );
  const merged = columns.map((_, at) => {
    const [was, first, second] = [base[at], stored[at], incoming[at]];
    if (first === undefined || second === undefined) return first ?? second ?? "";
    if (was !== undefined) return mergeWords(was, first, second);
    return first === second || second === "" ? first : first === "" ? second : undefined;
  });
  // Cells past the last column do not show, but they are somebody's words.
  const extra = SIDES.flatMap((side) => {
    const width =
      node[side]?.kind === "row" ? cellsOf(splitHead(node[side].parent?.text ?? "")[0]).length : undefined;
    return width ? read(node[side]?.text ?? "").slice(width) : [];
  });
  const completed = (side: (string | undefined)[]) => [
    ...merged.map((cell, at) => cell ?? side[at] ?? ""),
    ...new Set(extra),
  ];
  return { stored: completed(stored), incoming: completed(incoming), isClean: !merged.includes(undefined) };
}

function cellsIn(node: Node, version: Version, columns: Column[], read = cellsOf): (string | undefined)[] {
  const cells = node[version] && read(node[version].text);
  return columns.map((column) =>
    column[version] === undefined ? undefined : cells && (cells[column[version]] ?? ""),
  );
}

/** True if a side wrote in a column that the other removed. */
function losesCell(row: Node, removed: Column[]): boolean {
  if (removed.length === 0) return false;
  const was = cellsIn(row, "base", removed);
  return SIDES.some((side) => cellsIn(row, side, removed).some((cell, at) => cell && cell !== was[at]));
}

/** True if the bars of most of its lines are in line. */
function isPadded({ text, children }: Block): boolean {
  const [header, delimiter] = splitHead(text);
  const widths = (row: string, measure: (cell: string) => number) => `${paddedCells(row).map(measure)}`;
  const wanted = widths(delimiter, widthOf);
  const isInLine = (row: string) =>
    [widthOf, (cell: string) => cell.length].some((measure) => widths(row, measure) === wanted);
  const rows = children.slice(0, 50).map((row) => row.text);
  return header.startsWith("| ") && isInLine(header) && 2 * rows.filter(isInLine).length >= rows.length;
}

/** As wide as the widest cell, and no narrower than both sides had it. */
function widthsFor(rows: string[][], tables: Block[]): number[] | undefined {
  const had = tables
    .filter(isPadded)
    .map(({ text }) => paddedCells(splitHead(text)[1]).map(({ length }) => length - 2));
  const widths = (rows[0] ?? []).map((_, at, { length }) => {
    const least = Math.min(...had.map((each) => (each.length === length ? (each[at] ?? 0) : 3)));
    return rows.reduce((widest, cells) => Math.max(widest, widthOf(cells[at] ?? "")), least);
  });
  return widths.reduce((sum, width) => sum + width, 0) <= MAX_PADDED_WIDTH ? widths : undefined;
}

function writeDelimiter(alignments: string[], widths: number[] | undefined, written: string[]): string {
  const fits = (row: string) =>
    `${cellsOf(row).map(alignmentOf)}` === `${alignments}` &&
    (!widths || `${paddedCells(row).map(({ length }) => length - 2)}` === `${widths}`);
  const space = written[0]?.startsWith("| ") ? " " : "";
  const cells = alignments.map((alignment, at) => {
    const dashes = (widths?.[at] ?? 3) + (widths && !space ? 2 : 0) - (alignment.length - 1);
    return space + alignment.replace("-", "-".repeat(Math.max(1, dashes))) + space;
  });
  return written.find(fits) ?? `|${cells.join("|")}|`;
}
