#!/usr/bin/env node
const args = process.argv.slice(2);

// A hook runs after every turn, and has no options to parse.
if (args.join(" ") === "hook") {
  const { runHook } = await import("./hook/run.js");
  await runHook(() => import("./hook/exchange.js"));
} else {
  const { runProgram } = await import("./program.js");
  await runProgram(args);
}
