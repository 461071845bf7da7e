import { rmSync } from "node:fs";
import { join } from "node:path";
import { recallHome } from "../client/home.js";
import { sha256 } from "../protocol/sha256.js";
import { readSaved, writeSaved } from "../sync/saved-file.js";
import type { Machine } from "./machine.js";
import { listDirectory } from "./read-file.js";

/** A checkout that has used a memory directory, as it was then. The record shows whose notes may be in there. */
export interface Tenant {
  root: string;
  key: string;
  /** Origin's full path, or empty. */
  remote: string;
}

export function readTenants(dir: string, machine: Machine): Tenant[] {
  const folder = tenantsFolder(dir, machine);
  return listDirectory(folder)
    .filter((name) => name.endsWith(".json"))
    .flatMap((name) => readSaved<Tenant>(join(folder, name), "remove it") ?? []);
}

/** Each tenant has a file of its own, so that two sessions that start at once cannot lose each other's record. */
export function saveTenant(dir: string, { root, key, remote }: Tenant, machine: Machine): Promise<void> {
  return writeSaved(tenantFile(dir, root, machine), { dir, root, key, remote });
}

export function forgetTenant(dir: string, { root }: Tenant, machine: Machine): void {
  rmSync(tenantFile(dir, root, machine), { force: true });
}

function tenantFile(dir: string, root: string, machine: Machine): string {
  return join(tenantsFolder(dir, machine), `${nameOf(root, machine)}.json`);
}

function tenantsFolder(dir: string, machine: Machine): string {
  return join(recallHome(machine.env), "tenants", nameOf(dir, machine));
}

function nameOf(path: string, machine: Machine): string {
  return sha256(foldPath(path, machine)).slice(0, 16);
}

/** One spelling for each path. On Windows, the case of the drive letter depends on what launched Claude Code. */
export function foldPath(path: string, { platform }: Machine): string {
  return platform === "win32" ? path.toLowerCase() : path;
}
