import { closeSync, fsyncSync, mkdirSync, openSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { type BaseIssue, type GenericSchema, getDotPath, safeParse } from "valibot";
import { whenFree } from "../../platform/open-files.js";

/** The format of every file that a client saves for itself. */
const FORMAT = 1;

/** By path, the text that last passed the checks. A sync reads a state several times, and checking 1,000 notes is slow. */
const soundTexts = new Map<string, string>();

/** A path in the directory where this machine keeps its settings, keys and sync state. */
export function recallHome(env: NodeJS.ProcessEnv, ...names: string[]): string {
  return join(env.RECALL_HOME ? resolve(env.RECALL_HOME) : join(homedir(), ".recall"), ...names);
}

/**
 * Undefined if there is no such file. Throws, with `remedy`, if it does not have the `shape`: to read past a misspelt
 * name would silently drop what the owner wrote under it. No message quotes a value, since it may be a key.
 */
export function readSaved<T>(path: string, shape: GenericSchema<T>, remedy: string): T | undefined {
  const damaged = (problem: string, cause?: unknown) =>
    new Error(`cannot read ${path}: ${problem}; ${remedy}`, { cause });
  let [text, saved]: [string, { format?: unknown }] = ["", {}];
  try {
    if (!statSync(path, { throwIfNoEntry: false })) return undefined;
    text = new TextDecoder().decode(readFileSync(path));
    saved = { ...JSON.parse(text) };
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    throw cause instanceof SyntaxError
      ? damaged("it is not valid JSON")
      : damaged((cause as Error).message, cause);
  }
  const { format, ...fields } = saved;
  if (soundTexts.get(path) === text) return fields as T;
  if (format !== FORMAT)
    throw damaged(`it lacks "format": ${FORMAT}, so it is damaged or from a later Recall`);
  // Of a name that is given twice the parser keeps the last, and the colon of the other goes missing.
  if (text.split(":").length > JSON.stringify(saved).split(":").length)
    throw damaged("it gives one name twice");
  const { success, issues } = safeParse(shape, fields, { abortEarly: true });
  if (!success) throw damaged(describeIssue(issues[0]));
  soundTexts.set(path, text);
  return fields as T;
}

const KINDS: Record<string, string> = {
  array: "a list in [ ]",
  string: "text in quotes",
  boolean: "true or false",
};

function describeIssue(issue: BaseIssue<unknown>): string {
  const field = JSON.stringify(getDotPath(issue));
  if (issue.expected === "never") return `Recall does not know the name ${field}`;
  return issue.input === undefined
    ? `${field} is missing`
    : `${field} must be ${KINDS[issue.type] ?? issue.expected}`;
}

/** Replaces the file atomically and durably. Only its owner can read it. */
export async function writeSaved(path: string, value: object): Promise<void> {
  // Hooks mostly only read, and should not pay for loading this.
  const { default: writeFileAtomic } = await import("write-file-atomic");
  withPath(path, () => {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    const text = `${JSON.stringify({ ...value, format: FORMAT }, null, 1)}\n`;
    whenFree(() => writeFileAtomic.sync(path, text, { mode: 0o600 }));
  });
  // The rename is durable only once its directory is, which Windows offers no way to ask for.
  if (process.platform === "win32") return;
  const directory = openSync(dirname(path), "r");
  try {
    fsyncSync(directory);
  } finally {
    closeSync(directory);
  }
}

/** Runs a step that writes `path`. The system's own error for a full disk names neither the file nor a remedy. */
export function withPath<T>(path: string, write: () => T): T {
  try {
    return write();
  } catch (error) {
    throw cannotWrite(path, error);
  }
}

export function cannotWrite(path: string, cause: unknown): Error {
  const { code, message } = cause as NodeJS.ErrnoException;
  const problem = ["ENOSPC", "EDQUOT"].includes(code ?? "")
    ? `the disk is full (${code}); free some space`
    : `${code ?? message}; check its permissions`;
  return new Error(`cannot write ${path}: ${problem}, and try again. No note was lost`, { cause });
}
