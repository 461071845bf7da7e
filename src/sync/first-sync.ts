// A note on the disk and the server's note of that name may have grown apart with no version in common.
import { linkTarget } from "../merge/index-line.js";
import type { Fetched } from "./fetch.js";
import { INDEX, isListedBy } from "./note-names.js";
import type { Preference } from "./run.js";
import type { Scan } from "./scan.js";
import type { Draft } from "./send.js";
import { ABSENT, baseOf, type SyncState } from "./state.js";

/** The drafts for notes that the server has, or has deleted, and that share no version with it. */
export function findUnrelated({ files }: SyncState, drafts: Draft[]): Draft[] {
  return drafts.filter(({ filePath, baseSha256, detached }) => {
    const file = files[filePath];
    // A note that was synced and deleted here is known to be gone, and writing it again is no dispute.
    const isKnown = baseOf(file) !== ABSENT || (file?.server?.sha256 === ABSENT && file.bases.length > 0);
    return !detached && baseSha256 === undefined && file?.server !== undefined && !isKnown;
  });
}

/** The writes that make one side's text the note. The other's stays in the history. */
export function prefer(
  preference: Preference,
  draft: Draft,
  theirs: Fetched,
  state: SyncState,
  scan: Scan,
): Draft[] {
  const { filePath, content = "" } = draft;
  const isNewer = (scan.notes.get(filePath)?.modifiedAt ?? 0) > Date.parse(theirs.file?.updatedAt ?? "");
  const isLocal = preference === "local" || (preference === "newer" && isNewer);
  const write = isLocal
    ? { ...draft, baseSha256: theirs.file?.sha256 || undefined }
    : { ...draft, historyOnly: true };
  if (filePath !== INDEX) return [write];

  // A note that only the losing side has stays, and an agent finds it only through its line in the index.
  const isOnServer = (path: string) => Boolean(state.files[path]?.server?.sha256);
  const onlyTheirs = Object.keys(state.files).filter((path) => isOnServer(path) && !scan.notes.has(path));
  const onlyOurs = [...scan.notes.keys()].filter((path) => !state.files[path]?.server);
  const [winner, loser] = isLocal ? [content, theirs.text ?? ""] : [theirs.text ?? "", content];
  const targets = linesOf(winner).map(linkTarget);
  const unlisted = (isLocal ? onlyTheirs : onlyOurs).filter(
    (path) => !targets.some((target) => isListedBy(target, path)),
  );
  const kept = withHeadings(loser, (line) => unlisted.some((path) => isListedBy(linkTarget(line), path)));
  if (kept.length === 0) return [write];
  // It has no base, so the server's merge files each line under its heading, and removes nothing.
  const title = linesOf(winner).filter(isTitle).slice(0, 1);
  return [write, { filePath, content: `${[...title, ...kept].join("\n")}\n`, detached: true }];
}

const linesOf = (text: string) => text.replace(/^\uFEFF/, "").split(/\r\n?|\n/);
const isTitle = (line: string) => line.startsWith("# ");

/** The wanted lines of an index, each after the headings that it is under, but for a title that heads them all. */
function withHeadings(index: string, isWanted: (line: string) => boolean): string[] {
  const lines = linesOf(index);
  const hasOneTitle = lines.filter(isTitle).length === 1;
  const depthOf = (line: string) => /^(#{1,6}) /.exec(line)?.[1]?.length ?? 0;
  const kept: string[] = [];
  let unwritten: string[] = [];
  for (const line of lines.filter((line) => !(hasOneTitle && isTitle(line)))) {
    if (depthOf(line) > 0) unwritten = [...unwritten.filter((outer) => depthOf(outer) < depthOf(line)), line];
    else if (isWanted(line)) kept.push(...unwritten.splice(0), line);
  }
  return kept;
}
