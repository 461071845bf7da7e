import { blame } from "../history/blame.js";
import { TooLong } from "../history/model.js";
import { notFound, Refusal } from "../protocol/refusal.js";
import { forgotten } from "../store/contents.js";
import { historyOf } from "../store/history.js";
import { noteIdAt, renamedTo } from "../store/note-ids.js";
import type { Reader } from "../store/sql.js";
import { type FileRef, findVersion, lastVersionAt, type VersionRow } from "../store/versions.js";
import { noSuchVersion } from "./restore.js";

/** More lines than this cannot fit in a page. */
const MAX_PAGE_LINES = 50_000;

interface BlameQuery extends FileRef {
  /** 0 for the current one. */
  versionId: number;
  /** How many lines to pass over. */
  offset: number;
}

export const TOO_LONG =
  "this note's history is too long to follow line by line; 'recall log FILE' lists its versions";

/** A version's lines from an offset on, each with the version that wrote it. */
export function blameNote(db: Reader, query: BlameQuery) {
  const version = chooseVersion(db, query);
  if (version.forgotten) throw forgotten();
  try {
    const lines = blame(historyOf(db, version.noteId), version.id);
    return { version, total: lines.length, lines: lines.slice(query.offset, query.offset + MAX_PAGE_LINES) };
  } catch (error) {
    throw error instanceof TooLong ? new Refusal("too_large", TOO_LONG) : error;
  }
}

export const BLAME = { module: import.meta.url, run: blameNote };

function chooseVersion(db: Reader, query: BlameQuery): VersionRow {
  const last = lastVersionAt(db, query);
  if (!last) throw notFound("this project has no such file; check project_key and file_path");
  if (query.versionId) {
    const version = findVersion(db, query.projectKey, query.versionId);
    if (!version || (version.filePath !== query.filePath && version.noteId !== noteIdAt(db, query)))
      throw noSuchVersion();
    return version;
  }
  if (last.kind !== "delete") return last;
  const newPath = renamedTo(db, query);
  throw notFound(
    newPath
      ? `that note was renamed to ${JSON.stringify(newPath)}; give that name`
      : "that note is deleted; give one of the versions that 'recall log FILE' lists",
  );
}
