import { isUtf8 } from "node:buffer";
import { sha256 } from "../protocol/sha256.js";
import { codeOf, type Disk } from "./disk.js";
import { ABSENT, baseOf, type Cause, type FileState, type Skipped, type SyncState } from "./state.js";

/** More than this is surely not a directory of notes. */
const MAX_ENTRIES = 100_000;
/** Well above what can be sent, since merges can make a note larger than that. */
const MAX_READ_BYTES = 32 * 1024 * 1024;

export interface LocalNote {
  /** As the disk spells it, which may be another Unicode form of its path. */
  name: string;
  sha256: string;
  hint?: string;
}

export interface Scan {
  /** By path. */
  notes: Map<string, LocalNote>;
  /** Files and folders that are there and cannot be synced. Nothing at or under them counts as deleted. */
  blocked: Skipped[];
  skipFolders: readonly string[];
}

/** Hashes the directory's notes. It throws only if the directory itself cannot be listed. */
export function scan(disk: Disk, state: SyncState, skipFolders: readonly string[]): Scan {
  const { names, blocked } = walk(disk, skipFolders);
  const pathOf = pathsByName(state);
  const notes = new Map<string, LocalNote>();
  // Of two forms of one name, the one that is spelled as its path goes first, and is the one that syncs.
  for (const name of names.sort((a, b) => Number(a !== pathOf(a)) - Number(b !== pathOf(b)))) {
    const path = pathOf(name);
    try {
      if (notes.has(path)) throw new Unfit({ kind: "twoForms" });
      notes.set(path, hashNote(disk, name, state.files[path]));
    } catch (error) {
      blocked.push({ path: name, cause: whyUnread(error) });
    }
  }
  return { notes, blocked, skipFolders };
}

/** Whether nothing is known about what the disk holds at a path. */
export function isBlocked({ notes, blocked, skipFolders }: Scan, path: string): boolean {
  if (notes.has(path)) return false;
  if (skipFolders.some((folder) => path.toLowerCase().startsWith(`${folder}/`))) return true;
  return blocked.some((entry) => `${path}/`.normalize("NFC").startsWith(`${entry.path}/`.normalize("NFC")));
}

/** A note's bytes, which are valid UTF-8. Give what it throws to `whyUnread`. */
export function readNote(disk: Disk, name: string): Buffer {
  const bytes = disk.read(name);
  if (!bytes) throw new Unfit({ kind: "vanished" });
  if (!isUtf8(bytes)) throw new Unfit({ kind: "notUtf8" });
  return bytes;
}

class Unfit extends Error {
  constructor(readonly why: Cause) {
    super(why.kind);
  }
}

export function whyUnread(error: unknown): Cause {
  return error instanceof Unfit ? error.why : { kind: "unreadable", code: codeOf(error) };
}

function hashNote(disk: Disk, name: string, file: FileState | undefined): LocalNote {
  const { size, hint } = disk.info(name);
  if (size > MAX_READ_BYTES) throw new Unfit({ kind: "tooLarge" });
  const cached = hint !== undefined && file?.cached?.hint === hint ? file.cached.sha256 : undefined;
  return { name, hint, sha256: cached ?? sha256(readNote(disk, name)) };
}

function walk(disk: Disk, skipFolders: readonly string[]): { names: string[]; blocked: Skipped[] } {
  const names: string[] = [];
  const blocked: Skipped[] = [];
  const folders = [""];
  let entries = 0;
  for (const folder of folders) {
    try {
      for (const { name, kind } of disk.list(folder)) {
        entries++;
        const path = folder ? `${folder}/${name}` : name;
        if (name.startsWith(".") || skipFolders.includes(path.toLowerCase())) continue;
        if (kind === "folder") folders.push(path);
        else if (kind === "other") blocked.push({ path, cause: { kind: "notPlain" } });
        else if (name.endsWith(".md")) names.push(path);
      }
    } catch (cause) {
      if (folder === "") {
        const problem = `the directory of notes cannot be read (${codeOf(cause)}); check its name and permissions`;
        throw new Error(problem, { cause });
      }
      blocked.push({ path: folder, cause: whyUnread(cause) });
    }
    if (entries > MAX_ENTRIES) throw new Error(`the directory holds over ${MAX_ENTRIES} files; check --dir`);
  }
  return { names, blocked };
}

/** A name's path is its NFC form, unless the project already has that note in another form. */
function pathsByName({ files }: SyncState): (name: string) => string {
  const rank = (file: FileState | undefined) => (baseOf(file) !== ABSENT ? 2 : file?.server?.sha256 ? 1 : 0);
  const others = new Map<string, string>();
  for (const [path, file] of Object.entries(files)) {
    const nfc = path.normalize("NFC");
    if (nfc !== path && rank(file) > rank(files[others.get(nfc) ?? nfc])) others.set(nfc, path);
  }
  return (name) => others.get(name.normalize("NFC")) ?? name.normalize("NFC");
}
