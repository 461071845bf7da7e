import { isAbsolute, join, resolve } from "node:path";
import { claudeHome, type Env, expandHome, isCloud, isOn, type Machine } from "./machine.js";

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

/** Where Claude Code keeps the memory of `root`, given the `autoMemoryDirectory` that is in force. */
export function memoryDir(root: string, setting: string | undefined, machine: Machine): string {
  const chosen = expandHome(setting ?? "", machine.home);
  if (isAbsolute(chosen)) return resolve(chosen);

  const { env } = machine;
  if (env.CLAUDE_CODE_REMOTE_MEMORY_DIR) {
    return resolve(env.CLAUDE_CODE_REMOTE_MEMORY_DIR, "projects", slugOf(root), "memory");
  }
  const name = (env.CLAUDE_CONFIG_DIR && env.CLAUDE_CODE_PROJECT_DIR_NAME) || slugOf(root);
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
