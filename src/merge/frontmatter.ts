import { mergeBody } from "./body/body.js";
import { fieldEnd, isBlankOrComment, type Label, parseKey, unlabelled } from "./fields.js";
import { joinLines, type MergeInput, type MergeResult, splitLines } from "./lines.js";
import { containsInOrder } from "./match.js";
import { wordsOf } from "./words/language.js";
import { areVersions } from "./words/versions.js";
import { mergeWords } from "./words/words.js";

/** Deeper mappings are compared whole. */
const MAX_DEPTH = 4;

const FLAT_LIST = /^\[(?:[\p{L}\p{N}][\p{L}\p{N} ./_-]*(?:, ?|(?=\])))*\]$/u;

/** A key's line and the lines of its value, or one comment or blank line, by a name that is unique in its mapping. */
type Fields = Map<string, string>;

interface Context {
  hasBase: boolean;
  clashes: number;
}

/** Merges YAML by key. Fields are kept or replaced as text, so untouched ones keep their bytes. */
export function mergeFrontmatter(input: MergeInput): MergeResult {
  const context = { hasBase: input.base !== undefined, clashes: 0 };
  return { content: mergeMapping(input, 0, context), clashes: context.clashes };
}

function mergeMapping(texts: MergeInput, depth: number, context: Context): string {
  const base = readFields(texts.base ?? "");
  const [stored, incoming] = [readFields(texts.stored), readFields(texts.incoming)];
  reopenDisputedValues(base, stored, incoming);
  reopenDisputedValues(base, incoming, stored);
  followLabelledValues(incoming, stored, base);
  followLabelledValues(stored, incoming, base);
  const merged: Fields = new Map();
  const secondValues: string[] = [];
  for (const key of keyOrder(base, stored, incoming)) {
    const [was, first, second] = [base.get(key), stored.get(key), incoming.get(key)];
    if (first !== undefined && second !== undefined) {
      const field = mergeField({ base: was, stored: first, incoming: second }, depth, context);
      merged.set(key, field ?? first);
      if (field === undefined) secondValues.push(second);
    } else if ((first ?? second) !== was)
      merged.set(key, whatIsNew(first ?? second ?? "", was, depth, context));
  }
  return writeFields(merged, secondValues, context);
}

/** What is left of a field that one side edited and the other removed: of a list or mapping, only the new entries. */
function whatIsNew(field: string, base: string | undefined, depth: number, context: Context): string {
  const [was, now] = [readValue(base ?? ""), readValue(field)];
  if (was.kind !== now.kind || (now.kind !== "list" && now.kind !== "mapping")) return field;
  const block = mergeBlock(now.kind, { base: was.block, stored: now.block, incoming: "" }, depth, context);
  return block === undefined ? field : block && writeField(now.head, now.indent, block);
}

/**
 * `side` may have made a labelled value the plain one, or worked it into that, while the other side removed it. The
 * base then forgets the plain value, so that both sides have written theirs, and they clash.
 */
function reopenDisputedValues(base: Fields, side: Fields, other: Fields): void {
  for (const [key, field] of base) {
    const { name = "", label } = parseKey(field) ?? {};
    const [plain, value] = [side.get(name), unlabelled(field)];
    if (!label || side.has(key) || plain === undefined || plain === base.get(name)) continue;
    const holdsValue = (text: string) => containsInOrder(wordsOf(text), wordsOf(value));
    if (!holdsValue(plain) || [...other.values()].some(holdsValue)) continue;
    // If the other side has only rewritten the value, and left the clash open, it has chosen nothing.
    const rewritten = plain === value && other.has(key) ? unlabelled(other.get(key) ?? "") : undefined;
    if (rewritten && ![...base.values(), ...side.values()].map(unlabelled).includes(rewritten)) {
      side.set(name, rewritten);
      other.set(key, field);
    } else if (other.has(name)) base.delete(name);
    else if (plain === value) base.set(name, plain);
  }
}

/**
 * A merge gives a second value a labelled key, while its author's copy still has it under the plain one. Compared by
 * key, it would be doubled, or outlive its author's edit. So the other side's change to it is first made in `side`.
 */
