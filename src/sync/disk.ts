import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { pathInside, placeOf } from "../platform/files.js";
import { mayBeOpen, whenFree } from "../platform/open-files.js";
import { openForWriting, switchedAt } from "./other-writers.js";
import type { Cause } from "./state.js";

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
/** Enough for a reader to finish. A note that stays open waits for a later sync, and a hook may meet many. */
const OPEN_NOTE_MS = 100;
const STAGED = /^\.recall-([\w-]+)\.tmp$/;

const RULES: DiskRules = {
  ignoresCase: process.platform === "darwin" || process.platform === "win32",
  windowsNames: process.platform === "win32",
};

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

  /** Beside `Docs/`, such a disk would put `docs/a.md` in there, and the next scan would take that for a rename. */
  function requireSpelling(folder: string): void {
    const other = pathInside(placeOf(root), placeOf(join(root, folder))) ?? folder;
    if (other.normalize("NFC") !== folder.normalize("NFC")) throw new Unfit({ kind: "sameName", other });
  }

  return {
    rules: RULES,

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
      unlessOpen(() => {
        for (
          let folder = dirname(name);
          folder !== "." && list(folder).length === 0;
          folder = dirname(folder)
        )
          fs.rmdirSync(join(root, folder));
      });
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
      else if (name.includes("/")) {
        if (RULES.ignoresCase) requireSpelling(dirname(name));
        fs.mkdirSync(dirname(path), { recursive: true });
      }
      if (replaced && RULES.windowsNames) replaceOnWindows(stagedPath(id), path, replaced.mode);
      else whenFree(() => fs.renameSync(stagedPath(id), path), OPEN_NOTE_MS);
    },

    discard: (id) => unlessOpen(() => fs.rmSync(stagedPath(id), { force: true })),
  };
}

/** Windows replaces neither a file that is marked read-only nor one that is open. */
function replaceOnWindows(staged: string, path: string, mode: number): void {
  const isReadOnly = (mode & 0o200) === 0;
  if (isReadOnly) fs.chmodSync(path, 0o666);
  try {
    whenFree(() => fs.renameSync(staged, path), OPEN_NOTE_MS);
  } catch (error) {
    if (!mayBeOpen(error)) throw error;
    // If the cause is a lack of permission, this throws too.
    fs.closeSync(fs.openSync(path, "r+"));
    throw new Unfit({ kind: "busy" });
  } finally {
    if (isReadOnly) fs.chmodSync(path, mode);
  }
}

/** For tidying up, which Windows refuses while a program has the file or folder open, and which can wait. */
function unlessOpen(tidy: () => void): void {
  try {
    tidy();
  } catch (error) {
    if (!mayBeOpen(error)) throw error;
  }
}

/** A failure of one note whose cause is known. */
export class Unfit extends Error {
  constructor(readonly why: Cause) {
    super(why.kind);
  }
}

export function causeOf(error: unknown, otherwise: "unreadable" | "unwritable"): Cause {
  if (error instanceof Unfit) return error.why;
  const code = codeOf(error);
  // A program on Windows may keep a file to itself for as long as it has it open.
  return code === "EBUSY" && RULES.windowsNames ? { kind: "busy" } : { kind: otherwise, code };
}

/** A failure of the disk in a word, such as `EACCES`. */
export function codeOf(error: unknown): string {
  const { code, message } = error as NodeJS.ErrnoException;
  return code ?? message;
}
