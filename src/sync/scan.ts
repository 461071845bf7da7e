import { isUtf8 } from "node:buffer";
import { sha256 } from "../protocol/sha256.js";
import { causeOf, codeOf, type Disk, type FileInfo, Unfit } from "./disk.js";
import { type Look, lookOf } from "./looks.js";
import { evictedBy, isNotePath, whyNotNote } from "./note-names.js";
import { ABSENT, baseOf, type FileState, type Skipped, type SyncState } from "./state.js";

/** More than this is surely not a directory of notes. */
const MAX_ENTRIES = 100_000;
/** Well above what can be sent, since merges can make a note larger than that. */
const MAX_READ_BYTES = 32 * 1024 * 1024;

export interface LocalNote extends FileInfo {
  /** As the disk spells it, which may be another Unicode form of its path. */
  name: string;
  sha256: string;
  /** For a changed note: what its text looks like, if not like a note. */
  look?: Look;
  /** For a new note: the missing one that it resembles. */
  resembles?: string;
}

export interface Scan {
  /** By path. */
  notes: Map<string, LocalNote>;
  /** Files and folders that are there and cannot be synced. Nothing at or under them counts as deleted. */
  blocked: Skipped[];
  skipFolders: readonly string[];
  switchedAt?: number;
}

/** Hashes the directory's notes. It throws only if the directory itself cannot be listed. */
export function scan(disk: Disk, state: SyncState, skipFolders: readonly string[]): Scan {
  const { names, blocked } = walk(disk, state, skipFolders);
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
  return { notes, blocked, skipFolders, switchedAt: disk.switchedAt() };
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

export const whyUnread = (error: unknown) => causeOf(error, "unreadable");

function hashNote(disk: Disk, name: string, file: FileState | undefined): LocalNote {
  const [info, base] = [disk.info(name), baseOf(file)];
  if (info.size > MAX_READ_BYTES) throw new Unfit({ kind: "tooLarge" });
  if (file?.cached?.sha256 === base && file.cached.hint === info.hint) return { ...info, name, sha256: base };
  const bytes = readNote(disk, name);
  const note = { ...info, name, sha256: sha256(bytes) };
  if (note.sha256 === base || note.sha256 === file?.server?.sha256) return note;
  // UTF-16 without its mark is valid UTF-8, and would hide a secret from the check.
  if (bytes.includes(0)) throw new Unfit({ kind: "nul" });
  return file?.server?.sha256 ? { ...note, look: lookOf(bytes.toString()) } : note;
}

function walk(disk: Disk, { files }: SyncState, skipFolders: readonly string[]) {
  const names: string[] = [];
  const blocked: Skipped[] = [];
  const folders = [""];
  let entries = 0;
  for (const folder of folders) {
    try {
      for (const { name, kind } of disk.list(folder)) {
        entries++;
        const prefix = folder && `${folder}/`;
        const [path, evicted] = [prefix + name, evictedBy(name)];
        if (evicted) blocked.push({ path: prefix + evicted, cause: { kind: "placeholder" } });
        if (name.startsWith(".") || skipFolders.includes(path.toLowerCase())) continue;
        // A folder in a note's place, as Docker leaves after a bad mount, is not that note's delete.
        const isFolder = kind === "folder" && !(isNotePath(path) && baseOf(files[path]) !== ABSENT);
        const cause = kind === "file" ? whyNotNote(name) : ({ kind: "notPlain" } as const);
        if (isFolder) folders.push(path);
        else if (cause) blocked.push({ path, cause });
        else if (isNotePath(name)) names.push(path);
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
