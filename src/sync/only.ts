// A folder may be a few names in a directory that holds much else, as Claude Code's own holds credentials.
import type { Disk } from "./disk.js";

/** Whether a path is one of the files in `only`, or lies in one of its folders, which end in `/`. */
export function isAmong(only: readonly string[] | undefined, path: string): boolean {
  if (!only) return true;
  if (path.split(/[/\\]/).includes("..")) return false;
  return only.some((name) => (name.endsWith("/") ? path.startsWith(name) : path === name));
}

/** A disk on which a scan finds nothing else. The engine likewise takes no other path from the server. */
export function showingOnly(only: readonly string[] | undefined, disk: Disk): Disk {
  if (!only) return disk;
  const isShown = (path: string) => isAmong(only, path) || isAmong(only, `${path}/`);
  return {
    ...disk,
    list: (folder) => disk.list(folder).filter(({ name }) => isShown(folder ? `${folder}/${name}` : name)),
  };
}