function followLabelledValues(side: Fields, other: Fields, base: Fields): void {
  const keysByValue = (fields: Fields) => new Map([...fields].map(([key, text]) => [unlabelled(text), key]));
  const [inSide, inOther, inBase] = [keysByValue(side), keysByValue(other), keysByValue(base)];
  for (const [key, field] of side) {
    const value = unlabelled(field);
    if (value === field || base.get(key) === field) continue;
    const [otherKey, baseKey] = [inOther.get(value), inBase.get(value)];
    if (otherKey === undefined && baseKey !== undefined) {
      const edit = unlabelled(other.get(baseKey) ?? value);
      if (inBase.has(edit) || inSide.has(edit)) side.delete(key);
      else if (other.delete(baseKey)) side.set(key, field.slice(0, -value.length) + edit);
    } else if (otherKey !== undefined && otherKey !== key && otherKey !== baseKey) {
      if (side.has(otherKey) && side.get(otherKey) !== base.get(otherKey)) other.delete(otherKey);
      else side.delete(key);
      // One side now lacks the value. Were it still in the base, that would look like a removal.
      if (baseKey !== undefined) base.delete(baseKey);
    }
  }
}

function readFields(yaml: string): Fields {
  const lines = splitLines(yaml);
  const fields: Fields = new Map();
  const seen = new Map<string, number>();
  for (let at = 0; at < lines.length; ) {
    const line = lines[at] ?? "";
    const key = parseKey(line)?.key;
    const end = key === undefined ? at + 1 : fieldEnd(lines, at);
    const name = key ?? `\n${line}`;
    const repeats = seen.get(name) ?? 0;
    seen.set(name, repeats + 1);
    fields.set(repeats > 0 ? `${name}\n${repeats}` : name, joinLines(lines.slice(at, end)));
    at = end;
  }
  return fields;
}

/** The stored order, with each key that only the incoming side has placed before the key that it precedes there. */
function keyOrder(base: Fields, stored: Fields, incoming: Fields): string[] {
  const before = new Map<string, string[]>();
  let waiting: string[] = [];
  for (const key of incoming.keys()) {
    if (stored.has(key)) {
      before.set(key, waiting);
      waiting = [];
    } else if (incoming.get(key) !== base.get(key)) waiting.push(key);
  }
  return [...[...stored.keys()].flatMap((key) => [...(before.get(key) ?? []), key]), ...waiting];
}

/** One field for two versions of it, or undefined if they cannot be made one. */
function mergeField({ base, stored, incoming }: MergeInput, depth: number, context: Context) {
  if (incoming === stored || incoming === base) return stored;
  if (stored === base) return incoming;
  const [was, first, second] = [readValue(base ?? ""), readValue(stored), readValue(incoming)];

  if (first.block === "" && second.block === "") {
    if (first.scalar === second.scalar) return stored;
    const lead = Date.parse(second.scalar) - Date.parse(first.scalar);
    if (first.key === "modified" && !Number.isNaN(lead)) return lead > 0 ? incoming : stored;
    if (base === undefined || was.block !== "") return undefined;
    const scalar = mergeWords(was.scalar, first.scalar, second.scalar);
    if (scalar === undefined) return undefined;
    if (scalar === first.scalar) return stored;
    if (scalar === second.scalar) return incoming;
    const written = writeScalar(scalar, [first, second]);
    return written && `${first.key}: ${written}\n`;
  }

  if (first.kind === "other" || first.kind !== second.kind || first.scalar !== second.scalar)
    return undefined;
  const texts = {
    base: was.kind === first.kind ? was.block : "",
    stored: first.block,
    incoming: second.block,
  };
  const block = mergeBlock(first.kind, texts, depth, context);
  const { head } = first.head === was.head ? second : first;
  return block === undefined ? undefined : writeField(head, first.indent, block);
}

/** Merges the lines below a key. Undefined if they clash. */
function mergeBlock(kind: string, texts: MergeInput, depth: number, context: Context): string | undefined {
  if (kind === "mapping") return depth < MAX_DEPTH ? mergeMapping(texts, depth + 1, context) : undefined;
  const { content, clashes } = mergeBody(texts);
  return clashes === 0 ? content : undefined;
}

function writeField(head: string, indent: string, block: string): string {
  return joinLines([head, ...splitLines(block).map((line) => line && indent + line)]);
}

