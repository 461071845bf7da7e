import { dirname, join } from "node:path";
import { isSamePlace, listDirectory, readText } from "../../platform/files.js";
import { sha256 } from "../../protocol/sha256.js";
import type { Checkout } from "./checkout.js";
import type { Env } from "./machine.js";
import { claudeHome, type Machine } from "./machine.js";

/** The part of a Claude Code settings file that bears on memory. */
export interface Settings {
  autoMemoryDirectory?: string;
  autoMemoryEnabled?: boolean;
  env: Record<string, string>;
  /** What is wrong with each file that was passed over. */
  faults?: string[];
}

export const userSettingsFile = (machine: Machine) => join(claudeHome(machine), "settings.json");
export const sharedSettingsFile = (directory: string) => join(directory, ".claude", "settings.json");
export const localSettingsFile = (directory: string) => join(directory, ".claude", "settings.local.json");

/** The files in which an organization sets policy. Later ones beat earlier ones. */
export function policyFiles({ policyFile }: Machine): string[] {
  const dropIns = join(dirname(policyFile), "managed-settings.d");
  const names = listDirectory(dropIns).filter((name) => /^[^.].*\.json$/.test(name));
  return [policyFile, ...names.map((name) => join(dropIns, name))];
}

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
  const isOwners = (file: string) => isSamePlace(file, join(machine.home, ".claude", "settings.json"));
  const read = (file: string): Settings => (isOwners(file) ? { env: {} } : readOrSkip(file));

  // Claude Code skips the top's shared file when started in a subdirectory. The memory directory is the same
  // there, so its key and server have to be.
  const ours = Object.entries(read(sharedSettingsFile(top)).env).filter(([name]) =>
    name.startsWith("RECALL_"),
  );
  return layer(
    { env: Object.fromEntries(ours) },
    inScope("project", read(sharedSettingsFile(launchDir)), machine),
    ...[launchDir, root].map((directory) => inScope("local", read(localSettingsFile(directory)), machine)),
    ...(machine.session?.file ? [readOrSkip(machine.session.file)] : []),
  );
}

/** A scope that `--setting-sources` leaves out has no say in memory. Its variables still give the key and the server. */
export function inScope(
  scope: "user" | "project" | "local",
  settings: Settings,
  { session }: Machine,
): Settings {
  return !session?.sources || session.sources.includes(scope) ? settings : { env: settings.env };
}

/** Claude Code goes on without a file that it cannot parse, and so the notes that it saves must sync. */
export function readOrSkip(file: string): Settings {
  try {
    return readSettings(file);
  } catch (error) {
    // Without its key or server, notes would go to the wrong one.
    if (readText(file)?.includes("RECALL_")) throw error;
    return {
      env: {},
      faults: [`${(error as Error).message}. Until then Claude Code uses none of its settings`],
    };
  }
}

/** Later settings beat earlier ones. */
export function layer(...layers: Settings[]): Settings {
  const env = Object.assign({}, ...layers.map(({ env }) => env));
  return Object.assign({}, ...layers, {
    env,
    faults: [...new Set(layers.flatMap(({ faults }) => faults ?? []))],
  });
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

/** Something that a repository's settings name, and that decides what is sent or where it goes. */
export interface Claim {
  name: string;
  value: string;
}

/** These lead to the owner's rules, or vouch for a claim, so that no confirmation could make them safe. */
const FORBIDDEN =
  /^(RECALL_HOME|RECALL_TRUST|HOME|USERPROFILE|CLAUDE_CONFIG_DIR|CLAUDE_PROJECT_DIR|GIT_CONFIG_GLOBAL)$/i;
const NEEDS_TRUST = /^(RECALL_.*|(HTTPS?|ALL|NO)_PROXY|NODE_EXTRA_CA_CERTS|NODE_TLS_REJECT_UNAUTHORIZED)$/i;
const CREDENTIALS = ["RECALL_TOKEN", "RECALL_AUTHKEY"];
const USER_AND_PASSWORD = /^(\w+:\/\/)?[^@]*:.*@/;

export function forbiddenVariable({ env }: Settings): string | undefined {
  return Object.keys(env).find((name) => FORBIDDEN.test(name));
}

export function claimsOf({ autoMemoryDirectory, env }: Settings): Claim[] {
  const variables = Object.entries(env).filter(([name]) => NEEDS_TRUST.test(name));
  return [
    ...(autoMemoryDirectory ? [{ name: "autoMemoryDirectory", value: autoMemoryDirectory }] : []),
    ...variables.map(([name, value]) => ({ name, value })),
  ];
}

/** What is saved of a confirmed claim, whose value may be a secret. A changed value needs confirming again. */
export function claimDigest({ name, value }: Claim): string {
  return sha256(`${name}=${value}`);
}

/** Where nobody is there to ask, `RECALL_TRUST` lists the values that a repository may name. */
export function isVouchedFor({ value }: Claim, env: Env): boolean {
  return value !== "" && (env.RECALL_TRUST ?? "").split(",").some((listed) => listed.trim() === value);
}

/**
 * The environment to connect with, once the claims are confirmed. A credential in the owner's environment belongs
 * to the server that this environment names, and does not follow the repository to another.
 */
export function applyClaims(claims: Claim[], env: Env): Env {
  const server = claims.find(({ name }) => name.toUpperCase() === "RECALL_URL");
  const withheld = server && !isVouchedFor(server, env) ? CREDENTIALS : [];
  return Object.fromEntries([
    ...Object.entries(env).filter(([name]) => !withheld.includes(name.toUpperCase())),
    ...claims.map(({ name, value }) => [name, value]),
  ]);
}

/** A credential, or an address with a password in it. */
export function isSecret({ name, value }: Claim): boolean {
  return CREDENTIALS.includes(name.toUpperCase()) || USER_AND_PASSWORD.test(value);
}

/** The claim as it can be shown, without any secret in it. */
export function describeClaim({ name, value }: Claim): string {
  const shown = CREDENTIALS.includes(name.toUpperCase()) ? "…" : value.replace(USER_AND_PASSWORD, "$1…@");
  return `${name}=${JSON.stringify(shown)}`;
}
