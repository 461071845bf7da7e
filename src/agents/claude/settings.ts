import { join } from "node:path";
import { readText, realPath } from "../../platform/files.js";
import type { Checkout } from "./checkout.js";
import { claudeHome, type Machine } from "./machine.js";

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

export type JsonObject = Record<string, unknown>;

/** The object in a JSON file. A missing or blank file holds an empty one. */
export function readJson(path: string): JsonObject {
  const text = readText(path)?.trim() || "{}";
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (cause) {
    // The parser's own message can quote the file, which may hold a secret.
    const position = /position (\d+)/.exec(String(cause))?.[1];
    const where = position ? ` near line ${text.slice(0, Number(position)).split("\n").length}` : "";
    throw new Error(`${path} is not valid JSON${where}; mend it (look for a stray comma or a comment)`);
  }
  if (!isObject(value)) throw new Error(`${path} must hold a JSON object; mend it`);
  return value;
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
