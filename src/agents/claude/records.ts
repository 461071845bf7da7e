// A record is saved twice. The copy in Recall's home is what this machine knew of a checkout, and so shows a change of
// origin. The copy beside the memory directory goes wherever that goes, such as into every container that mounts it.
import { rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import * as v from "valibot";
import { readSaved, recallHome, writeSaved } from "../../client/home/saved-file.js";
import { listDirectory } from "../../platform/files.js";
import { sha256 } from "../../protocol/sha256.js";
import { foldPath, type Machine } from "./machine.js";

/** A checkout that has used a memory directory, as it was then. The record shows whose notes may be in there. */
export interface CheckoutRecord {
  root: string;
  key: string;
  /** Origin's full path, or empty. */
  remote: string;
  /** Origin's host, unless origin is a directory or a cloud session's proxy, or the record is from the first release. */
  host?: string;
  /** For a checkout with no origin, which nothing else tells from another at the same path. */
  inode?: string;
}

// The format on disk, which is fixed: `tenants/DIRECTORY/CHECKOUT.json`, each name being a hash of the path.
const [text, maybeText] = [v.string(), v.optional(v.string())];
const SAVED = v.strictObject({
  dir: text,
  root: text,
  key: text,
  remote: text,
  host: maybeText,
  inode: maybeText,
});
const nameOf = (path: string, machine: Machine) => sha256(foldPath(path, machine)).slice(0, 16);
const homeFolder = (dir: string, machine: Machine) =>
  recallHome(machine.env, "tenants", nameOf(dir, machine));
const homeFile = (dir: string, root: string, machine: Machine) =>
  join(homeFolder(dir, machine), `${nameOf(root, machine)}.json`);

const besideFolder = (dir: string) => join(dirname(dir), `.${basename(dir)}.recall`);
const besideFile = (dir: string, record: CheckoutRecord) =>
  join(besideFolder(dir), `${sha256(identityOf(record)).slice(0, 16)}.json`);

const identityOf = ({ root, key, remote, host = "" }: CheckoutRecord) => [root, key, remote, host].join("\0");

export const isSameRecord = (one: CheckoutRecord, other: CheckoutRecord) =>
  identityOf(one) === identityOf(other);

function readFolder(folder: string) {
  return listDirectory(folder)
    .filter((name) => name.endsWith(".json"))
    .flatMap((name) => readSaved(join(folder, name), SAVED, "remove it") ?? []);
}

export interface Records {
  /** What this machine last knew of the checkout. */
  before?: CheckoutRecord;
  /** Whether other machines that share the directory can see that. */
  isBeside: boolean;
  others: CheckoutRecord[];
}

/** A directory's records, as the checkout at `root` sees them. */
export function recordsFor(dir: string, root: string, machine: Machine): Records {
  const [own, beside] = [readFolder(homeFolder(dir, machine)), readFolder(besideFolder(dir))];
  const before = own.find((record) => foldPath(record.root, machine) === foldPath(root, machine));
  const foreign = beside.filter((record) => !own.some((known) => isSameRecord(known, record)));
  return {
    before,
    isBeside: beside.some((record) => before && isSameRecord(before, record)),
    others: [...own.filter((record) => record !== before), ...foreign],
  };
}

/** All the checkouts that are known to have used a directory. */
export function readRecords(dir: string, machine: Machine): CheckoutRecord[] {
  return recordsFor(dir, "", machine).others;
}

/** This machine's records of every directory. */
export function allRecords(
  { env }: Machine,
  onDamaged?: (error: Error) => void,
): (CheckoutRecord & { dir: string })[] {
  return listDirectory(recallHome(env, "tenants")).flatMap((name) => {
    try {
      return readFolder(recallHome(env, "tenants", name));
    } catch (error) {
      if (!onDamaged) throw error;
      onDamaged(error as Error);
      return [];
    }
  });
}

/** Each checkout has a file of its own, so that two sessions that start at once cannot lose each other's record. */
export async function saveRecord(dir: string, record: CheckoutRecord, machine: Machine): Promise<void> {
  const { root, key, remote, host, inode } = record;
  const saved = { dir, root, key, remote, host, inode };
  const { before } = recordsFor(dir, root, machine);
  if (!before || !isSameRecord(before, record)) {
    // First, so that a crash cannot leave the old record behind as another checkout's.
    if (before) rmSync(besideFile(dir, before), { force: true });
    await writeSaved(homeFile(dir, root, machine), saved);
  }
  await writeSaved(besideFile(dir, record), saved).catch((error: NodeJS.ErrnoException) => {
    // The owner may keep memory in the only directory that they can write.
    if (!["EACCES", "EPERM", "EROFS"].includes(error.code ?? "")) throw error;
  });
}

export function removeRecord(dir: string, record: CheckoutRecord, machine: Machine): void {
  const { before } = recordsFor(dir, record.root, machine);
  if (before && isSameRecord(before, record)) rmSync(homeFile(dir, record.root, machine), { force: true });
  rmSync(besideFile(dir, record), { force: true });
}
