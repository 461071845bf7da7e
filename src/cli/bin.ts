#!/usr/bin/env node
// The package's `recall` command.
import { join } from "node:path";
import { requireCompiled } from "../client/home/code-cache.js";

requireCompiled(join(__dirname, "main.cjs"), /^[a-z]{1,16}$/.exec(process.argv[2] ?? "")?.[0] ?? "help");
