import { hash } from "node:crypto";
import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { Script } from "node:vm";
import { removeOwnFiles } from "./own-files.js";
import { recallHome } from "./saved-file.js";

/** Past this many files the cache is emptied, since nothing else removes those of older builds. */
const MAX_CACHED = 64;
const HASH_BYTES = 32;

const loaded = new Map<string, { exports: unknown }>();

/**
 * Like `require` for a piece of the bundled client, but keeps V8's compiled code for the next run, as only later
 * versions of Node can by themselves. The code holds only the functions that ran, so each `use` has its own.
 */
export function requireCompiled<Exports>(file: string, use: string): Exports {
  if (loaded.has(file)) return loaded.get(file)?.exports as Exports;
  // V8 would take the code of any source of the same length for this one's, so the name tells builds apart.
  const { ino, ctimeMs } = fs.statSync(file);
  const cache = recallHome(process.env, "cache", `${basename(file)}-${use}-${ino}-${ctimeMs}`);
  const cachedData = load(cache);
  const code = fs.readFileSync(file, "utf8").replace(/^#!/, "//");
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

/** V8 does not check cached code, and crashes on any that is damaged. So the file starts with the code's hash. */
function load(cache: string): Buffer | undefined {
  try {
    const bytes = fs.readFileSync(cache);
    const code = bytes.subarray(HASH_BYTES);
    return hash("sha256", code, "buffer").equals(bytes.subarray(0, HASH_BYTES)) ? code : undefined;
  } catch {
    return undefined;
  }
}

function save(cache: string, code: Buffer): void {
  const dir = dirname(cache);
  try {
    // Not recursive: where Recall has no home yet, it leaves nothing behind.
    if (!fs.existsSync(dir)) fs.mkdirSync(dir, { mode: 0o700 });
    if (fs.readdirSync(dir).length > MAX_CACHED) removeOwnFiles(process.env, ["cache"]);
    // A write that is cut short, or that meets another, fails the hash and is made again.
    fs.writeFileSync(cache, Buffer.concat([hash("sha256", code, "buffer"), code]));
  } catch {
    // Without it the next run is only slower.
  }
}
