import { DAY_MS } from "../platform/clock.js";
import { count, shellWord, someOf } from "../platform/text.js";
import type { Author, Cause, Damage, Fork, Notice, Remark } from "../sync/state.js";

export type { Fork };

/** A longer list of notes is cut short. `--json` has them all. */
const MAX_NAMED = 20;
const AUTHKEY_NOTICE_MS = 14 * DAY_MS;

type Pair = { dir: string; projectKey: string };

/** Whatever is not at rest in a Workspace. Paths are as the owner knows them, from the project's directory. */
export type Problem =
  | { kind: "waiting" | "missing" | "refilled" | "held" | Remark; paths: string[] }
  | { kind: "damaged"; paths: string[]; damage: Damage }
  /** A `postponed` note syncs by itself once its writer is done, and a file that is `passedOver` is not a note. */
  | { kind: "skipped" | "postponed" | "passedOver"; path: string; cause: Cause }
  | { kind: "clash"; path: string; sides: Author[][] }
  | Exclude<Notice, { kind: "healed" | Remark }>
  /** `isCutOff` if the sync ran out of time. */
  | { kind: "slow"; isCutOff: boolean }
  /** Another machine has carried the notes to this key. */
  | { kind: "carried"; projectKey: string }
  /** `isNew` until somebody has been told of it. */
  | { kind: "fork"; fork: Omit<Fork, "at"> & Partial<Fork>; isNew: boolean }
  | { kind: "authkey"; expiresAt: string }
  /** A shared folder in a directory that synced it before, and has not been given `--shared`. */
  | { kind: "unshared"; path: string; hasEdits: boolean }
  /** The team's folder, to which this machine's access has ended. */
  | { kind: "left"; path: string }
  /** The directory has synced as one person, and the credential is another's. The server's owner is "". */
  | { kind: "otherPerson"; dir: string; other: string; person: string }
  /** Notes that `wanted` would sync already sync as `other`: the same directory, or one inside or around it. */
  | { kind: "otherKey" | "nested"; wanted: Pair; other: Pair };

/** The first column of `recall status`. */
export const LABELS = {
  ...{ waiting: "waiting", missing: "missing", refilled: "missing", clash: "clash", declined: "kept" },
  ...{ held: "held", skipped: "held", unshared: "held", otherKey: "held", nested: "held" },
  ...{ damaged: "held", postponed: "waiting", passedOver: "no note", movedOut: "moved", carried: "moved" },
  ...{ staleSave: "merged", followed: "merged", joined: "merged", baseLost: "merged", slow: "link" },
  ...{ setAside: "erased", fork: "log", authkey: "authkey", left: "left", otherPerson: "held" },
  afterUndo: "undone",
} satisfies Record<Problem["kind"], string>;

/** Whether something was left unsynced, or went wrong, that only a person can settle. A command then exits 1. */
export function needsPerson(problem: Problem): boolean {
  if (problem.kind === "fork") return problem.isNew;
  if (problem.kind === "unshared") return problem.hasEdits;
  return ["held", "damaged", "skipped", "setAside", "baseLost", "otherKey", "otherPerson", "nested"].includes(
    problem.kind,
  );
}

/** The one renderer: what happened, then the remedy, in a line. `flags` aim its commands at the same directory. */
export function explain(problem: Problem, flags = ""): string {
  const sync = `recall sync${flags}`;
  const notes = "paths" in problem ? someOf(problem.paths, MAX_NAMED) : "";
  const diff = "paths" in problem ? `recall diff ${shellWord(problem.paths[0] ?? "")}${flags}` : "";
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
    case "damaged":
      return (
        `${count(problem.paths.length, "note")} ${DAMAGE[problem.damage]}, so the changes are held: ${notes}; ` +
        `take the server's text with: ${sync} --restore-missing (or send them as they are with --confirm-deletes)`
      );
    case "staleSave":
      return (
        `a save of ${notes} undid all that another machine had just changed, as an editor that had the note open would, so ` +
        `both edits were kept; if you meant to remove those lines, remove them again. See: ${diff}`
      );
    case "followed":
      return `${notes} had been renamed on another machine, so what was saved under the old name went into the renamed note`;
    case "joined":
      return `${count(problem.paths.length, "note")} differed from the server's with no version in common, and both texts were merged: ${notes}; see the result with: ${diff}`;
    case "baseLost":
      return `the restored server has no version that ${notes} came from, so both texts were merged, and lines that you had removed may be back; check with: ${diff}`;
    case "slow":
      return problem.isCutOff
        ? `the link to the server is slow, and time ran out. What got through is kept, and the rest follows with each later sync, or at once with: ${sync}`
        : "the link to the server is slow, so the notes went in small batches";
    case "carried":
      return `another machine has carried this project's notes to ${problem.projectKey}, and no longer syncs with this one; follow it with: recall link ${shellWord(problem.projectKey)}${flags.replace(/ --project .*/, "")} (or, if the two are to stay apart, end this message with 'recall link --keep')`;
    case "postponed":
      return `${problem.path} waits: ${describeCause(problem.cause, problem.path, flags)}`;
    case "passedOver":
    case "skipped":
      return `skipped ${problem.path}: ${describeCause(problem.cause, problem.path, flags)}`;
    case "clash":
      return `${problem.path} holds a clash${describeSides(problem.sides)}, with both texts kept; settle it with: recall resolve ${shellWord(problem.path)}${flags}`;
    case "declined":
      return `${problem.path} was not deleted, because another machine has edited it`;
    case "afterUndo":
      return `the session ${problem.session} has been undone, but its change to ${problem.path} reached the server only afterwards, and stands; take that back too with: recall undo --session ${shellWord(problem.session)}`;
    case "setAside":
      return `the server's owner erased ${problem.path}, so this machine's copy was moved to ${problem.movedTo}`;
    case "movedOut":
      return `a text of ${problem.path} that was not sent has been moved to ${problem.movedTo}; take from it what you still need`;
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
    case "left":
      return `this machine no longer has access to the team's notes here, so ${problem.path} does not sync and no session is handed it; your own notes are untouched. If the server was restored from a backup, keep the folder: its notes are sent again once the owner has repeated the invitation or grant. Otherwise ask the owner for access, or remove the folder`;
    case "otherPerson": {
      const [was, now] = [problem.other, problem.person].map((name) => name || "the server's owner");
      return `the notes in ${problem.dir} belong to ${was}, and are not mixed with those of ${now}, whose credential this is; use another RECALL_HOME and directory, or, if this machine's notes are all meant for ${now}, run: recall connect --adopt`;
    }
    case "otherKey": {
      const [was, now] = [problem.other.projectKey, problem.wanted.projectKey];
      const link = `recall link ${shellWord(now)} --dir ${shellWord(problem.wanted.dir)}`;
      return `the notes in ${problem.other.dir} sync with ${was}, and are not mixed with those of ${now}; keep to ${was}, or, if all of them belong in ${now}, change over with: ${link}`;
    }
    case "nested":
      return `the notes in ${problem.other.dir} sync with ${problem.other.projectKey}, and one of that and ${problem.wanted.dir} lies inside the other, so some would belong to two projects; move it out`;
  }
}

