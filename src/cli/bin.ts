#!/usr/bin/env node
// The package's `recall` command.
import { join } from "node:path";
import { requireCompiled } from "../client/home/code-cache.js";

// A first sync flushes a thousand files, and the disk can group only those that it is given at once. Node's default is 4.
process.env.UV_THREADPOOL_SIZE ??= "32";
requireCompiled(join(__dirname, "main.cjs"), /^[a-z]{1,16}$/.exec(process.argv[2] ?? "")?.[0] ?? "help");
