import type { File, Version } from "../../gen/recall/v1/file_pb.js";
import { api, SOURCE_ENV } from "./api.js";
import { notify, toast } from "./components/notices.js";
import { reasonOf } from "./errors.js";
import { useLoad } from "./load.js";
import type { NoteRef } from "./route.js";

/** A note as it is. Each view of it that opens asks the server again. */
export function useFile(note: NoteRef) {
  return useLoad(["file", note], async () => {
    try {
      return (await api.sync.getFile(note)).file;
    } catch (cause) {
      throw reasonOf(cause) === "not_found" ? new Error("This project has no such note.", { cause }) : cause;
    }
  });
}

/** The newest version of a note that passes a test. */
export async function findVersion(
  note: NoteRef,
  test: (version: Version) => boolean,
): Promise<Version | undefined> {
  // It is nearly always among the newest few.
  for (let pageToken = "", pageSize = 20; ; pageSize = 1000) {
    const page = await api.sync.listVersions({ ...note, pageSize, pageToken });
    const found = page.versions.find(test);
    if (found || !page.nextPageToken) return found;
    pageToken = page.nextPageToken;
  }
}

/** Brings a version back, unless the note is no longer what the reader has `seen`. */
export async function restore(note: NoteRef, seen: File, version: Version, pushId: string): Promise<void> {
  const { file } = await api.sync.restoreFile({
    ...note,
    versionId: version.id,
    expectedSeq: seen.seq,
    pushId,
    sourceEnv: SOURCE_ENV,
  });
  if (file?.sha256 === version.sha256) toast(seen.deleted ? "Note restored" : "Version restored");
  else sayOvertaken(note, "restored", file);
}

/** Deletes a note, unless it is no longer what the reader has `seen`. */
export async function remove(note: NoteRef, seen: File, pushId: string): Promise<void> {
  const request = { ...note, baseSha256: seen.sha256, refuseStale: true, pushId, sourceEnv: SOURCE_ENV };
  await api.sync.push({ ...request, deleted: true });
  const { file } = await api.sync.getFile(note);
  if (file?.deleted) toast("Note deleted");
  else sayOvertaken(note, "deleted", file);
}

/** A repeat succeeds if the first try did, whatever has become of the note since. */
function sayOvertaken({ filePath }: NoteRef, done: string, now?: File): void {
  const since = now?.renamedTo ? "renamed" : now?.deleted ? "deleted" : "written again";
  notify(`${filePath} was ${done}, but has since been ${since}.`);
}
