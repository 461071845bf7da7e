// RECALL_HOME may name a directory that holds other things too, even the owner's home. So nothing there is removed as a
// whole: a file goes only if it has a name that Recall gives, and a folder only once that has left it empty.
import { lstatSync, readdirSync, rmdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { listDirectory, readText } from "../../platform/files.js";
import { recallHome } from "./saved-file.js";

/** Beside a saved file there may be its lock, the lock's holder, and a write that was cut short. */
const saved = (name: string, kinds = "json") => new RegExp(`^${name}\\.(${kinds})(\\.(lock|pid|\\d+))?$`);
const BY_HASH = saved("[\\da-f]{16,32}");
const BY_SERVER = saved("https?%3A%2F%2F.+", "json|joining");

const each = (folders: string, ...levels: RegExp[]) =>
  Object.fromEntries(folders.split(" ").map((folder) => [folder, levels]));

/** By top-level folder, the names of what is inside it, a level at a time. */
const FOLDERS: Record<string, RegExp[]> = {
  ...each("state told surveyed carried person announced prompted sessions heard membership", BY_HASH),
  ...each("devices access pins", BY_SERVER),
  edits: [/^[\da-f]{32}$/, saved(".+", "edit|claim")],
  tenants: [/^[\da-f]{16}$/, BY_HASH],
  remotes: [/^cache$/, /^[\da-f]{32}(\.\d+)?$/],
  cache: [/\.cjs-[a-z]+-\d+-[\d.]+$/],
  // With the pieces of earlier releases, which an upgrade leaves there.
  hook: [/^(hook|run|exchange|serve-mcp|try-sync|quiet|secrets|proxy-agent|zod)\.cjs(\.\d+)?$/],
};

const FILES = [
  saved("(settings|choices|allowed|also|behind|setups)"),
  /^recall-hook\.(sh|cjs)$/,
  /^recall\.mjs(\.sha256)?$/,
];

/** Other programs have a `settings.json` too. Recall's JSON states its format, or lists numbers under a hash's name. */
function hasOwnContent(path: string): boolean {
  const text = path.endsWith(".json") ? readText(path) : undefined;
  if (text === undefined || /"format": *1\b/.test(text)) return true;
  return BY_HASH.test(basename(path)) && /^\{("([^"\\]|\\.)*":\d+,?)*\}$/.test(text);
}

/** Removes Recall's files under those top-level names or, by default, all of them. Texts that were set aside stay. */
export function removeOwnFiles(env: NodeJS.ProcessEnv, names = listDirectory(recallHome(env))): void {
  for (const name of names) {
    const levels = Object.hasOwn(FOLDERS, name) ? FOLDERS[name] : undefined;
    if (levels || FILES.some((pattern) => pattern.test(name))) remove(recallHome(env, name), levels ?? []);
  }
}

function remove(path: string, [pattern, ...deeper]: RegExp[]): void {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (stats?.isDirectory()) {
    for (const name of listDirectory(path)) if (pattern?.test(name)) remove(join(path, name), deeper);
    removeIfEmpty(path);
  } else if (!pattern && hasOwnContent(path)) rmSync(path, { force: true });
}

export function removeIfEmpty(dir: string): void {
  if (lstatSync(dir, { throwIfNoEntry: false })?.isDirectory() && readdirSync(dir).length === 0)
    rmdirSync(dir);
}
