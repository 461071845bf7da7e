import { homedir } from "node:os";
import { join, resolve } from "node:path";

/** Where this machine keeps its settings, keys and sync state. */
export function recallHome(env: NodeJS.ProcessEnv): string {
  return env.RECALL_HOME ? resolve(env.RECALL_HOME) : join(homedir(), ".recall");
}
