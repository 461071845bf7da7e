// The copy of Recall that hooks run, and the launchers that start it. It is in Recall's home, and so outlives the
// install that it came from, which a version manager removes along with its Node.
import { spawnSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { devNull } from "node:os";
import writeFileAtomic from "write-file-atomic";
import { removeOwnFiles } from "../../client/home/own-files.js";
import { recallHome } from "../../client/home/saved-file.js";
import { SECOND_MS } from "../../platform/clock.js";
import { listDirectory, readText } from "../../platform/files.js";
import { whenFree } from "../../platform/open-files.js";
import { posixWord } from "../../platform/text.js";
import { isEarlier, VERSION } from "../../protocol/version.js";
import type { Env, Machine } from "./machine.js";

const SHELL_LAUNCHER = "recall-hook.sh";
export const WINDOWS_LAUNCHER = "recall-hook.cjs";
export const windowsLauncher = (env: Env) => recallHome(env, WINDOWS_LAUNCHER);

const TRIAL_MS = 10 * SECOND_MS;

const programFiles = async () => Object.entries((await import("./hook-files.js")).HOOK_FILES);

/** Returns whether anything changed. It replaces a later release too, so see `refuseOlderHooks` first. */
export async function installHookProgram(env: Env): Promise<boolean> {
  mkdirSync(recallHome(env, "hook"), { recursive: true, mode: 0o700 });
  const files = (await programFiles()).map(([name, code]): File => [recallHome(env, "hook", name), code]);
  const script = shellScript(process.execPath, recallHome(env, "hook", "hook.cjs"));
  files.push([recallHome(env, SHELL_LAUNCHER), script]);
  if (process.platform === "win32") files.push([windowsLauncher(env), WINDOWS_SCRIPT]);
  return writeChanged(files);
}

type File = [path: string, text: string | undefined];

/** Nothing is removed first, since a session's hook may start at any moment. */
function writeChanged(files: File[]): boolean {
  const changed = files.filter(([path, text]) => text !== undefined && readText(path) !== text);
  for (const [path, text = ""] of changed) whenFree(() => writeFileAtomic.sync(path, text));
  return changed.length > 0;
}

/** Returns the function that puts the program back as it is at this moment. */
export function keepHookProgram(env: Env): () => void {
  const pieces = listDirectory(recallHome(env, "hook")).map((name) => recallHome(env, "hook", name));
  const paths = [...pieces, recallHome(env, SHELL_LAUNCHER), windowsLauncher(env)];
  const files = paths.map((path): File => [path, readText(path)]);
  return () => void writeChanged(files);
}

/** The release that the hooks run, if it is later than `version`. Every release rewrites the launcher that states it. */
export function laterHookVersion(env: Env, version = VERSION): string | undefined {
  const stated = /^# Recall (\d[\w.+-]*)\s/.exec(readText(recallHome(env, SHELL_LAUNCHER)) ?? "")?.[1];
  return stated && isEarlier(version, stated) ? stated : undefined;
}

/** A later release may have saved what this one cannot read, so going back is the owner's decision. */
export function refuseOlderHooks(env: Env): void {
  const later = laterHookVersion(env);
  if (later)
    throw new Error(
      `the hooks run Recall ${later}, and this command is the older ${VERSION}; nothing was changed, so run ` +
        "'recall upgrade' first or, to take the hooks back, 'recall upgrade --hooks-only --allow-older'",
    );
}

/** For a command that is about to save what the hooks of an earlier release could not read. */
export async function refreshHookProgram(env: Env): Promise<void> {
  if (hasHookProgram(env) && !laterHookVersion(env) && !(await isHookProgramCurrent(env)))
    await installHookProgram(env);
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
  return `# Recall ${VERSION}
# Written by 'recall init'. The agents' hooks run this, and for them it always succeeds.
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
