import { homedir, hostname } from "node:os";
import { join, resolve } from "node:path";

export type Env = Record<string, string | undefined>;

/** What the search for a project reads from the process, so that tests can stand in for it. */
export interface Machine {
  env: Env;
  home: string;
  name: string;
  platform: NodeJS.Platform;
  /** The settings that an organisation imposes on Claude Code. */
  policyFile: string;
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

export function expandHome(path: string, home: string): string {
  return /^~([/\\]|$)/.test(path) ? join(home, path.slice(1)) : path;
}

/** A cloud session's disk goes with it, so what is not sent by its end is lost. */
export function isCloud(env: Env): boolean {
  return isOn(env.CLAUDE_CODE_REMOTE);
}

/** Reads a switch as Claude Code does. */
export function isOn(value = ""): boolean {
  return /^(1|true|yes|on)$/i.test(value);
}
