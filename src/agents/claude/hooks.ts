// Recall's entries in Claude Code's settings. What they run is in hook-program.ts.
import { isDeepStrictEqual } from "node:util";
import { editJson } from "./edit-json.js";
import { WINDOWS_LAUNCHER, windowsLauncher } from "./hook-program.js";
import { type Machine, thisMachine } from "./machine.js";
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

/** How Claude Code starts a hook: `command` in a shell or, if there are `args`, as a program. */
export interface Start {
  command: string;
  args?: string[];
}

/**
 * Memory may be in any directory, so only the hook itself can tell a note from other Markdown. A rule does not see
 * where a command's output is redirected, so every command starts the hook, which ends at once unless it names a note.
 */
const TOOL_RULES = ["Write(//**/*.md)", "Edit(//**/*.md)", "Bash"];

function hooksFor(start: Start): Record<string, JsonObject> {
  const run = (options = {}) => ({ type: "command", ...start, timeout: TIMEOUT, ...options });
  const onTool = (options = {}) => ({
    matcher: "Write|Edit|Bash",
    hooks: TOOL_RULES.map((rule) => run({ if: rule, ...options })),
  });
  return {
    // Not async, or the first request would go out before the pull.
    SessionStart: { hooks: [run()] },
    // Not async, or its news of other machines' notes would reach the model a turn late.
    UserPromptSubmit: { hooks: [run()] },
    // Not async: it says whose the coming edit is, before any other hook can see that edit. It makes no request.
    PreToolUse: onTool(),
    PostToolUse: onTool({ async: true }),
    // Sees every writer, in the directory that SessionStart asks Claude Code to watch.
    FileChanged: { hooks: [run({ async: true })] },
    CwdChanged: { hooks: [run()] },
    // Not async: `claude -p` kills the hooks that are still running when it ends.
    Stop: { hooks: [run({ timeout: LAST_PUSH_TIMEOUT })] },
    SessionEnd: { hooks: [run({ timeout: LAST_PUSH_TIMEOUT })] },
  };
}

const IN_SHELL: Start = { command: HOOK_COMMAND };

/**
 * Windows may have no POSIX shell. Node is named in full there, or a `node.exe` in the checkout would be found first.
 * A repository's hooks are for cloud sessions, which run Linux whatever wrote them.
 */
function startFor(scope: Scope, { env, platform }: Machine): Start {
  return platform === "win32" && scope === "user"
    ? { command: process.execPath, args: [windowsLauncher(env)] }
    : IN_SHELL;
}

/** Cloud sessions have no memory unless this is "0". */
const MEMORY_SWITCH = "CLAUDE_CODE_DISABLE_AUTO_MEMORY";

export type Scope = "user" | "repository";

/** Puts our hooks in a settings file, once each, and returns whether it changed. */
export function installHooks(file: string, scope: Scope, machine = thisMachine()): boolean {
  const wanted = hooksFor(startFor(scope, machine));
  return editJson(file, (settings) => {
    const hooks = hooksIn(settings, file);
    if (missingFrom(hooks, wanted).length > 0 || ourHandlers(hooks).length !== ourHandlers(wanted).length) {
      const merged = withoutOurs(hooks);
      for (const [event, group] of Object.entries(wanted)) merged[event] = [...(merged[event] ?? []), group];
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

/** How the hooks in a settings file start, and the events whose hook is not there as `installHooks` writes it. */
export function readHooks(file: string): { start: Start; missing: string[] } {
  const hooks = hooksIn(readJson(file), file);
  const { command, args } = ourHandlers(hooks)[0] ?? {};
  const start = Array.isArray(args) ? { command: `${command}`, args: args.map(String) } : IN_SHELL;
  return { start, missing: missingFrom(hooks, hooksFor(start)) };
}

/** Whether settings have any hook of ours, from whichever release. */
export function hasAnyHook({ hooks }: JsonObject): boolean {
  return isObject(hooks) && ourHandlers(hooks).length > 0;
}

type Hooks = Record<string, unknown[]>;

const handlersOf = (group: unknown): unknown[] =>
  isObject(group) && Array.isArray(group.hooks) ? group.hooks : [];
const isOurs = (handler: unknown): handler is JsonObject =>
  isObject(handler) &&
  (`${handler.command}`.includes("/recall-hook.sh") || `${handler.args}`.endsWith(WINDOWS_LAUNCHER));
const ourHandlers = (hooks: JsonObject) => Object.values(hooks).flat().flatMap(handlersOf).filter(isOurs);

const missingFrom = (hooks: Hooks, wanted: JsonObject) =>
  Object.keys(wanted).filter(
    (event) => !hooks[event]?.some((found) => isDeepStrictEqual(found, wanted[event])),
  );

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
