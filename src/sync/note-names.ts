import type { DiskRules } from "./disk.js";
import type { Cause } from "./state.js";

/** The list of notes that an agent loads at the start of a session. */
export const INDEX = "MEMORY.md";

const WINDOWS_FORBIDS = /[<>:"|?*\\\p{Cc}]|[. ]$|^(con|prn|aux|nul|(com|lpt)[\d¹²³]|con(in|out)\$) *(\.|$)/iu;

/** Whether the path is one that syncs: a `.md` file with no dot-name. A `..` segment passes, so that `unfitName` reports it. */
export function isNotePath(path: string): boolean {
  return path.endsWith(".md") && !/(^|\/)\.(?!\.[/\\])/.test(path);
}

/** Why a path from the server must not be written to this disk, if it must not. The server is not trusted on this. */
export function unfitName(path: string, rules: DiskRules): Cause | undefined {
  const segments = path.split("/");
  if (path.includes("\0") || segments.includes("") || path.split(/[/\\]/).includes("..")) {
    return { kind: "outside" };
  }
  if (rules.windowsNames && segments.some((segment) => WINDOWS_FORBIDS.test(segment))) {
    return { kind: "windowsName" };
  }
  return undefined;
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
