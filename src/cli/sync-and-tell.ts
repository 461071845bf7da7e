import type { Memory } from "../client/memory.js";
import { withServer } from "../client/server.js";
import { syncMemory } from "../client/sync-memory.js";
import { isPassing } from "../sdk/recall-error.js";
import { warn } from "./output.js";
import { flagsFor, printChanges, printWarnings } from "./sync-summary.js";
import type { TargetOptions } from "./target.js";

/** Ends a command that has done its work on this machine. If the server is away, the next sync sends that work. */
export async function syncAndTell(memory: Memory, options: TargetOptions): Promise<void> {
  try {
    const report = await withServer(memory.env, (server) => syncMemory(server, memory));
    printChanges(report);
    printWarnings(report, flagsFor(options));
  } catch (error) {
    if (!isPassing(error)) throw error;
    warn(`this will go with the next sync: ${(error as Error).message}`);
  }
}
