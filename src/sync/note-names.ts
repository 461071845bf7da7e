import { unescape as decodePercent } from "node:querystring";
import type { DiskRules } from "./disk.js";
import type { Cause } from "./state.js";

/** The list of notes that an agent loads at the start of a session. */
export const INDEX = "MEMORY.md";

const WINDOWS_FORBIDS = /[<>:"|?*\\\p{Cc}]|[. ]$|^(con|prn|aux|nul|(com|lpt)[\d¹²³]|con(in|out)\$) *(\.|$)/iu;

/** Windows gives long names a second one such as `PROJEC~1`, so a note under that could land in another file or folder. */
const SHORT_NAME = /^(?=[^.]{3,8}(\.[^.]{1,3})?$)[^.]+~\d+(\.|$)/;

/** The longest name that common filesystems hold: in bytes on Linux, and in characters on macOS and Windows. */
const MAX_NAME_LENGTH = 255;

/** How Syncthing, Dropbox, Nextcloud, ownCloud, Seafile, Synology, OneDrive and git's merge tools name the loser of a conflict. */
const CONFLICT_COPY = new RegExp(
  [
    /\.sync-conflict-\d{8}-\d{6}/,
    /\([^()]*(conflicted copy|conflict copy|case conflict|copie en conflit|in konflikt stehende kopie|copia en conflicto|SFConflict)[^()]*\)/,
    / [([](conflict|conflicted|konflikt)( [\d :.-]+)?[)\]]/,
    /_conflict-\d{8}-\d{6}|_\w{3}-\d\d-\d{6}-\d{4}_\w*Conflict/,
    /-(DESKTOP|LAPTOP)-(?=[A-Z]*\d)[A-Z\d]{7,8}(-\d+)?\.md$/,
    /\.conflict\d*\.md$|_(BASE|LOCAL|REMOTE|BACKUP)_\d{3,7}\.md$/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "i",
);

/** Whether the path is one that syncs: a `.md` file with no dot-name. A `..` segment passes, so that `unfitName` reports it. */
export function isNotePath(path: string): boolean {
  return /\.md$/i.test(path) && !/(^|\/)\.(?!\.[/\\])/.test(path);
}

/** Whether the target of a link in the index means that note. */
export function isListedBy(target: string | undefined, path: string): boolean {
  if (target === undefined) return false;
  return target === path || (target.includes("%") ? decodePercent(target) : target).normalize("NFC") === path;
}

/** Why a file here that looks meant to be a note is not one, if so. */
export function whyNotNote(name: string): Cause | undefined {
  if (/\.(markdown|mdown|mkd|md\.txt|md[ .]+)$/i.test(name)) return { kind: "notMarkdown" };
  return isNotePath(name) && CONFLICT_COPY.test(name) ? { kind: "conflictCopy" } : undefined;
}

/** The file that iCloud took off this disk, if `name` is what it left in that file's place. */
export function evictedBy(name: string): string | undefined {
  return /^\.(.+\.md)\.icloud$/i.exec(name)?.[1];
}

/** Why a path from the server must not be written to this disk, if it must not. The server is not trusted on this. */
export function unfitName(path: string, rules: DiskRules): Cause | undefined {
  const segments = path.split("/");
  if (path.includes("\0") || segments.includes("") || path.split(/[/\\]/).includes("..")) {
    return { kind: "outside" };
  }
  if (
    rules.windowsNames &&
    segments.some((segment) => WINDOWS_FORBIDS.test(segment) || SHORT_NAME.test(segment))
  ) {
    return { kind: "windowsName" };
  }
  const lengthOf = (name: string) => (rules.ignoresCase ? name.length : Buffer.byteLength(name));
  if (segments.some((segment) => lengthOf(segment) > MAX_NAME_LENGTH)) return { kind: "longName" };
  return whyNotNote(path);
}

/** The names that a directory holds, for finding those that its disk or its readers could not tell apart. */
export class Spellings {
  readonly #byFold = new Map<string, string>();

  constructor(private readonly rules: DiskRules) {}

  add(path: string): void {
    for (const name of this.#namesIn(path)) this.#byFold.set(this.#fold(name), name);
  }

  /** The file or folder that is already there under another spelling. */
  otherSpellingOf(path: string): string | undefined {
    for (const name of this.#namesIn(path)) {
      const present = this.#byFold.get(this.#fold(name));
      if (present !== undefined && present !== name) return present;
    }
    return undefined;
  }

  #namesIn(path: string): string[] {
    return path.split("/").map((_, at, segments) => segments.slice(0, at + 1).join("/"));
  }

  #fold(name: string): string {
    return (this.rules.ignoresCase ? name.toUpperCase().toLowerCase() : name).normalize("NFC");
  }
}
