import { DAY_MS } from "../platform/clock.js";
import { count, shellWord, someOf } from "../platform/text.js";
import type { Cause, Fork, Notice } from "../sync/state.js";

export type { Fork };

/** A longer list of notes is cut short. `--json` has them all. */
const MAX_NAMED = 20;
const AUTHKEY_NOTICE_MS = 14 * DAY_MS;

type Pair = { dir: string; projectKey: string };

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
  /** Notes that `wanted` would sync already sync as `other`: the same directory, or one inside or around it. */
  | { kind: "otherKey" | "nested"; wanted: Pair; other: Pair };

/** The first column of `recall status`. */
export const LABELS = {
  ...{ waiting: "waiting", missing: "missing", refilled: "missing", clash: "clash", declined: "kept" },
  ...{ held: "held", skipped: "held", unshared: "held", otherKey: "held", nested: "held" },
  ...{ setAside: "erased", fork: "log", authkey: "authkey" },
} satisfies Record<Problem["kind"], string>;

/** Whether something was left unsynced, or went wrong, that only a person can settle. A command then exits 1. */
export function needsPerson(problem: Problem): boolean {
  if (problem.kind === "fork") return problem.isNew;
  if (problem.kind === "unshared") return problem.hasEdits;
  return ["held", "skipped", "setAside", "otherKey", "nested"].includes(problem.kind);
}

/** The one renderer: what happened, then the remedy, in a line. `flags` aim its commands at the same directory. */
export function explain(problem: Problem, flags = ""): string {
  const sync = `recall sync${flags}`;
  const notes = "paths" in problem ? someOf(problem.paths, MAX_NAMED) : "";
  switch (problem.kind) {
    case "waiting":
      return `${notes} will go with the next sync, or now with: ${sync}`;
    case "missing":
      return `${notes} will come back with the next sync, or now with: ${sync}`;
    case "refilled":
      return `${count(problem.paths.length, "missing note")} came back from the server, where nothing was deleted`;
    case "held":
      return (
        `${count(problem.paths.length, "note")} went missing at once, so the deletes are held: ${notes}; ` +
        `delete them everywhere with: ${sync} --confirm-deletes (or bring them back with --restore-missing)`
      );
    case "skipped":
      return `skipped ${problem.path}: ${describeCause(problem.cause, problem.path, flags)}`;
    case "clash":
      return `${problem.path} holds a clash, with both texts kept; settle it with: recall resolve ${shellWord(problem.path)}${flags}`;
    case "declined":
      return `${problem.path} was not deleted, because another machine has edited it`;
    case "setAside":
      return `the server's owner erased ${problem.path}, so this machine's copy was moved to ${problem.movedTo}`;
    case "fork":
      return describeFork(problem.fork);
    case "authkey":
      return (
        `the authkey ${Date.parse(problem.expiresAt) > Date.now() ? "expires" : "expired"} on ${problem.expiresAt.slice(0, 10)}, ` +
        "and then lets no new session in; make another with 'recall authkey create', and put it in RECALL_AUTHKEY"
      );
    case "unshared":
      return (
        `${problem.path} holds your shared notes, which outside an agent's memory directory sync only with --shared. ` +
        `${problem.hasEdits ? "Its edits were not sent" : "It was left as it is"}; move it out of the directory, or go on syncing it with: ${sync} --shared`
      );
    case "otherKey": {
      const [was, now] = [problem.other.projectKey, problem.wanted.projectKey];
      const link = `recall link ${shellWord(now)} --dir ${shellWord(problem.wanted.dir)}`;
      return `the notes in ${problem.other.dir} sync with ${was}, and are not mixed with those of ${now}; keep to ${was}, or, if all of them belong in ${now}, change over with: ${link}`;
    }
    case "nested":
      return `the notes in ${problem.other.dir} sync with ${problem.other.projectKey}, and one of that and ${problem.wanted.dir} lies inside the other, so some would belong to two projects; move it out`;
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
    super(explain(problem));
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
