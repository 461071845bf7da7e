import { readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";

/** Far above any settings file. A cloned repository chooses what is at some of the paths that we read. */
const MAX_FILE_BYTES = 64 * 1024 * 1024;

export type JsonObject = Record<string, unknown>;

/** A file's text without its BOM, or `undefined` if there is no regular file there. Any other failure throws. */
export function readText(path: string): string | undefined {
  const stats = unlessMissing(() => statSync(path, { throwIfNoEntry: false }));
  if (!stats?.isFile()) return undefined;
  if (stats.size > MAX_FILE_BYTES) throw new Error(`${path} is over 64 MiB; shorten or remove it`);
  return new TextDecoder().decode(readFileSync(path));
}

/** The object in a JSON file. A missing or blank file holds an empty one. */
export function readJson(path: string): JsonObject {
  const text = readText(path)?.trim() || "{}";
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (cause) {
    // The parser's own message can quote the file, which may hold a secret.
    const position = /position (\d+)/.exec(String(cause))?.[1];
    const where = position ? ` near line ${text.slice(0, Number(position)).split("\n").length}` : "";
    throw new Error(`${path} is not valid JSON${where}; mend it (look for a stray comma or a comment)`);
  }
  if (!isObject(value)) throw new Error(`${path} must hold a JSON object; mend it`);
  return value;
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function listDirectory(path: string): string[] {
  return unlessMissing(() => readdirSync(path).sort()) ?? [];
}

/** The path with its symlinks resolved, or as it is if nothing is there. */
export function realPath(path: string): string {
  return unlessMissing(() => realpathSync(path)) ?? resolve(path);
}

function unlessMissing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT" || code === "ENOTDIR") return undefined;
    throw error;
  }
}
