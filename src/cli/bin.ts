#!/usr/bin/env node
// The package's `recall` command.
import { join } from "node:path";
import { requireCompiled } from "../client/home/code-cache.js";
import type * as Mcp from "../mcp/serve-mcp.js";

// A first sync flushes a thousand files, and the disk can group only those that it is given at once. Node's default is 4.
process.env.UV_THREADPOOL_SIZE ??= "32";

const args = process.argv.slice(2);
// An agent waits for its MCP servers at every start, and with no options to parse this one needs none of the commands.
if (args.join(" ") === "mcp")
  requireCompiled<typeof Mcp>(join(__dirname, "serve-mcp.cjs"), "mcp").serveMcp({});
else requireCompiled(join(__dirname, "main.cjs"), /^[a-z]{1,16}$/.exec(args[0] ?? "")?.[0] ?? "help");
