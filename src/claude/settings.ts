import { join } from "node:path";
import type { Checkout } from "./checkout.js";
import { claudeHome, type Machine } from "./machine.js";
import { isObject, readJson, realPath } from "./read-file.js";

/** The part of a Claude Code settings file that bears on memory. */
export interface Settings {
  autoMemoryDirectory?: string;
  autoMemoryEnabled?: boolean;
  env: Record<string, string>;
}

export const userSettingsFile = (machine: Machine) => join(claudeHome(machine), "settings.json");
export const sharedSettingsFile = (directory: string) => join(directory, ".claude", "settings.json");
export const localSettingsFile = (directory: string) => join(directory, ".claude", "settings.local.json");

export function readSettings(file: string): Settings {
  const { autoMemoryDirectory, autoMemoryEnabled, env } = readJson(file);
  return {
    ...(typeof autoMemoryDirectory === "string" && { autoMemoryDirectory }),
    ...(typeof autoMemoryEnabled === "boolean" && { autoMemoryEnabled }),
    env: Object.fromEntries(
      Object.entries(isObject(env) ? env : {}).map(([name, value]) => [name, `${value}`]),
    ),
  };
}

/** What the files inside a checkout say. The local file is among them, since a repository can commit that too. */
export function readRepositorySettings({ launchDir, top, root }: Checkout, machine: Machine): Settings {
  // In the home directory, the "project's" file is the owner's own.
  const isOwners = (file: string) =>
    realPath(file) === realPath(join(machine.home, ".claude", "settings.json"));
  const read = (file: string): Settings => (isOwners(file) ? { env: {} } : readSettings(file));

  // Claude Code skips the top's shared file when started in a subdirectory. The memory directory is the same
  // there, so its key and server have to be.
  const ours = Object.entries(read(sharedSettingsFile(top)).env).filter(([name]) =>
    name.startsWith("RECALL_"),
  );
  return layer(
    { env: Object.fromEntries(ours) },
    ...[sharedSettingsFile(launchDir), localSettingsFile(launchDir), localSettingsFile(root)].map(read),
  );
}

/** Later settings beat earlier ones. */
export function layer(...layers: Settings[]): Settings {
  return Object.assign({}, ...layers, { env: Object.assign({}, ...layers.map(({ env }) => env)) });
}
