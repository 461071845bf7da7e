import { isDeepStrictEqual } from "node:util";
import { parse, parseDocument, patch, stringify } from "@decimalturn/toml-patch";
import { readText } from "../../platform/files.js";
import { endingOf } from "../../platform/text.js";
import { objectAt } from "../agent.js";
import type { JsonObject } from "../claude/settings.js";
import { type Rewrite, textToRewrite } from "../rewrite.js";

/** The tables in a TOML file. A missing file holds none. */
export function readToml(file: string): JsonObject {
  const text = readText(file) ?? "";
  try {
    return parse(text);
  } catch (error) {
    // The parser's own message quotes the file, which may hold a secret.
    const { line } = error as { line?: number };
    throw new Error(`${file} is not valid TOML${line ? ` near line ${line}` : ""}; mend it`);
  }
}

/** The file's text after `edit`, which changes only the table `outer.inner`, if at all. Every other line is kept. */
export function planToml(
  file: string,
  [outer, inner]: [string, string],
  edit: (value: JsonObject) => JsonObject,
): Rewrite | undefined {
  const before = readToml(file);
  const after = edit(before);
  if (isSame(before, after)) return undefined;

  const old = textToRewrite(file);
  const table = objectAt(after[outer])[inner];
  // The patcher would put a new table on one line at the top, where neither the owner nor Codex could add to it. It also
  // tidies the spaces of other lines, and drops comments. So it is used only where whole lines cannot be added or removed.
  const simple = table
    ? withLines(old, ["", `[${outer}.${inner}]`, ...linesOf(stringify(table).trim())])
    : withoutKey(old, outer in after ? [outer, inner] : [outer]);
  if (holds(simple, after)) return { file, text: simple };

  const patched = patch(old, after);
  // The comments in and around a table go out with it, and are the owner's.
  const kept = new Set(linesOf(patched));
  const lost = linesOf(old).filter((line) => /^\s*#/.test(line) && !kept.has(line));
  const text = lost.length > 0 ? withLines(patched, lost) : patched;
  if (holds(text, after)) return { file, text };
  throw new Error(
    `${outer} in ${file} is laid out in a way that Recall cannot edit; give each server a table`,
  );
}

const linesOf = (text: string) => text.split(/\r?\n/);

/** Takes out the lines that give the key or anything under it, and the blank line above each such table. Comments stay. */
function withoutKey(old: string, key: string[]): string {
  const text = old.replace(/^\uFEFF/, "");
  const lines = text.split(/(?<=\n)/);
  const rows = parseDocument(text).cst.flatMap((block) =>
    "items" in block
      ? [block.key, ...block.items].map((row) => ({ row, table: block.key.item.value }))
      : [{ row: block, table: [] }],
  );
  for (const { row, table } of rows) {
    const path = "key" in row ? [...table, ...row.key.value] : table;
    if ("raw" in row || key.some((name, at) => path[at] !== name)) continue;
    const [first, last] = [row.loc.start.line - 1, row.loc.end.line];
    lines.fill("", "item" in row && lines[first - 1]?.trim() === "" ? first - 1 : first, last);
  }
  for (const { row } of rows) if ("raw" in row) lines[row.loc.start.line - 1] ||= row.raw + endingOf(old);
  const kept = old.slice(0, old.length - text.length) + lines.join("");
  return old.endsWith("\n") ? kept : kept.replace(/\r?\n$/, "");
}

/** A file without a final newline stays one. */
function withLines(text: string, lines: string[]): string {
  const ending = endingOf(text);
  const added = lines.join(ending);
  if (!text.trim()) return text + added.trimStart() + ending;
  return text.endsWith("\n") ? text + added + ending : text + ending + added;
}

function holds(text: string, value: JsonObject): boolean {
  try {
    return isSame(parse(text), value);
  } catch {
    return false;
  }
}

/** The parser's tables have no prototype, and ours do. */
const isSame = (one: unknown, other: unknown) =>
  isDeepStrictEqual(structuredClone(one), structuredClone(other));
