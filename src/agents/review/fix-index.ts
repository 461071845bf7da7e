import { posix } from "node:path";
import { FOLDER_NAMES } from "../../client/folder-kinds.js";
import { shownPath } from "../../client/home/state-file.js";
import { spelling } from "../../client/near-name.js";
import { pathsOf } from "../../client/problems.js";
import { indexLineFor } from "../../client/workspace/index-lines.js";
import { statusOf } from "../../client/workspace/status.js";
import {
  INDEX,
  type LocalNote,
  readText,
  type Workspace,
  writeText,
} from "../../client/workspace/workspace.js";
import { linkTarget } from "../../merge/index-line.js";
import { groupBy } from "../../merge/match.js";
import { summaryOf } from "../../merge/summary.js";
import type { Finding } from "./findings.js";
import { linksOn, pathsMeantBy, WHOLE_LINK } from "./links.js";
import { openingOf, type ReadNote } from "./note-lines.js";
import { readNotes } from "./review.js";

/** Where `normalizeEndings` ends a line, so that the numbers of the findings hold. */
const LINE_END = /(?<=\n|\r(?!\r{0,7}\n))/;

export interface IndexFix {
  index: LocalNote;
  /** Undefined if there is no index yet. */
  before: string | undefined;
  after: string;
}

/**
 * What each index must become to mend these findings: a line for each note that has none, no line for a note that is
 * gone, and the new path in the line of one that was moved. Every other line keeps its bytes. Nothing is written.
 */
export function planIndexFixes(workspace: Workspace, findings: Finding[]): IndexFix[] {
  const { notes, folders } = readNotes(workspace);
  const { problems } = statusOf(workspace);
  // These are on the server and may be back here soon. Removing their lines would take them from every machine.
  const away = new Set((["missing", "held", "skipped"] as const).flatMap((kind) => pathsOf(problems, kind)));
  const unlistedPaths = new Set(
    findings.flatMap(({ kind, places }) => (kind === "unlisted" ? places[0].path : [])),
  );

  return folders.flatMap((folder) => {
    if (folder.readOnly) return [];
    const path = shownPath(folder, INDEX);
    const index = notes.find((note) => note.path === path);
    const deadLinks = new Set(
      findings.flatMap((found) =>
        found.kind === "dead_link" && found.places[0].path === path ? found.target : [],
      ),
    );
    const unlisted = new Set(notes.filter((note) => note.folder === folder && unlistedPaths.has(note.path)));
    const byName = groupBy(unlisted, ({ filePath }) => spelling(posix.basename(filePath)));
    const lines = index?.content.split(LINE_END) ?? [];

    for (const line of index?.lines ?? []) {
      const [link = "", ...others] = linksOn(line);
      if (line.kind !== "prose" || !linkTarget(line.text) || !deadLinks.has(link)) continue;
      const meant = pathsMeantBy(link, INDEX);
      if (!isOwnPath(link) || meant.some((to) => away.has(shownPath(folder, to)))) continue;
      const [moved, rival] = byName.get(spelling(posix.basename(meant.at(-1) ?? ""))) ?? [];
      const text = lines[line.line - 1] ?? "";
      if (moved && !rival && unlisted.delete(moved)) {
        const at = text.indexOf(link, text.indexOf("]("));
        lines[line.line - 1] = text.slice(0, at) + linkTarget(lineFor(moved)) + text.slice(at + link.length);
      } else if (others.every((other) => deadLinks.has(other)))
        lines[line.line - 1] = text.startsWith("\uFEFF") ? "\uFEFF" : "";
    }

    const ending = /\r{0,8}\n|\r/.exec(index?.content ?? "")?.[0] ?? "\n";
    const kept = lines.join("");
    const added = [...unlisted].map((note) => lineFor(note) + ending).join("");
    const after = kept + (added && !/(^\uFEFF?|[\r\n])$/.test(kept) ? ending : "") + added;
    if (after === (index?.content ?? "")) return [];
    return {
      index: { path, projectKey: folder.projectKey, filePath: INDEX, folder },
      before: index?.content,
      after,
    };
  });
}

/** A link out of the folder, or into another, may be sound on another branch or machine. */
function isOwnPath(link: string): boolean {
  return !["..", "", "~", ...FOLDER_NAMES].includes(posix.normalize(link).split("/")[0] ?? "");
}

function lineFor(note: ReadNote): string {
  const opening = openingOf(note).text.replace(/^[\s>#*+-]+/, "");
  // A link in it would be read from the index's folder, and may be dead from there.
  const hook = (summaryOf(note.content).description || opening).replace(WHOLE_LINK, "$1$2");
  return indexLineFor(note.filePath, hook);
}

/** Writes all of them, or none if an index is no longer as it was. */
export async function applyIndexFixes(workspace: Workspace, fixes: IndexFix[]): Promise<void> {
  const changed = fixes.find(({ index, before }) => readText(workspace, index) !== before);
  if (changed)
    throw new Error(`${changed.index.path} has just changed, so nothing was written; run this again`);
  for (const { index, after } of fixes) await writeText(index, after);
}
