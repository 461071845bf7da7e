// Notes as Claude Code writes them. The frontmatter is edited by lines: a YAML parser would refuse all of it over one
// unquoted colon, which models often write.
import { posix } from "node:path";
import { fieldEnd, parseKey, splitNote } from "../../merge/fields.js";
import { endingOf, oneLine } from "../../platform/text.js";

export const NOTE_TYPES = ["user", "feedback", "project", "reference"] as const;

export interface NewText {
  path: string;
  description: string;
  /** The body, perhaps under frontmatter of its own. */
  content: string;
  type?: (typeof NOTE_TYPES)[number];
  session: string;
  /** An ISO time. */
  modified: string;
}

/** The text as a model is shown it, and writes it. */
export const plainText = (text: string) => text.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n");

/** In quotes, unless YAML reads it as this very text without them. */
function scalar(text: string): string {
  const isPlain = /^\p{L}[^:#]*$/u.test(text) && !/^(true|false|yes|no|on|off|null|y|n)$/i.test(text);
  return isPlain ? text : JSON.stringify(text);
}

/** Each field's lines by its key, in order. A comment counts as a field, under its own text. */
function fieldsOf(lines: string[]): Map<string, string[]> {
  const fields = new Map<string, string[]>();
  for (let at = 0; at < lines.length; ) {
    const line = lines[at] ?? "";
    const key = parseKey(line)?.key;
    const end = key ? fieldEnd(lines, at) : at + 1;
    if (line.trim()) fields.set(key ?? line, lines.slice(at, end));
    at = end;
  }
  return fields;
}

/** The note's whole text. It keeps the line endings of `before` and, unless it brings its own, the other fields. */
export function formatNote(
  { path, description, content, type, session, modified }: NewText,
  before = "",
): string {
  const given = splitNote(plainText(content).replace(/^\n+/, ""));
  const fields = fieldsOf((given.yaml || splitNote(plainText(before)).yaml).split("\n"));
  const stem = oneLine(posix.basename(path).slice(0, -".md".length));
  const name = fields.get("name") ?? [`name: ${scalar(stem.toLowerCase().replace(/[ _]+/g, "-"))}`];

  const metadata = metadataOf(fields);
  const set = (key: string, value: string) => metadata.set(key, [`  ${key}: ${value}`]);
  if (!metadata.has("node_type")) set("node_type", "memory");
  if (type || !metadata.has("type")) set("type", type ?? "project");
  if (!metadata.has("originSessionId"))
    set("originSessionId", /^[\da-f-]{36}$/.test(session) ? session : scalar(session));
  set("modified", modified);

  const head = [
    "---",
    ...name,
    `description: ${scalar(oneLine(description))}`,
    "metadata:",
    ...[...metadata.values()].flat(),
    "---",
  ];
  const body = given.body.replace(/^\n+/, "").replace(/(?<!\n)$/, "\n");
  return `${head.join("\n")}\n\n${body}`.replaceAll("\n", endingOf(before));
}

/** Claude Code keeps every field but the name and the description under `metadata`, and moves others there. */
function metadataOf(fields: Map<string, string[]>): Map<string, string[]> {
  const [opening = "", ...nested] = fields.get("metadata") ?? [];
  const depth = nested.find((line) => line.trim())?.search(/\S/) ?? 0;
  const inline = opening.slice("metadata:".length).trim();
  const flat = [...fields].flatMap(([key, lines]) =>
    ["name", "description", "metadata"].includes(key) ? [] : lines,
  );
  const lines = [
    ...flat,
    ...inlineFields(inline),
    ...nested.map((line) => line.replace(new RegExp(`^ {0,${depth}}`), "")),
  ];
  return fieldsOf(lines.map((line) => line && `  ${line}`));
}

/** The fields of `{type: user, team: a}`. Any other value of `metadata` is kept whole, as one field. */
function inlineFields(value: string): string[] {
  const inner = /^\{([^[\]{}"']*)\}$/.exec(value)?.[1];
  if (inner !== undefined) return inner.split(",").map((field) => field.trim());
  return value ? [`metadata: ${value}`] : [];
}

/** The note with a new time in `modified`, if its frontmatter has that. */
export function stamped(note: string, modified: string): string {
  const { open, yaml, close, body } = splitNote(note);
  return open + yaml.replace(/^( *modified:)[^\r\n]*/m, `$1 ${modified}`) + close + body;
}

/** The lines that say something, without the frontmatter that is only bookkeeping. */
export function meaningfulLines(note: string): string[] {
  const { yaml, body } = splitNote(plainText(note));
  const fields = yaml
    .split("\n")
    .filter((line) => !/^ *(metadata:\s*$|(node_type|originSessionId|modified):)/.test(line));
  return [...fields.map((line) => line.trim()), ...body.split("\n").map((line) => line.trimEnd())].filter(
    Boolean,
  );
}
