import { isMarker } from "../merge/clash.js";
import { unlabelled } from "../merge/fields.js";
import { isWord } from "../merge/words/language.js";

/** One entry of a note's history, as far as blame and undo care. */
export interface Version {
  id: number;
  /** The versions of one push share it: first what was sent, then what that was merged into. */
  seq: number;
  kind: "write" | "append" | "merge" | "restore" | "undo" | "delete" | "sent";
  filePath: string;
  sha256: string;
  baseId?: number;
  /** Missing for what a worker or the host wrote. */
  authorId?: number;
  session?: string;
  renamedFrom?: string;
  renamedTo?: string;
  forgotten?: boolean;
  /** For an undo: the versions that it took back. */
  reverts?: number[];
}

/** A note's versions, oldest first, and their texts. */
export interface History<V extends Version = Version> {
  versions: V[];
  read(sha256: string): string;
}

/** A line as one version made it. Later versions that leave it alone hold the same object. */
export interface Line {
  text: string;
  /**
   * `written`: its words are new, or changed from those of `sources`. `copied`: its one source was given another indent
   * or bullet. `moved`: its source was put elsewhere. `returned`: a restore, an undo or the session that deleted it brought its source back.
   * `merged`: the server or a worker made it of its sources.
   */
  how: "written" | "copied" | "moved" | "returned" | "merged";
  /** The version that made it, or that made the line which has returned in it. */
  madeIn: number;
  /** The versions that did so on their own account: two if both sides of a merge added it, and none for a merge. */
  writers: number[];
  sources: Line[];
  /** The earlier line that first had its words, if there is one. */
  origin?: Line;
  /** The other side of a clash that was settled for this line. */
  rivals?: Line[];
  place: Place;
  /** The versions that deleted or reworded it. */
  droppedBy: number[];
}

/** What a line has in common with its rewordings, so that its neighbours can find it again. */
export interface Place {
  movedBy: number[];
}

/** What one version took out of a text, or moved within it. */
export interface Removal {
  version: Version;
  from: Line[];
  /** Indices into `from`, in order. */
  at: number[];
}

/** Thrown where following a note's history would take too much time or memory. */
export class TooLong extends Error {}

/** What a line says, whatever its indent, bullet, number or clash label. It is empty if the line has no words. */
export function keyOf(text: string): string {
  if (!isWord(text) || isMarker(text)) return "";
  const field =
    text.includes("recall-clash") || text.includes("also") ? unlabelled(text.trim()) : text.trim();
  return field.replace(/^(?:[-*+]|\d{1,9}[.)])\s+/, "").replace(/\s\s+|\t/g, " ");
}

/** Whether it has the very words of its one source. */
export const isCarried = ({ how }: Line) => how !== "written" && how !== "merged";
export const originOf = (line: Line) => line.origin ?? line;

/** Claude Code sets these fields whenever it saves a note. Setting one again changes nobody's words. */
export const isStamp = (text: string) => /^ *(?:modified|originSessionId): \S+$/.test(text);
export const isBlank = (text: string) => text.trim() === "";
export const isHeading = (text: string) => /^#{1,6} /.test(text);

/** The versions that stand taken back. An undo that has itself been undone, or is among `undoing`, takes back nothing. */
export function undoneIn(
  versions: Pick<Version, "id" | "reverts">[],
  undoing: Set<number> = new Set(),
): Set<number> {
  const undone = new Set<number>();
  for (const { id, reverts = [] } of versions.toReversed()) {
    if (!undone.has(id) && !undoing.has(id)) for (const reverted of reverts) undone.add(reverted);
  }
  return undone;
}
