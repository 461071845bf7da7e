import { existsSync, lstatSync, mkdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import {
  applyEdits,
  type Edit,
  findNodeAtLocation,
  format,
  type JSONPath,
  modify,
  type Node,
  parse,
  parseTree,
} from "jsonc-parser";
import writeFileAtomic from "write-file-atomic";
import { isObject, type JsonObject, readJson } from "./settings.js";

/**
 * Changes the object in a JSON file, and returns whether anything changed. Only the values that differ are rewritten,
 * so the rest keeps its bytes. The file keeps its mode, and a symlink stays one. One that does not parse is left alone.
 */
export function editJson(file: string, edit: (value: JsonObject) => object): boolean {
  const before = readJson(file);
  const after = edit(structuredClone(before));
  if (isDeepStrictEqual(before, after)) return false;

  const exists = existsSync(file);
  if (!exists && lstatSync(file, { throwIfNoEntry: false })) {
    throw new Error(`${file} is a symlink to nothing; create its target or remove it`);
  }
  const old = exists ? readFileSync(file, "utf8") : "";
  const text = differences(before, after, []).reduce(setValue, old.trim() ? old : "{}\n");
  // The editor changes the first value of a name, and a reader takes the last.
  if (!isDeepStrictEqual(structuredClone(parse(text)), after))
    throw new Error(`${file} gives one name twice; mend it by joining the two`);
  mkdirSync(dirname(file), { recursive: true });
  writeFileAtomic.sync(file, text);
  return true;
}

/** The smallest values to set, or with `undefined` to remove. */
function differences(before: unknown, after: unknown, path: JSONPath): [JSONPath, unknown][] {
  if (isDeepStrictEqual(before, after)) return [];
  if (isObject(before) && isObject(after) && Object.keys(after).length > 0) {
    const names = Object.keys({ ...before, ...after });
    return names.flatMap((name) => differences(before[name], after[name], [...path, name]));
  }
  if (!Array.isArray(before) || !Array.isArray(after)) return [[path, after]];
  // The items that keep their order stay. The others go, the last first, and the new ones are added at the end.
  let kept = 0;
  const gone = [...before.keys()].filter((at) => !(isDeepStrictEqual(before[at], after[kept]) && ++kept));
  if (kept === 0) return [[path, after]];
  const removals = gone.reverse().map((at): [JSONPath, unknown] => [[...path, at], undefined]);
  return [...removals, ...after.slice(kept).map((item): [JSONPath, unknown] => [[...path, -1], item])];
}

/** `modify` can lay out what it writes, but would do so for whole lines, the owner's text on them included. */
function setValue(text: string, [path, value]: [JSONPath, unknown]): string {
  const root = parseTree(text) as Node;
  if (value === undefined) return applyEdits(text, [removalOf(findNodeAtLocation(root, path) as Node)]);
  const [edit] = modify(text, path, value, {}) as [Edit];
  const edited = applyEdits(text, [edit]);
  // New lines are indented as the file's first name is. If that has no line of its own, neither do they.
  const first = root.children?.[0];
  const indent = first ? /\n([ \t]+)$/.exec(text.slice(0, first.offset))?.[1] : "  ";
  if (!indent) return edited;
  const layout = format(edited, undefined, { insertSpaces: indent[0] === " ", tabSize: indent.length });
  const end = edit.offset + edit.content.length + (edit.length === 0 && edit.content[0] !== "," ? 1 : 0);
  return applyEdits(
    edited,
    layout.filter(({ offset, length }) => length === 0 && offset >= edit.offset && offset < end),
  );
}

/** Takes out a member with one comma. `modify` would take the space around it too, and cuts a compact list short. */
function removalOf(value: Node): Edit {
  const member = value.parent?.type === "property" ? value.parent : value;
  const members = member.parent?.children ?? [];
  const [previous, next] = [members[members.indexOf(member) - 1], members[members.indexOf(member) + 1]];
  const offset = previous ? previous.offset + previous.length : member.offset;
  const end = next && !previous ? next.offset : member.offset + member.length;
  return { offset, length: end - offset, content: "" };
}
