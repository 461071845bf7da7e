import { isAbsolute, relative, resolve, sep } from "node:path";
import { locate, type Memory } from "../client/memory.js";
import { diskOf } from "../client/pending.js";
import type { Target } from "../client/state-file.js";
import { checkFilePath } from "../protocol/names.js";
import { readNote, whyUnread } from "../sync/scan.js";

export interface Note {
  /** In the project's directory, as the owner knows it. */
  path: string;
  target: Target;
  /** In the target's project, which for a shared note lacks the folder. */
  filePath: string;
}

/** The note that a command's argument means. `file` is its path in the directory, or leads there from here. */
export function findNote(memory: Memory, file: string): Note {
  const inside = relative(memory.project.dir, resolve(file));
  const outside = inside === ".." || inside.startsWith(`..${sep}`) || isAbsolute(inside);
  const path = (outside ? file : inside).replaceAll(sep, "/").replace(/^\.\//, "").normalize("NFC");
  checkFilePath(path);
  return { path, ...locate(memory, path) };
}

/** The note's text on this disk. Throws, with the remedy, if there is none. */
export function textOf({ env, project }: Memory, { path, target, filePath }: Note): string {
  const disk = diskOf(env, target);
  try {
    if (disk.read(filePath)) return readNote(disk, filePath).toString();
  } catch (cause) {
    throw new Error(`${path}: ${whyUnread(cause)}`, { cause });
  }
  throw new Error(`there is no ${path} in ${project.dir}; check the name, or run 'recall sync' first`);
}
