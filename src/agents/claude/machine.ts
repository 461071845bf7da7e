import { homedir, hostname } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { expandHome } from "../../platform/files.js";

export type Env = Record<string, string | undefined>;

/** What the search for a project reads from the process, so that tests can stand in for it. */
export interface Machine {
  env: Env;
  home: string;
  name: string;
  platform: NodeJS.Platform;
  /** The settings that an organisation imposes on Claude Code. */
  policyFile: string;
  session?: SessionSettings;
}

/** What only the hooks of one session know of its settings. */
export interface SessionSettings {
  /** Its `autoMemoryDirectory`, if the owner gave that to it alone. */
  dir?: string;
  /** Its `--settings`, if that is a file of the repository's, and so no more to be trusted than its others. */
  file?: string;
  /** Its `--setting-sources`. */
  sources?: string[];
}

const POLICY_DIRS: Partial<Record<NodeJS.Platform, string>> = {
  darwin: "/Library/Application Support/ClaudeCode",
  win32: "C:\\Program Files\\ClaudeCode",
};

export function thisMachine(): Machine {
  const { env, platform } = process;
  const policyFile = join(POLICY_DIRS[platform] ?? "/etc/claude-code", "managed-settings.json");
  return { env, home: homedir(), name: hostname(), platform, policyFile };
}

export function claudeHome({ env, home }: Machine): string {
  return resolve(env.CLAUDE_CONFIG_DIR || join(home, ".claude"));
}

/** A cloud session's disk goes with it, so what is not sent by its end is lost. */
export function isCloud(env: Env): boolean {
  return isOn(env.CLAUDE_CODE_REMOTE);
}

/** Reads a switch as Claude Code does. */
export function isOn(value = ""): boolean {
  return /^(1|true|yes|on)$/i.test(value);
}

const MAX_SLUG_LENGTH = 200;

/** Claude Code's name for a project's folder. Different roots can get the same one. */
export function slugOf(root: string): string {
  // No "u" flag: a character outside the BMP counts twice.
  const slug = root.replace(/[^A-Za-z0-9]/g, "-");
  if (slug.length <= MAX_SLUG_LENGTH) return slug;
  let hash = 0;
  for (let i = 0; i < root.length; i++) hash = (Math.imul(hash, 31) + root.charCodeAt(i)) | 0;
  return `${slug.slice(0, MAX_SLUG_LENGTH)}-${Math.abs(hash).toString(36)}`;
}

/** What Claude Code takes as a project's folder name. It refuses those of Windows's devices everywhere. */
const FOLDER_NAME = /^(?!(con|prn|aux|nul|com\d|lpt\d)$)[\w-]{1,64}$/i;

/** Where Claude Code keeps the memory of `root`, given the `autoMemoryDirectory` that is in force. */
export function memoryDir(root: string, setting: string | undefined, machine: Machine): string {
  const { env } = machine;
  const chosen = [env.CLAUDE_COWORK_MEMORY_PATH_OVERRIDE ?? "", expandHome(setting ?? "", machine.home)].find(
    isAbsolute,
  );
  if (chosen) return resolve(chosen);

  if (env.CLAUDE_CODE_REMOTE_MEMORY_DIR) {
    return resolve(env.CLAUDE_CODE_REMOTE_MEMORY_DIR, "projects", slugOf(root), "memory");
  }
  const named = (env.CLAUDE_CONFIG_DIR && env.CLAUDE_CODE_PROJECT_DIR_NAME) || "";
  const name = FOLDER_NAME.test(named) ? named : slugOf(root);
  return join(claudeHome(machine), "projects", name, "memory");
}

/** Whether Claude Code uses memory at all, given the `autoMemoryEnabled` that is in force. */
export function isMemoryOn(setting: boolean | undefined, env: Env): boolean {
  const disable = env.CLAUDE_CODE_DISABLE_AUTO_MEMORY;
  if (isOn(disable)) return false;
  if (/^(0|false|no|off)$/i.test(disable ?? "")) return true;
  if (isCloud(env) && !env.CLAUDE_CODE_REMOTE_MEMORY_DIR) return false;
  return setting ?? true;
}

/** One spelling for each path. On Windows, the case of the drive letter depends on what launched Claude Code. */
export function foldPath(path: string, { platform }: Machine): string {
  return platform === "win32" ? path.toLowerCase() : path;
}
