// The copy of Recall that hooks run, and the launchers that start it. It is in Recall's home, and so outlives the
// install that it came from, which a version manager removes along with its Node.
import { spawnSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { devNull } from "node:os";
import writeFileAtomic from "write-file-atomic";
import { removeOwnFiles } from "../../client/home/own-files.js";
import { recallHome } from "../../client/home/saved-file.js";
import { SECOND_MS } from "../../platform/clock.js";
import { readText } from "../../platform/files.js";
import { whenFree } from "../../platform/open-files.js";
import { posixWord } from "../../platform/text.js";
import type { Env, Machine } from "./machine.js";

const SHELL_LAUNCHER = "recall-hook.sh";
export const WINDOWS_LAUNCHER = "recall-hook.cjs";
export const windowsLauncher = (env: Env) => recallHome(env, WINDOWS_LAUNCHER);

const TRIAL_MS = 10 * SECOND_MS;

const programFiles = async () => Object.entries((await import("./hook-files.js")).HOOK_FILES);

export async function installHookProgram(env: Env): Promise<void> {
  function write(text: string, ...names: string[]): void {
    const path = recallHome(env, ...names);
    if (readText(path) !== text) whenFree(() => writeFileAtomic.sync(path, text));
  }
  mkdirSync(recallHome(env, "hook"), { recursive: true, mode: 0o700 });
  // Nothing is removed first, since a session's hook may start at any moment.
  for (const [name, code] of await programFiles()) write(code, "hook", name);
  write(shellScript(process.execPath, recallHome(env, "hook", "hook.cjs")), SHELL_LAUNCHER);
  if (process.platform === "win32") write(WINDOWS_SCRIPT, WINDOWS_LAUNCHER);
}

/** For a command that is about to save what the hooks of an earlier release could not read. */
export async function refreshHookProgram(env: Env): Promise<void> {
  if (hasHookProgram(env) && !(await isHookProgramCurrent(env))) await installHookProgram(env);
}

export function removeHookProgram(env: Env): void {
  removeOwnFiles(env, [SHELL_LAUNCHER, WINDOWS_LAUNCHER, "hook", "cache"]);
}

/** Whether hooks run here, whichever settings name them and whichever release installed them. */
export function hasHookProgram(env: Env): boolean {
  return readText(recallHome(env, SHELL_LAUNCHER)) !== undefined;
}

/** False if the hook is missing, or came from another build of Recall. `recall init` mends both. */
export async function isHookProgramCurrent(env: Env): Promise<boolean> {
  return (
    hasHookProgram(env) &&
    (await programFiles()).every(([name, code]) => readText(recallHome(env, "hook", name)) === code)
  );
}

const COULD_NOT_RUN =
  "Recall: the hook needs Node 20.19 or later and could not run, so notes are not syncing; run 'recall init' again";
const WARNING = JSON.stringify({ systemMessage: COULD_NOT_RUN });
/** These come many times in a turn. A launcher that fails says so at the other events. */
const FREQUENT_EVENTS = ["UserPromptSubmit", "PreToolUse", "PostToolUse", "FileChanged"];
const CANNOT_START = "cannot start";

/** On Windows this runs only in Git Bash, for a repository's hooks, which must not repeat the work of the user's own. */
const YIELD_TO_USERS_HOOKS = `grep -qs ${WINDOWS_LAUNCHER} "\${CLAUDE_CONFIG_DIR:-$HOME/.claude}/settings.json" && exit 0\n`;

function shellScript(node: string, program: string): string {
  return `# Written by 'recall init'. The agents' hooks run this, and for them it always succeeds.
[ "$RECALL_IN_WORKER" = 1 ] && exit 0
${process.platform === "win32" ? YIELD_TO_USERS_HOOKS : ""}
# The Node that installed Recall comes first, since a project may have put an older one on the PATH.
for node in ${posixWord(node)} node; do
  "$node" ${posixWord(program)} "$@" && exit 0
  status=$?
  # A Node that is gone, or has lost its libraries, has left standard input unread for the next.
  if "$node" -e 'process.getBuiltinModule("fs")' </dev/null >/dev/null 2>&1; then
    # 137: the hook has answered, and then cut short a name lookup by killing itself.
    [ $status = 137 ] && exit 0
    break
  fi
  printf '%s ${CANNOT_START}\\n' "$node" >&2
done

[ "$1" = mcp ] && exit $status
read -r event
case $event in ${FREQUENT_EVENTS.map((event) => `*'"${event}"'*`).join("|")}) exit 0 ;; esac
echo ${posixWord(WARNING)}
`;
}

const WINDOWS_SCRIPT = `// Written by 'recall init'. Claude Code's hooks run this, and it always succeeds.
try {
  process.getBuiltinModule("fs");
  require("./hook/hook.cjs");
} catch {
  const event = require("fs").readFileSync(0, "utf8");
  if (!/"(${FREQUENT_EVENTS.join("|")})"/.test(event)) console.log(${JSON.stringify(WARNING)});
}
`;

/** Starts a hook as Claude Code would, but with no event. One that works says so, and changes nothing. */
export function tryLauncher(
  start: { command: string; args?: string[] },
  { env, platform }: Machine,
): { fault?: string; warning?: string } {
  if (!start.args && platform === "win32")
    return { fault: "they need Git Bash; for hooks that need no shell, run 'recall init'" };
  const [command, args] = start.args
    ? [start.command, start.args]
    : ["/bin/sh", [recallHome(env, SHELL_LAUNCHER)]];
  const { error, status, stdout, stderr } = spawnSync(command, args, {
    // With a home, it would cache the little code that this run compiles, and every later hook would be slower.
    env: { ...env, RECALL_HOME: devNull, RECALL_IN_WORKER: undefined },
    input: "",
    encoding: "utf8",
    timeout: TRIAL_MS,
    windowsHide: true,
  });
  const stuck = stderr?.split("\n").find((line) => line.endsWith(CANNOT_START));
  const remedy = "run 'recall init' with a Node that works, 20.19 or later";
  if (status !== 0 || !stdout.includes("Recall: ") || stdout.includes(COULD_NOT_RUN))
    return {
      fault: `they could not be run (${error?.message ?? stuck ?? `${command} gave no answer`}); ${remedy}`,
    };
  return stuck ? { warning: `${stuck}, so they depend on the Node that is on the PATH; ${remedy}` } : {};
}
