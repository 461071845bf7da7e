import { isDeepStrictEqual } from "node:util";
import {
  applyEdits,
  type Edit,
  findNodeAtLocation,
  format,
  type JSONPath,
  modify,
  type Node,
  type ParseError,
  parse,
  parseTree,
  visit,
} from "jsonc-parser";
import { readText } from "../../platform/files.js";
import { applyRewrite, EMPTY_JSON, type Rewrite, textToRewrite } from "../rewrite.js";
import { isObject, type JsonObject, readJson } from "./settings.js";

/**
 * Changes the object in a JSON file, and returns whether anything changed. Only the values that differ are rewritten,
 * so the rest keeps its bytes. The file keeps its mode, and a symlink stays one. One that does not parse is left alone.
 */
export function editJson(file: string, edit: (value: JsonObject) => object): boolean {
  const rewrite = planJson(file, edit);
  if (rewrite) applyRewrite(rewrite);
  return rewrite !== undefined;
}

/** What `editJson` would write, if anything. With a `read` that allows comments, they are all kept. */
export function planJson(
  file: string,
  edit: (value: JsonObject) => object,
  read = readJson,
): Rewrite | undefined {
  const before = read(file);
  const after = edit(structuredClone(before));
  if (isDeepStrictEqual(before, after)) return undefined;

  const old = textToRewrite(file);
  const text = differences(before, after, []).reduce(setValue, old.trim() ? old : EMPTY_JSON);
  // The editor changes the first value of a name, and a reader takes the last.
  if (!isDeepStrictEqual(structuredClone(parse(text)), after))
    throw new Error(`${file} gives one name twice; mend it by joining the two`);
  return { file, text };
}

/** Like `readJson`, for a program that allows comments in its settings. */
export function readCommentedJson(file: string): JsonObject {
  const text = readText(file)?.trimEnd() || "{}";
  const errors: ParseError[] = [];
  const value = structuredClone(parse(text, errors));
  if (errors[0]) {
    const line = text.slice(0, errors[0].offset).split("\n").length;
    throw new Error(`${file} is not valid JSON near line ${line}; mend it (look for a stray comma)`);
  }
  if (!isObject(value)) throw new Error(`${file} must hold a JSON object; mend it`);
  return value;
}

/** The smallest values to set, or with `undefined` to remove. */
function differences(before: unknown, after: unknown, path: JSONPath): [JSONPath, unknown][] {
  if (isDeepStrictEqual(before, after)) return [];
  if (isObject(before) && isObject(after)) {
    const names = Object.keys({ ...before, ...after });
    return names.flatMap((name) => differences(before[name], after[name], [...path, name]));
  }
  if (!Array.isArray(before) || !Array.isArray(after)) return [[path, after]];
  // The items that keep their order stay. The others go, the last first, and the new ones are added at the end.
  let kept = 0;
  const gone = [...before.keys()].filter((at) => !(isDeepStrictEqual(before[at], after[kept]) && ++kept));
  // Each item takes another's place, so what lies between them stays.
  if (kept === 0 && before.length === after.length)
    return after.flatMap((item, at) => differences(before[at], item, [...path, at]));
  const removals = gone.reverse().map((at): [JSONPath, unknown] => [[...path, at], undefined]);
  return [...removals, ...after.slice(kept).map((item): [JSONPath, unknown] => [[...path, -1], item])];
}

/** `modify` can lay out what it writes, but would do so for whole lines, the owner's text on them included. */
function setValue(text: string, [path, value]: [JSONPath, unknown]): string {
  const root = parseTree(text) as Node;
  if (value === undefined) return applyEdits(text, [removalOf(findNodeAtLocation(root, path) as Node, text)]);
  const [edit] = modify(text, path, value, {}) as [Edit];
  const edited = applyEdits(text, [edit]);
  // New lines are indented as the file's first name is. If that has no line of its own, neither do they.
  const first = root.children?.[0];
  const indent = first ? /\n([ \t]+)$/.exec(text.slice(0, first.offset))?.[1] : "  ";
  if (!indent) return edited;
  const layout = format(edited, undefined, { insertSpaces: indent[0] === " ", tabSize: indent.length });
  const end = edit.offset + edit.content.length + (edit.length === 0 && edit.content[0] !== "," ? 1 : 0);
  const laidOut = applyEdits(
    edited,
    layout.filter(({ offset, length }) => length === 0 && offset >= edit.offset && offset < end),
  );
  // A comment at the end of the line before is about that line, and stays on it.
  const rest = text.slice(edit.offset);
  const comment = /^[ \t]*(\/\/.*|\/\*.*?\*\/)/.exec(rest)?.[0];
  const added = laidOut.slice(edit.offset, -rest.length);
  if (!comment || !/^,?\r?\n/.test(added)) return laidOut;
  const withComment = added.replace(/^,?/, (comma) => comma + comment);
  return text.slice(0, edit.offset) + withComment + rest.slice(comment.length);
}

/** Takes out a member with one comma. `modify` would take space and comments too, and cuts a compact list short. */
function removalOf(value: Node, text: string): Edit {
  const member = value.parent?.type === "property" ? value.parent : value;
  const members = member.parent?.children ?? [];
  const [previous, next] = [members[members.indexOf(member) - 1], members[members.indexOf(member) + 1]];
  // The last member goes with the space before it, and any other with the space after it.
  const start = previous ? previous.offset + previous.length : (member.parent?.offset ?? 0) + 1;
  const offset = next ? member.offset : start;
  const end = next ? next.offset : member.offset + member.length;

  let content = "";
  visit(text, {
    onComment(at, length) {
      if (at < offset || at >= end) return;
      const [before, after] = [text.slice(offset, at), text.slice(at + length)];
      // The space that follows a `//` comment ends its line, unless the text after the member does.
      const needsEnd = text.startsWith("//", at) && !/^\r?\n/.test(text.slice(end));
      const space = next || needsEnd ? after.slice(0, -after.trimStart().length) : "";
      content += (next ? "" : before.slice(before.trimEnd().length)) + text.slice(at, at + length) + space;
    },
  });
  // Brackets with nothing left between them close up.
  const rest = previous || next || content ? "" : (/^\s*(?=[\]}])/.exec(text.slice(end))?.[0] ?? "");
  return { offset, length: end + rest.length - offset, content };
}
