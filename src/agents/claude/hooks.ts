import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import writeFileAtomic from "write-file-atomic";
import { recallHome } from "../../client/home/saved-file.js";
import { readText } from "../../platform/files.js";
import { shellWord } from "../../platform/text.js";
import { editJson } from "./edit-json.js";
import type { Env } from "./machine.js";
import { isObject, type JsonObject, readJson } from "./settings.js";

/**
 * The same on every machine, so that settings can be shared, and so that Claude Code runs it once when both the
 * user's and the repository's settings have it. Where Recall is not installed it does nothing.
 */
export const HOOK_COMMAND = [
  // biome-ignore lint/suspicious/noTemplateCurlyInString: the shell expands it
  'f="${RECALL_HOME:-$HOME/.recall}/recall-hook.sh"',
  'if [ -f "$f" ]; then . "$f"',
  'elif [ -n "$RECALL_URL" ] && command -v recall >/dev/null; then recall hook || true',
  "fi",
].join("; ");

/** In seconds. Only a backstop: the hook keeps shorter deadlines of its own. */
const TIMEOUT = 10;
const LAST_PUSH_TIMEOUT = 30;

const run = (options: object) => ({ type: "command", command: HOOK_COMMAND, ...options });
const afterTool = (tool: string) =>
  run({ if: `${tool}(//**/projects/*/memory/**/*.md)`, async: true, timeout: TIMEOUT });

const HOOKS: Record<string, JsonObject> = {
  // Not async, or the first request would go out before the pull.
  SessionStart: { hooks: [run({ timeout: TIMEOUT })] },
  // Not async, or its news of other machines' notes would reach the model a turn late.
  UserPromptSubmit: { hooks: [run({ timeout: TIMEOUT })] },
  PostToolUse: { matcher: "Write|Edit", hooks: [afterTool("Write"), afterTool("Edit")] },
  // Sees every writer, in the directory that SessionStart asks Claude Code to watch.
  FileChanged: { hooks: [run({ async: true, timeout: TIMEOUT })] },
  CwdChanged: { hooks: [run({ timeout: TIMEOUT })] },
  // Not async: `claude -p` kills the hooks that are still running when it ends.
  Stop: { hooks: [run({ timeout: LAST_PUSH_TIMEOUT })] },
  SessionEnd: { hooks: [run({ timeout: LAST_PUSH_TIMEOUT })] },
};

/** Cloud sessions have no memory unless this is "0". */
const MEMORY_SWITCH = "CLAUDE_CODE_DISABLE_AUTO_MEMORY";

export type Scope = "user" | "repository";

/** Puts our hooks in a settings file, once each, and returns whether it changed. */
export function installHooks(file: string, scope: Scope): boolean {
  return editJson(file, (settings) => {
    const hooks = hooksIn(settings, file);
    if (!hasOurs(hooks)) {
      const merged = withoutOurs(hooks);
      for (const [event, group] of Object.entries(HOOKS)) merged[event] = [...(merged[event] ?? []), group];
      settings.hooks = merged;
    }
    if (scope === "repository") settings.env = { ...objectIn(settings, "env", file), [MEMORY_SWITCH]: "0" };
    return settings;
  });
}

/** Takes out what `installHooks` put in, and returns whether the file changed. */
export function removeHooks(file: string, scope: Scope): boolean {
  return editJson(file, (settings) => {
    const hooks = hooksIn(settings, file);
    if (ourHandlers(hooks).length === 0) return settings;
    setUnlessEmpty(settings, "hooks", withoutOurs(hooks));
    const { [MEMORY_SWITCH]: memorySwitch, ...env } = objectIn(settings, "env", file);
    if (scope === "repository" && memorySwitch === "0") setUnlessEmpty(settings, "env", env);
    return settings;
  });
}

/** Whether a settings file has hooks of ours, from whichever release. It throws if the file could not be edited. */
export function hasHooks(file: string): boolean {
  return ourHandlers(hooksIn(readJson(file), file)).length > 0;
}

/** The events whose hook is not in a settings file, or not as `installHooks` writes it. */
export function missingHooks(file: string): string[] {
  return missingFrom(hooksIn(readJson(file), file));
}

/** Whether settings have any hook of ours, from whichever release. */
export function hasAnyHook({ hooks }: JsonObject): boolean {
  return isObject(hooks) && ourHandlers(hooks).length > 0;
}

type Hooks = Record<string, unknown[]>;

const handlersOf = (group: unknown): unknown[] =>
  isObject(group) && Array.isArray(group.hooks) ? group.hooks : [];
