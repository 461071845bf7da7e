#!/usr/bin/env node
const args = process.argv.slice(2);

// A hook runs after every turn, and has no options to parse.
if (args.join(" ") === "hook") {
  void import("../hook/hook.js").then(({ runHook }) => runHook(() => import("../hook/try-sync.js")));
} else {
  void import("./program.js").then(({ runProgram }) => runProgram(args));
}
