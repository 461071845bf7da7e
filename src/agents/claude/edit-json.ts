import { existsSync, lstatSync, mkdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { applyEdits, format, type JSONPath, modify, parse, parseTree } from "jsonc-parser";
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

/** The smallest values to set, or with `undefined` to remove. A list that does not just grow is set whole. */
function differences(before: unknown, after: unknown, path: JSONPath): [JSONPath, unknown][] {
  if (isDeepStrictEqual(before, after)) return [];
  if (isObject(before) && isObject(after) && Object.keys(after).length > 0)
    return Object.keys({ ...before, ...after }).flatMap((name) =>
      differences(before[name], after[name], [...path, name]),
    );
  if (
    Array.isArray(before) &&
    Array.isArray(after) &&
    isDeepStrictEqual(before, after.slice(0, before.length))
  )
    return after.slice(before.length).map((item) => [[...path, -1], item]);
  return [[path, after]];
}

/** `modify` can lay out what it writes, but would do so for whole lines, the owner's text on them included. */
function setValue(text: string, [path, value]: [JSONPath, unknown]): string {
  const edits = modify(text, path, value, {});
  const edited = applyEdits(text, edits);
  const { offset = 0, content = "" } = edits[0] ?? {};
  // New lines are indented as the file's first name is.
  const indent = /\n([ \t]+)$/.exec(text.slice(0, parseTree(text)?.children?.[0]?.offset))?.[1] ?? "  ";
  const layout = format(edited, undefined, { insertSpaces: indent[0] === " ", tabSize: indent.length });
  const isNew = (at: number) => content !== "" && at >= offset && at <= offset + content.length;
  return applyEdits(
    edited,
    layout.filter((change) => isNew(change.offset) && change.length === 0),
  );
}
