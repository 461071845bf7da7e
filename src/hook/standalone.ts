// The hook that `recall init` installs. It is bundled without the commands, because it runs after every turn.
import { join } from "node:path";
import { requireCompiled } from "../client/home/code-cache.js";
import type * as Run from "./hook.js";

const { runHook } = requireCompiled<typeof Run>(join(__dirname, "run.cjs"), "hook");
void runHook(async (event) => {
  try {
    return requireCompiled(join(__dirname, "try-sync.cjs"), event === "SessionStart" ? "start" : "send");
  } catch (cause) {
    throw new Error(`the hook's program in ${__dirname} is damaged; run 'recall init' again`, { cause });
  }
});