/** Merged words as YAML. Only two strings or two flat lists are written: words from other syntax may not parse. */
function writeScalar(merged: string, sides: { scalar: string; quoted: boolean }[]): string | undefined {
  if (sides.every(({ scalar, quoted }) => !quoted && FLAT_LIST.test(scalar))) {
    return FLAT_LIST.test(merged) ? merged : undefined;
  }
  if (sides.some(({ scalar, quoted }) => !quoted && /^[[{"'&*!|>#]/.test(scalar))) return undefined;
  const isPlain =
    !sides.some(({ quoted }) => quoted) && /^[\p{L}\p{N}]/u.test(merged) && !/:(?: |$)/.test(merged);
  return isPlain ? merged : JSON.stringify(merged);
}

/** A field's value: what follows the key on its line, without quotes, and the lines below, without their indent. */
function readValue(field: string) {
  const [head = "", ...lines] = splitLines(field);
  const key = parseKey(head)?.key ?? "";
  const raw = head.slice(key.length + 1).trim();
  const scalar = unquote(raw);
  const indent = /^ */.exec(lines.find((line) => line.trim() !== "") ?? "")?.[0] ?? "";
  const inner = lines.map((line) => line.slice(indent.length));
  const aligned = lines.every((line) => line.startsWith(indent) || line.trim() === "");
  const kind = aligned ? kindOf(raw, inner) : "other";
  return { head, key, scalar, quoted: scalar !== raw, indent, kind, block: joinLines(inner) };
}

function kindOf(raw: string, lines: string[]): "text" | "list" | "mapping" | "other" {
  if (/^[|>]/.test(raw)) return "text";
  const content = lines.filter((line) => !isBlankOrComment(line));
  if (!isBlankOrComment(raw) || content[0] === undefined) return "other";
  if (content.every((line) => line.startsWith("- "))) return "list";
  return parseKey(content[0]) ? "mapping" : "other";
}

function unquote(raw: string): string {
  if (/^'(?:[^']|'')*'$/.test(raw)) return raw.slice(1, -1).replaceAll("''", "'");
  const plain = /^"(?:[^"\\]|\\["\\])*"$/.test(raw);
  return plain ? raw.slice(1, -1).replace(/\\(.)/g, "$1") : raw;
}

/** Writes each field, then its other values under labelled keys. A value that is there already is not added again. */
function writeFields(merged: Fields, secondValues: string[], context: Context): string {
  const families = new Map<string, string[]>();
  for (const [id, field] of merged) {
    const key = parseKey(field);
    const family = key?.label === undefined ? undefined : families.get(key.name);
    if (family) family.push(field);
    else families.set(id, [field]);
  }

  for (const second of secondValues) {
    const { key = "", name = "", label: oldLabel } = parseKey(second) ?? {};
    const family = families.get(name) ?? families.get(key) ?? [];
    if (!families.has(name) && !families.has(key)) families.set(key, family);
    const field = unlabelled(second);
    if (family.map(unlabelled).includes(field)) continue;
    // With no base, each side may have described the note in its own words, and two sessions may each have stamped it
    // with their id. In both cases the second value is kept, but it is no clash.
    const isHarmless =
      (!context.hasBase && family.every((other) => canStandTogether(name, other, field))) ||
      name === "originSessionId" ||
      oldLabel === "also";
    const label: Label = isHarmless && oldLabel !== "recall-clash" ? "also" : "recall-clash";
    let labelled = `${label} `;
    for (let n = 2; merged.has(labelled + name); n++) labelled = `${label}-${n} `;
    merged.set(labelled + name, field);
    // `findClashes` pairs a clashing value with the field directly above it, so it goes before any `also`.
    if (label === "also") family.push(labelled + field);
    else family.splice(1, 0, labelled + field);
    if (!isHarmless) context.clashes++;
  }
  return [...families.values()].flat().join("");
}

/** Keys whose values are free text about the note. Any other key states one thing, and cannot have two values. */
const DESCRIBING = ["name", "title", "description", "summary"];

function canStandTogether(name: string, first: string, second: string): boolean {
  const textOf = (field: string) => field.slice(field.indexOf(":") + 1);
  return DESCRIBING.includes(name) && !areVersions(textOf(first), textOf(second));
}
