import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { Script } from "node:vm";
import { recallHome } from "../client/home.js";

/** Past this many files the cache is emptied, since nothing else removes those of older builds. */
const MAX_CACHED = 64;

const loaded = new Map<string, { exports: unknown }>();

/**
 * Like `require` for a piece of the bundled client, but keeps V8's compiled code for the next run, as only later
 * versions of Node can by themselves. The code holds only the functions that ran, so each `use` has its own.
 */
export function requireCompiled<Exports>(file: string, use: string): Exports {
  if (loaded.has(file)) return loaded.get(file)?.exports as Exports;
  // V8 itself compares only the length of the source.
  const { ino, ctimeMs } = statSync(file);
  const cache = join(recallHome(process.env), "cache", `${basename(file)}-${use}-${ino}-${ctimeMs}`);
  const cachedData = existsSync(cache) ? readFileSync(cache) : undefined;
  const code = readFileSync(file, "utf8").replace(/^#!/, "//");
  const script = new Script(`(function (module, require, __filename) {${code}\n})`, {
    filename: file,
    cachedData,
  });
  if (!cachedData || script.cachedDataRejected)
    process.once("exit", () => save(cache, script.createCachedData()));

  const module = { exports: {} };
  loaded.set(file, module);
  const requirePiece = (name: string) =>
    name.startsWith("./") ? requireCompiled(join(dirname(file), name), use) : require(name);
  script.runInThisContext()(module, requirePiece, file);
  return module.exports as Exports;
}

function save(cache: string, code: Buffer): void {
  const dir = dirname(cache);
  try {
    if (existsSync(dir) && readdirSync(dir).length > MAX_CACHED) rmSync(dir, { recursive: true });
    // Not recursive: where Recall has no home yet, it leaves nothing behind.
    if (!existsSync(dir)) mkdirSync(dir, { mode: 0o700 });
    writeFileSync(`${cache}.${process.pid}`, code, { flush: true });
    renameSync(`${cache}.${process.pid}`, cache);
  } catch {
    // Without it the next run is only slower.
  }
}
