// The hook that `recall init` installs. It is bundled alone, and as CommonJS, because it runs after every turn and
// Node's loader for ES modules takes longer than all that it usually has to do.
import { existsSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Script } from "node:vm";
import { runHook } from "./run.js";

void runHook(async () => requireCompiled(join(__dirname, "exchange.cjs")));

/** Like `require`, but keeps V8's compiled code for the next run, as only later versions of Node can by themselves. */
function requireCompiled(file: string) {
  // V8 itself compares only the length of the source.
  const cache = `${file}.${statSync(file).mtimeMs}.cache`;
  const cachedData = existsSync(cache) ? readFileSync(cache) : undefined;
  const source = `(function (module, require, __filename) {${readFileSync(file, "utf8")}\n})`;
  const script = new Script(source, { filename: file, cachedData });
  // At exit, so that it holds the functions that have run.
  if (!cachedData || script.cachedDataRejected)
    process.once("exit", () => save(cache, script.createCachedData()));

  const module = { exports: Object.create(null) };
  script.runInThisContext()(module, require, file);
  return module.exports;
}

function save(cache: string, code: Buffer): void {
  try {
    writeFileSync(`${cache}.${process.pid}`, code, { flush: true });
    renameSync(`${cache}.${process.pid}`, cache);
  } catch {
    // Without it the next run is only slower.
  }
}
