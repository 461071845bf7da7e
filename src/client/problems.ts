import { DAY_MS } from "../platform/clock.js";
import { shellWord } from "../platform/shell-word.js";
import { count, someOf } from "../platform/text.js";
import type { Cause, Fork, Notice } from "../sync/state.js";

export type { Fork };

/** A longer list of notes is cut short. `--json` has them all. */
const MAX_NAMED = 20;
const AUTHKEY_NOTICE_MS = 14 * DAY_MS;

interface Pair {
  dir: string;
  projectKey: string;
}

/** Whatever is not at rest in a Workspace. Paths are as the owner knows them, from the project's directory. */
export type Problem =
  | { kind: "waiting" | "missing" | "refilled" | "held"; paths: string[] }
  | { kind: "skipped"; path: string; cause: Cause }
  | { kind: "clash"; path: string }
  | Exclude<Notice, { kind: "healed" }>
  /** `isNew` until somebody has been told of it. */
  | { kind: "fork"; fork: Omit<Fork, "at"> & Partial<Fork>; isNew: boolean }
  | { kind: "authkey"; expiresAt: string }
  /** A shared folder in a directory that synced it before, and has not been given `--shared`. */
  | { kind: "unshared"; path: string; hasEdits: boolean }
  /** Notes that `wanted` would sync already sync as `other`. */
  | { kind: "otherKey"; wanted: Pair; other: Pair };

export interface Explanation {
  /** For the first column of `recall status`. */
  label: "waiting" | "missing" | "held" | "clash" | "kept" | "erased" | "log" | "authkey";
  /** One line: what happened, then the remedy. */
  text: string;
  /** Something was left unsynced, or went wrong, that only a person can settle. A command then exits 1. */
  needsPerson: boolean;
}

/** The only place where a problem is put into words. `flags` aim the suggested commands at the same directory. */
export function explain(problem: Problem, flags = ""): Explanation {
  const line = (label: Explanation["label"], needsPerson: boolean, text: string) => ({
    label,
    text,
    needsPerson,
  });
  const sync = `recall sync${flags}`;
  const notes = "paths" in problem ? someOf(problem.paths, MAX_NAMED) : "";
  switch (problem.kind) {
    case "waiting":
      return line("waiting", false, `${notes} will go with the next sync, or now with: ${sync}`);
    case "missing":
      return line("missing", false, `${notes} will come back with the next sync, or now with: ${sync}`);
    case "refilled": {
      const missing = count(problem.paths.length, "missing note");
      return line("missing", false, `${missing} came back from the server, where nothing was deleted`);
    }
    case "held": {
      const what = `${count(problem.paths.length, "note")} went missing at once, so the deletes are held: ${notes}`;
      const remedy = `delete them everywhere with: ${sync} --confirm-deletes (or bring them back with --restore-missing)`;
      return line("held", true, `${what}; ${remedy}`);
    }
    case "skipped":
      return line(
        "held",
        true,
        `skipped ${problem.path}: ${describeCause(problem.cause, problem.path, flags)}`,
      );
    case "clash": {
      const resolve = `recall resolve ${shellWord(problem.path)}${flags}`;
      return line(
        "clash",
        false,
        `${problem.path} holds a clash, with both texts kept; settle it with: ${resolve}`,
      );
    }
    case "declined":
      return line("kept", false, `${problem.path} was not deleted, because another machine has edited it`);
    case "setAside": {
      const { path, movedTo } = problem;
      return line(
        "erased",
        true,
        `the server's owner erased ${path}, so this machine's copy was moved to ${movedTo}`,
      );
    }
    case "fork":
      return line("log", problem.isNew, describeFork(problem.fork));
    case "authkey": {
      const { expiresAt } = problem;
      const when = `${Date.parse(expiresAt) > Date.now() ? "expires" : "expired"} on ${expiresAt.slice(0, 10)}`;
      const remedy = "make another with 'recall authkey create', and put it in RECALL_AUTHKEY";
      return line("authkey", false, `the authkey ${when}, and then lets no new session in; ${remedy}`);
    }
    case "unshared": {
      const what = `${problem.path} holds your shared notes, which outside an agent's memory directory sync only with --shared`;
      const remedy = `move it out of the directory, or go on syncing it with: ${sync} --shared`;
      return line("held", problem.hasEdits, `${what}. Nothing in it was sent or deleted; ${remedy}`);
    }
    case "otherKey": {
      const { wanted, other } = problem;
      const what = `the notes in ${other.dir} sync with ${other.projectKey}, so ${wanted.dir} is not synced with ${wanted.projectKey}`;
      const link = `recall link ${shellWord(wanted.projectKey)} --dir ${shellWord(wanted.dir)}`;
      return line(
        "held",
        true,
        `${what}, which would mix the two; use another directory, or change over with: ${link}`,
      );
    }
  }
}

