import { existsSync, lstatSync, mkdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import writeFileAtomic from "write-file-atomic";
import { type JsonObject, readJson } from "./read-file.js";

/**
 * Replaces the object in a JSON file, and returns whether that changed it. The file keeps its mode, indentation,
 * line ends and BOM, and a symlink stays one. A file that does not parse is left alone.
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
  const bom = old.startsWith("\uFEFF") ? "\uFEFF" : "";
  const text = `${JSON.stringify(after, null, /^[ \t]+(?=")/m.exec(old)?.[0] ?? 2)}\n`;
  mkdirSync(dirname(file), { recursive: true });
  writeFileAtomic.sync(file, bom + (old.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text));
  return true;
}