const DAMAGE: Record<Damage, string> = {
  emptied: "turned empty at once, as after a crash",
  cutShort: "lost their ends at once, as after a crash",
  replaced: "got another tool's stand-in for their text",
  conflicted: "got git's conflict markers, which you can also edit out",
  rolledBack: "went back to earlier texts at once, as when an old copy is put back",
  switched: "changed when git switched the checkout that holds them",
};

function describeSides(clashes: Author[][]): string {
  const side = ({ sourceEnv, createdAt }: Author) =>
    createdAt
      ? `${sourceEnv || "an unnamed writer"} (${createdAt.replace(/\.\d+Z$/, "Z")})`
      : "an unknown writer";
  const pairs = [...new Set(clashes.map((sides) => sides.map(side).join(" and ")))];
  return pairs.length > 0 ? ` between ${someOf(pairs, 2)}` : "";
}

/** Why the note at `path` was skipped, and the remedy. */
export function describeCause(cause: Cause, path: string, flags = ""): string {
  switch (cause.kind) {
    case "tooLarge":
      return "it is too large to send (the limit is 5 MiB); split it";
    case "notUtf8":
      return "it is not UTF-8 text; save it as UTF-8";
    case "overProxyLimit":
      return "it is larger than a proxy on the way to the server allows; split it, or raise the proxy's limit on a request's size";
    case "nul":
      return `it holds NUL bytes, as text in UTF-16 does (PowerShell 5's >> writes that) or a file after a crash; save it as UTF-8, or take the server's text with: recall sync${flags} --restore-missing`;
    case "conflictCopy":
      return `it is another tool's conflict copy; move what you need into the note itself, and remove the copy (from the server with: recall rm ${shellWord(path)}${flags})`;
    case "notMarkdown":
      return "only names that end in .md sync; rename it if it is a note";
    case "placeholder":
      return "iCloud has taken it off this disk; download it again, and keep the directory downloaded";
    case "busy":
      return "a program is writing it; it syncs once that has finished";
    case "justEmptied":
      return "it was emptied a moment ago, perhaps to be written again; if it stays empty, the next sync sends that";
    case "longName":
      return "its name is too long for this disk; rename it on another machine";
    case "renamed":
      return `it seems to have been renamed to ${cause.other}, and stays on the server until that can be sent; or delete it with: recall rm ${shellWord(path)}${flags}`;
    case "notPlain":
      return "it is a symbolic link, a folder or a special file, which is not followed; put the note itself here";
    case "vanished":
      return "it went away while it was being read; sync again";
    case "twoForms":
      return "another file here has this name in another Unicode form; rename one";
    case "outside":
      return `its path is not one inside this directory; delete it with: recall rm ${shellWord(path)}${flags}`;
    case "windowsName":
      return "Windows does not allow this name; rename it on another machine";
    case "damaged":
      return "the server's text did not arrive, or does not match its hash, so the file was left as it is; sync again, and if this stays, run 'recall-server check' on the server";
    case "unreadable":
      return `it cannot be read (${cause.code}); check its name and permissions`;
    case "unwritable":
      if (["ENOSPC", "EDQUOT"].includes(cause.code))
        return `the disk is full (${cause.code}); free some space`;
      return `it cannot be written here (${cause.code}); check its name, the permissions and the free space`;
    case "sameName":
      return `this disk cannot tell its name from ${cause.other}; rename one of them on another machine`;
    case "secret":
      return `it is held back for a secret on ${describePlaces(cause.places)}; remove that, or send it anyway with: recall allow ${shellWord(path)}${flags}`;
    case "personal":
      return `its type is user, and the whole team reads this folder; take back your edit, or move a new note out with its index line, or share this text for good with: recall allow ${shellWord(path)}${flags}`;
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
