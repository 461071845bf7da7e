// Only git and ssh know what their settings mean. Starting them would double a hook's cost, so an answer is kept for as
// long as the files that it came from stay as they were.
import { existsSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, parse } from "node:path";
import { recallHome } from "../../client/home/saved-file.js";
import { sha256 } from "../../protocol/sha256.js";
import { VERSION } from "../../protocol/version.js";

/** Where git and ssh are asked. A repository must have had no say in `env`. */
export interface Asking {
  env: NodeJS.ProcessEnv;
  home: string;
  /** By `Date.now()`. */
  deadline: number;
}

/** A program was missing, slow or refused. The message says which. */
export class NoAnswer extends Error {}
export class NoProgram extends NoAnswer {}

const MAX_OUTPUT_BYTES = 16 * 1024 * 1024;
/** A file's times come from a clock that moves in steps, and so may lag by this much. */
const FILE_CLOCK_LAG_MS = 20;

/** Where git and ssh are looked for. Git for Windows can be installed so that only its own shell has it on the PATH. */
export function searchPath(env: NodeJS.ProcessEnv): string | undefined {
  if (process.platform !== "win32") return env.PATH;
  // A copy of the environment keeps each name's case, which Windows ignores.
  const get = (wanted: string) => Object.entries(env).find(([name]) => name.toUpperCase() === wanted)?.[1];
  const under = (variable: string, ...names: string[]) => {
    const dir = get(variable);
    return dir ? [join(dir, ...names)] : [];
  };
  const installs = [
    ...under("CLAUDE_CODE_GIT_BASH_PATH", "..", ".."),
    ...under("PROGRAMFILES", "Git"),
    ...under("LOCALAPPDATA", "Programs", "Git"),
  ];
  return [get("PATH") ?? "", ...installs.flatMap((git) => [join(git, "cmd"), join(git, "usr", "bin")])].join(
    ";",
  );
}

export function run(program: "git" | "ssh", args: string[], { env, home, deadline }: Asking) {
  const { spawnSync } = process.getBuiltinModule("node:child_process");
  const { error, status, stdout, stderr } = spawnSync(program, args, {
    // Not in the checkout, where Windows or a relative PATH would find the repository's own program.
    cwd: parse(home).root,
    env: { ...env, HOME: home, PATH: searchPath(env) },
    stdio: ["ignore", "pipe", "pipe"],
    encoding: "utf8",
    maxBuffer: MAX_OUTPUT_BYTES,
    timeout: Math.max(1, deadline - Date.now()),
    killSignal: "SIGKILL",
    windowsHide: true,
  });
  const code = (error as NodeJS.ErrnoException | undefined)?.code;
  if (code === "ENOENT") throw new NoProgram(`${program} is not on the PATH`);
  if (code === "ETIMEDOUT") throw new NoAnswer(`${program} did not answer in time`);
  if (status === 0) return { stdout, stderr };
  const complaint = stderr
    ?.split(/\r?\n/)
    .findLast((line) => line !== "" && !/^(debug\d|OpenSSH)/.test(line));
  throw new NoAnswer(`${program} failed: ${complaint ?? code ?? `exit ${status}`}`);
}

export interface Answer<Value> {
  /** It is saved, so it must hold no password. */
  value: Value;
  /** All that it depends on, with the files that would count if they existed. */
  files: string[];
}

interface Saved<Value> {
  question: string;
  value: Value;
  stamps: Record<string, string>;
}

/** The saved answer about `subject`, if it was given in the same `circumstances`. Otherwise it asks. */
export function remember<Value>(
  { subject, circumstances }: { subject: string; circumstances: unknown },
  { env, home }: Asking,
  ask: () => Answer<Value>,
): Value {
  const file = recallHome(env, "remotes", "cache", sha256(subject).slice(0, 32));
  const question = sha256(JSON.stringify([VERSION, home, circumstances]));
  try {
    const saved: Saved<Value> = JSON.parse(readFileSync(file, "utf8"));
    const isCurrent = Object.entries(saved.stamps).every(([path, stamp]) => stampOf(path).stamp === stamp);
    if (saved.question === question && isCurrent) return saved.value;
  } catch {
    // A missing or damaged answer is asked for again.
  }

  const askedAt = Date.now();
  const { value, files } = ask();
  const found = files.map((path) => ({ path, ...stampOf(path) }));
  const stamps = Object.fromEntries(found.map(({ path, stamp }) => [path, stamp]));
  // A file that changed just now may have been read before or after that.
  const isSettled = found.every(({ changedAt }) => changedAt < askedAt - FILE_CLOCK_LAG_MS);
  if (isSettled && existsSync(recallHome(env))) save(file, { question, value, stamps });
  return value;
}

function stampOf(path: string): { stamp: string; changedAt: number } {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats) return { stamp: `${stats.ino} ${stats.size} ${stats.ctimeMs}`, changedAt: stats.ctimeMs };
  } catch {
    // What we cannot reach, the program could not read either.
  }
  return { stamp: "", changedAt: 0 };
}

function save(file: string, saved: Saved<unknown>): void {
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(`${file}.${process.pid}`, JSON.stringify(saved));
    renameSync(`${file}.${process.pid}`, file);
  } catch {
    // Without it the next run is only slower.
  }
}
