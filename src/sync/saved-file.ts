import { closeSync, fsyncSync, mkdirSync, openSync, readFileSync } from "node:fs";
import { dirname } from "node:path";

/** The format of every file that a client saves for itself. */
const FORMAT = 1;

/** Undefined if there is no such file. Throws, with `remedy`, if it is damaged. */
export function readSaved<T>(path: string, remedy: string): T | undefined {
  let saved: { format?: unknown };
  try {
    saved = JSON.parse(new TextDecoder().decode(readFileSync(path)));
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    // A parser's message quotes the text around the fault, which may be a key.
    const problem = cause instanceof SyntaxError ? "it is not valid JSON" : (cause as Error).message;
    throw new Error(`cannot read ${path}: ${problem}; ${remedy}`, { cause });
  }
  if (saved?.format === FORMAT) return saved as T;
  throw new Error(`${path} is not in format ${FORMAT}; upgrade Recall if a later one wrote it, or ${remedy}`);
}

/** Replaces the file atomically and durably. Only its owner can read it. */
export async function writeSaved(path: string, value: object): Promise<void> {
  // Hooks mostly only read, and should not pay for loading this.
  const { default: writeFileAtomic } = await import("write-file-atomic");
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileAtomic.sync(path, `${JSON.stringify({ ...value, format: FORMAT }, null, 1)}\n`, { mode: 0o600 });
  // The rename is durable only once its directory is, which Windows offers no way to ask for.
  if (process.platform === "win32") return;
  const directory = openSync(dirname(path), "r");
  try {
    fsyncSync(directory);
  } finally {
    closeSync(directory);
  }
}
