// The program that `recall init` installs: the hook or, after the word `mcp`, the MCP server. It is bundled without the
// commands, because it runs after every turn.
import { join } from "node:path";
import { requireCompiled } from "../client/home/code-cache.js";
import type * as Mcp from "../mcp/serve-mcp.js";
import type * as Run from "./hook.js";

function load<Exports>(piece: string, use: string): Exports {
  try {
    return requireCompiled(join(__dirname, piece), use);
  } catch (cause) {
    throw new Error(`the hook's program in ${__dirname} is damaged; run 'recall init' again`, { cause });
  }
}

const [command, ...args] = process.argv.slice(2);
if (command === "mcp") {
  const directory = args.find((arg) => !arg.startsWith("--"));
  load<typeof Mcp>("serve-mcp.cjs", "mcp").serveMcp({ directory, searchAll: args.includes("--search-all") });
} else {
  void load<typeof Run>("run.cjs", "hook").runHook(async (event) =>
    load("try-sync.cjs", event === "SessionStart" ? "start" : "send"),
  );
}
