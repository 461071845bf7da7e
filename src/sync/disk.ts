import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { openForWriting, switchedAt } from "./other-writers.js";

export interface DiskRules {
  /** `API.md` and `api.md` are one file. */
  ignoresCase: boolean;
  /** Names such as `aux.md` and `why?.md` cannot exist. */
  windowsNames: boolean;
}

export interface Entry {
  name: string;
  /** `other` is a symbolic link, a pipe or the like. */
  kind: "file" | "folder" | "other";
}

export interface FileInfo {
  size: number;
  modifiedAt: number;
  /** When it was last written, or given or stripped of a name. */
  touchedAt: number;
  /** It was written within the last few seconds. */
  isFresh: boolean;
  /** The same hint means the same bytes. Missing if the file changed too recently for that to be certain. */
  hint?: string;
}

/**
 * One directory of notes. Names are relative to it, with `/`. A failure throws, and is never reported as absence.
 * No method follows a symbolic link inside the directory.
 */
export interface Disk {
  rules: DiskRules;
  /** The directory itself is "", and is empty if it does not exist. */
  list(folder: string): Entry[];
  info(name: string): FileInfo;
  /** Undefined if there is nothing of that name. */
  read(name: string): Buffer | undefined;
  remove(name: string): void;
  /** Moves a file out of the directory, and says where to. */
  setAside(name: string): string;
  /** Those of the files that a program has open for writing. Undefined where that cannot be seen. */
  openForWriting(names: string[]): Set<string> | undefined;
  /** When git last switched branches around the directory, if it lies in a checkout. */
  switchedAt(): number | undefined;

  /** Puts a text durably on the disk, under a hidden name. */
  stage(id: string, content: string): Promise<void>;
  /** Gives a file a second, hidden name, as if it had been staged. Does nothing on a disk that has no hard links. */
  keep(id: string, name: string): void;
  /** The ids that were staged, and neither committed nor discarded. */
  staged(): string[];
  /** Makes a staged text the file of that name, atomically. */
  commit(id: string, name: string): void;
  discard(id: string): void;
}

/** Longer than the coarsest file times in use, so that no later write can hide behind an equal time. */
const SETTLED_MS = 3000;
const STAGED = /^\.recall-([\w-]+)\.tmp$/;

export const stagedName = (id: string) => `.recall-${id}.tmp`;

/** The real directory `root`, which may itself be a symbolic link. Files that are set aside go under `asideDir`. */
export function localDisk(root: string, asideDir: string): Disk {
  const stagedPath = (id: string) => join(root, stagedName(id));
  const lstat = (path: string) => fs.lstatSync(path, { throwIfNoEntry: false });

  /** The path of a name, once it is known that no link leads it out of the directory. */
  function inside(name: string): string {
    for (let folder = dirname(name); folder !== "."; folder = dirname(folder)) {
      if (lstat(join(root, folder))?.isDirectory() === false) throw new Error(`${folder} is not a folder`);
    }
    return join(root, name);
  }

  function list(folder: string): fs.Dirent[] {
    if (folder === "" && !lstat(root)) return [];
    return fs.readdirSync(join(root, folder), { withFileTypes: true });
  }

  return {
    rules: {
      ignoresCase: process.platform === "darwin" || process.platform === "win32",
      windowsNames: process.platform === "win32",
    },

    list: (folder) =>
      list(folder).map((entry) => ({
        name: entry.name,
        kind: entry.isFile() ? "file" : entry.isDirectory() ? "folder" : "other",
      })),

    info(name) {
      const { size, ino, mtimeMs, ctimeMs } = fs.lstatSync(`${root}/${name}`);
      const settledBy = Date.now() - SETTLED_MS;
      const hint =
        Math.max(mtimeMs, ctimeMs) < settledBy ? `${size} ${ino} ${mtimeMs} ${ctimeMs}` : undefined;
      return { size, modifiedAt: mtimeMs, touchedAt: ctimeMs, isFresh: mtimeMs >= settledBy, hint };
    },

    read(name) {
      const path = inside(name);
      const stats = lstat(path);
      if (stats && !stats.isFile()) throw new Error("it is not a plain file");
      return stats && fs.readFileSync(path);
    },

    remove(name) {
      fs.unlinkSync(inside(name));
      for (
        let folder = dirname(name);
        folder !== "." && list(folder).length === 0;
        folder = dirname(folder)
      ) {
        fs.rmdirSync(join(root, folder));
      }
    },

    setAside(name) {
      fs.mkdirSync(asideDir, { recursive: true, mode: 0o700 });
      const place = join(fs.mkdtempSync(join(asideDir, "note-")), basename(name));
      // A rename could not cross filesystems.
      fs.copyFileSync(inside(name), place);
      fs.unlinkSync(inside(name));
      return place;
    },

    openForWriting: (names) => openForWriting(root, names),
    switchedAt: () => switchedAt(root),

    keep(id, name) {
      try {
        fs.linkSync(inside(name), stagedPath(id));
      } catch (error) {
        if (!["EPERM", "ENOTSUP", "ENOSYS", "EISDIR"].includes(codeOf(error))) throw error;
      }
    },

    async stage(id, content) {
      if (!fs.existsSync(root)) fs.mkdirSync(root, { recursive: true });
      const file = fs.openSync(stagedPath(id), "wx");
      try {
        fs.writeFileSync(file, content);
        // Lets the other texts be written first: creating a file has to wait for any sync that is under way.
        await Promise.resolve();
        await new Promise((resolve, reject) =>
          fs.fsync(file, (error) => (error ? reject(error) : resolve(file))),
        );
      } finally {
        fs.closeSync(file);
      }
    },

    staged: () => list("").flatMap(({ name }) => STAGED.exec(name)?.[1] ?? []),

    commit(id, name) {
      const path = inside(name);
      const replaced = lstat(path);
      if (replaced) fs.chmodSync(stagedPath(id), replaced.mode);
      else if (name.includes("/")) fs.mkdirSync(dirname(path), { recursive: true });
      fs.renameSync(stagedPath(id), path);
    },

    discard: (id) => fs.rmSync(stagedPath(id), { force: true }),
  };
}

/** A failure of the disk in a word, such as `EACCES`. */
export function codeOf(error: unknown): string {
  const { code, message } = error as NodeJS.ErrnoException;
  return code ?? message;
}
