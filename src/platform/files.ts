import { readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";

/** Far above any settings file. A cloned repository chooses what is at some of the paths that we read. */
const MAX_FILE_BYTES = 64 * 1024 * 1024;

/** A file's text without its BOM, or `undefined` if there is no regular file there. Any other failure throws. */
export function readText(path: string): string | undefined {
  const stats = unlessMissing(() => statSync(path, { throwIfNoEntry: false }));
  if (!stats?.isFile()) return undefined;
  if (stats.size > MAX_FILE_BYTES) throw new Error(`${path} is over 64 MiB; shorten or remove it`);
  return new TextDecoder().decode(readFileSync(path));
}

export function listDirectory(path: string): string[] {
  return unlessMissing(() => readdirSync(path).sort()) ?? [];
}

export function expandHome(path: string, home: string): string {
  return /^~([/\\]|$)/.test(path) ? join(home, path.slice(1)) : path;
}

/** The path with its symlinks resolved, as far as it exists. */
export function realPath(given: string, follow: (path: string) => string = realpathSync): string {
  const path = resolve(given);
  const real = unlessMissing(() => follow(path));
  return real ?? (dirname(path) === path ? path : join(realPath(dirname(path), follow), basename(path)));
}

/** The one spelling of a place, however it is reached. Unlike `realPath`, it also has the case that the disk has. */
export const placeOf = (path: string) => realPath(path, realpathSync.native);

export const isSamePlace = (one: string, other: string) => placeOf(one) === placeOf(other);

/** The way from `dir` down to `path`, with `/`. It is empty for `dir` itself, and undefined for a path outside it. */
export function pathInside(dir: string, path: string): string | undefined {
  const way = relative(dir, path);
  return way.split(sep)[0] === ".." || isAbsolute(way) ? undefined : way.replaceAll(sep, "/");
}

export const isInside = (dir: string, path: string) => pathInside(placeOf(dir), placeOf(path)) !== undefined;

function unlessMissing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT" || code === "ENOTDIR") return undefined;
    throw error;
  }
}
