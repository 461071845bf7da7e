import { rmSync } from "node:fs";
import { join } from "node:path";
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
}

// The format on disk, which is fixed: `tenants/DIRECTORY/CHECKOUT.json`, each name being a hash of the path.
const SAVED = v.strictObject({ dir: v.string(), root: v.string(), key: v.string(), remote: v.string() });
const nameOf = (path: string, machine: Machine) => sha256(foldPath(path, machine)).slice(0, 16);
const folderOf = (dir: string, machine: Machine) => recallHome(machine.env, "tenants", nameOf(dir, machine));
const fileOf = (dir: string, root: string, machine: Machine) =>
  join(folderOf(dir, machine), `${nameOf(root, machine)}.json`);

export function readRecords(dir: string, machine: Machine): CheckoutRecord[] {
  const folder = folderOf(dir, machine);
  return listDirectory(folder)
    .filter((name) => name.endsWith(".json"))
    .flatMap((name) => readSaved(join(folder, name), SAVED, "remove it") ?? []);
}

/** Each checkout has a file of its own, so that two sessions that start at once cannot lose each other's record. */
export function saveRecord(
  dir: string,
  { root, key, remote }: CheckoutRecord,
  machine: Machine,
): Promise<void> {
  return writeSaved(fileOf(dir, root, machine), { dir, root, key, remote });
}

export function removeRecord(dir: string, { root }: CheckoutRecord, machine: Machine): void {
  rmSync(fileOf(dir, root, machine), { force: true });
}
