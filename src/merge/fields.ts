/** A longer block is ordinary text. Real frontmatter is a few hundred characters. */
const MAX_FRONTMATTER_CHARS = 65_536;

const FRONTMATTER = /^(\uFEFF?---[ \t]*(?:\r\n?|\n))([\s\S]*?)(?<=[\r\n])(---[ \t]*(?:\r\n?|\n|$))/;
const KEY = /^( *)((?:"[^"]*"|'[^']*'|[\p{L}\p{N}_$][^:#]{0,200})):(?=\s|$)/u;
const LABEL = /^(recall-clash|also)(?:-\d+)? /;

/** YAML allows a key once, so a second value is kept under a labelled key: `recall-clash description: …`. */
export type Label = "recall-clash" | "also";

/** A note cut in four; joined in this order, the parts give the note back. */
export type Parts = Record<"open" | "yaml" | "close" | "body", string>;

/** Cuts off the frontmatter. In a note without any, all but `body` are empty. */
export function splitNote(content: string): Parts {
  const [block = "", open = "", yaml = "", close = ""] =
    FRONTMATTER.exec(content.slice(0, MAX_FRONTMATTER_CHARS)) ?? [];
  const first = yaml.split(/[\r\n]/).find((line) => !isBlankOrComment(line));
  // Prose between two horizontal rules looks the same, but does not open with a key.
  if (first === undefined || !parseKey(first)) return bodyOnly(content);
  return { open, yaml, close, body: content.slice(block.length) };
}

export function bodyOnly(content: string): Parts {
  return { open: "", yaml: "", close: "", body: content };
}

export interface Key {
  indent: string;
  /** As written, with its label. */
  key: string;
  /** Without its label. */
  name: string;
  label: string | undefined;
}

/** The key that a line of YAML opens, if it opens one. */
export function parseKey(line: string): Key | undefined {
  const [, indent = "", key] = KEY.exec(line) ?? [];
  if (key === undefined) return undefined;
  return { indent, key, name: key.replace(LABEL, ""), label: LABEL.exec(key)?.[1] };
}

/** A field as it would be written under its plain key. */
export const unlabelled = (field: string) => (parseKey(field)?.label ? field.replace(LABEL, "") : field);

export function isBlankOrComment(line: string): boolean {
  return /^\s*(?:#|$)/.test(line);
}

/** The index just past the field that opens at `lines[start]`. Comments after its value are not part of it. */
export function fieldEnd(lines: readonly string[], start: number): number {
  const depth = (lines[start] ?? "").search(/\S/);
  let end = start + 1;
  for (let at = end; at < lines.length; at++) {
    const line = lines[at] ?? "";
    const column = line.search(/\S/);
    if (column <= depth && isBlankOrComment(line)) continue;
    if (column < depth || (column === depth && parseKey(line))) break;
    end = at + 1;
  }
  return end;
}
