import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { recallHome } from "../../client/home/saved-file.js";
import { readText } from "../../platform/files.js";
import { shellWord } from "../../platform/shell-word.js";
import type { Env } from "./machine.js";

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

export function removeHookProgram(env: Env): void {
  for (const name of [LAUNCHER, "hook", "cache"])
    rmSync(recallHome(env, name), { recursive: true, force: true });
}

/** False if the hook is missing, or came from another build of Recall. `recall init` mends both. */
export async function isHookProgramCurrent(env: Env): Promise<boolean> {
  const home = recallHome(env);
  return (
    readText(join(home, LAUNCHER)) !== undefined &&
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