/** Why the note at `path` was skipped, and the remedy. */
export function describeCause(cause: Cause, path: string, flags = ""): string {
  switch (cause.kind) {
    case "tooLarge":
      return "it is too large to send (the limit is 5 MiB); split it";
    case "notUtf8":
      return "it is not UTF-8 text; save it as UTF-8";
    case "notPlain":
      return "it is a symbolic link or a special file, which is not followed; put the note itself here";
    case "vanished":
      return "it went away while it was being read; sync again";
    case "twoForms":
      return "another file here has this name in another Unicode form; rename one";
    case "outside":
      return "its path is not one inside this directory; delete it on the server";
    case "windowsName":
      return "Windows does not allow this name; rename it on another machine";
    case "damaged":
      return "the server's text did not arrive, or does not match its hash, so the file was left as it is; sync again, and if this stays, run 'recall-server check' on the server";
    case "unreadable":
      return `it cannot be read (${cause.code}); check its name and permissions`;
    case "unwritable":
      return `it cannot be written here (${cause.code}); check its name, the permissions and the free space`;
    case "sameName":
      return `this disk cannot tell its name from ${cause.other}; rename one of them on another machine`;
    case "secret":
      return `it is held back for a secret on ${describePlaces(cause.places)}; remove that, or send it anyway with: recall allow ${shellWord(path)}${flags}`;
    case "worded":
      return cause.reason;
  }
}

/** "line 3 (github), line 9 (slack)". */
export function describePlaces(places: { line: number; rule: string }[]): string {
  return someOf([...new Set(places.map(({ line, rule }) => `line ${line} (${rule})`))]);
}

function describeFork({ kind, held, offered }: Omit<Fork, "at">): string {
  switch (kind) {
    case "restored":
      return (
        `the server's log no longer extends the one that this machine saw (${held.treeSize} entries then, ` +
        `${offered.treeSize} after), as when a backup is restored. Nothing was deleted, and what the server lost ` +
        "is sent again. If you know why, clear this warning with 'recall audit reset'"
      );
    case "different":
      return (
        "this is a different server from the one that these notes were synced with. Nothing was sent or " +
        "removed; to adopt it, run 'recall audit reset' and sync again"
      );
    case "unproven":
      return (
        "the server's answer did not prove that its log extends the one that this machine saw, so it was not " +
        "used. Check the server with 'recall-server check'; to accept its log anyway, run 'recall audit reset'"
      );
  }
}

/** A problem that stops the whole of the work. */
export class ProblemError extends Error {
  constructor(readonly problem: Problem) {
    super(explain(problem).text);
  }
}

/** The authkey that enrolled this device is a problem from two weeks before it expires. */
export function authkeyProblems(expiresAt: string | undefined): Problem[] {
  return expiresAt && Date.parse(expiresAt) - Date.now() <= AUTHKEY_NOTICE_MS
    ? [{ kind: "authkey", expiresAt }]
    : [];
}

export function ofKind<Kind extends Problem["kind"]>(problems: Problem[], kind: Kind) {
  return problems.filter((problem): problem is Problem & { kind: Kind } => problem.kind === kind);
}

/** The notes that the problems of one kind are about. */
export function pathsOf(problems: Problem[], kind: Problem["kind"]): string[] {
  return ofKind(problems, kind).flatMap((one) =>
    "paths" in one ? one.paths : "path" in one ? [one.path] : [],
  );
}