const isOurs = (handler: unknown) => isObject(handler) && `${handler.command}`.includes("/recall-hook.sh");
const ourHandlers = (hooks: JsonObject) => Object.values(hooks).flat().flatMap(handlersOf).filter(isOurs);

const missingFrom = (hooks: Hooks) =>
  Object.keys(HOOKS).filter(
    (event) => !hooks[event]?.some((found) => isDeepStrictEqual(found, HOOKS[event])),
  );

const hasOurs = (hooks: Hooks) =>
  missingFrom(hooks).length === 0 && ourHandlers(hooks).length === ourHandlers(HOOKS).length;

/** Also drops each group and event that held nothing else. */
function withoutOurs(hooks: Hooks): Hooks {
  const strip = (group: unknown) => {
    if (!isObject(group) || !handlersOf(group).some(isOurs)) return [group];
    const theirs = handlersOf(group).filter((handler) => !isOurs(handler));
    return theirs.length > 0 ? [{ ...group, hooks: theirs }] : [];
  };
  return Object.fromEntries(
    Object.entries(hooks).flatMap(([event, groups]) => {
      const kept = groups.flatMap(strip);
      return kept.length > 0 || groups.length === 0 ? [[event, kept]] : [];
    }),
  );
}

function hooksIn(settings: JsonObject, file: string): Hooks {
  const hooks = objectIn(settings, "hooks", file);
  const odd = Object.keys(hooks).find((event) => !Array.isArray(hooks[event]));
  if (odd) throw new Error(`hooks.${odd} in ${file} must be a list; mend it`);
  return hooks as Hooks;
}

function objectIn(settings: JsonObject, name: string, file: string): JsonObject {
  const value = settings[name] ?? {};
  if (!isObject(value)) throw new Error(`"${name}" in ${file} must be an object; mend it`);
  return value;
}

function setUnlessEmpty(settings: JsonObject, name: string, value: object): void {
  if (Object.keys(value).length > 0) settings[name] = value;
  else delete settings[name];
}

const programFiles = async () => Object.entries((await import("./hook-files.js")).HOOK_FILES);

const LAUNCHER = "recall-hook.sh";

/**
 * Copies the hook into Recall's home. It then outlives the install that it came from, which a version manager
 * removes along with its Node.
 */
export async function installHookProgram(env: Env): Promise<void> {
  const home = recallHome(env);
  if (!(await isHookProgramCurrent(env))) {
    removeHookProgram(env);
    mkdirSync(join(home, "hook"), { recursive: true, mode: 0o700 });
    for (const [name, code] of await programFiles()) writeFileAtomic.sync(join(home, "hook", name), code);
  }
  writeFileAtomic.sync(join(home, LAUNCHER), launcher(process.execPath, join(home, "hook", "hook.cjs")));
}

/** For a command that is about to save what the hooks of an earlier release could not read. */
export async function refreshHookProgram(env: Env): Promise<void> {
  if (hasHookProgram(env) && !(await isHookProgramCurrent(env))) await installHookProgram(env);
}

export function removeHookProgram(env: Env): void {
  for (const name of [LAUNCHER, "hook", "cache"])
    rmSync(recallHome(env, name), { recursive: true, force: true });
}

/** Whether hooks run here, whichever settings name them and whichever release installed them. */
export function hasHookProgram(env: Env): boolean {
  return readText(recallHome(env, LAUNCHER)) !== undefined;
}

/** False if the hook is missing, or came from another build of Recall. `recall init` mends both. */
export async function isHookProgramCurrent(env: Env): Promise<boolean> {
  const home = recallHome(env);
  return (
    hasHookProgram(env) &&
    (await programFiles()).every(([name, code]) => readText(join(home, "hook", name)) === code)
  );
}

function launcher(node: string, program: string): string {
  const warn = (problem: string) =>
    `echo ${shellWord(JSON.stringify({ systemMessage: `Recall: ${problem}` }))}`;
  return `# Written by 'recall init'. Claude Code's hooks run this, and it always succeeds.
[ "$RECALL_IN_WORKER" = 1 ] && exit 0
# The Node that installed Recall comes first, since a project may have put an older one on the PATH.
node=${shellWord(node)}
[ -x "$node" ] || node=node
"$node" ${shellWord(program)}
# 137: the hook has answered, and then cut short a name lookup by killing itself.
[ $? = 0 -o $? = 137 ] ||
  ${warn("the hook needs Node 20.19 or later and could not run, so notes are not syncing; run 'recall init' again")}
`;
}
