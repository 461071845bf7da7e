import type { Reader } from "./sql.js";
import { VERSIONS, type VersionRow } from "./versions.js";

// Every query here takes the keys that it may look at, so that no answer depends on any other project.

const IN_PROJECTS = "+project_key IN (SELECT value FROM json_each(?))";
/** A rename is one version of its note. The tombstone that it leaves at the old path is not another. */
const NO_TOMBSTONE = "renamed_to IS NULL";

/** Anyone can name any id, so two people's sessions are never the same one. */
export interface SessionRef {
  session: string;
  person: string;
}

/** A device, token or authkey, and the time from which its versions count. */
export interface DeviceRef {
  device: string;
  person: string;
  since: string;
}

/** The sessions with exactly this id, or else those whose ids start with it. At most 100. */
export function sessionsStartingWith(db: Reader, prefix: string, projectKeys: string[]): SessionRef[] {
  const found = db.all<SessionRef>(
    `SELECT DISTINCT session, person FROM authors
     WHERE session >= ? AND session < ? || char(0x10FFFF) AND session != ''
       AND EXISTS (SELECT 1 FROM versions WHERE author_id = authors.author_id AND ${IN_PROJECTS})
     ORDER BY session, person LIMIT 100`,
    ...[prefix, prefix, projectKeys],
  );
  return found[0]?.session === prefix ? found.filter(({ session }) => session === prefix) : found;
}

/** Each session once, with its last version, newest first. Only those whose last is before a version are listed. */
export function* sessionsBefore(db: Reader, before: number, since: string, projectKeys: string[]) {
  const seen = new Set<string>();
  for (const row of db.each<SessionRef & { id: number }>(
    `SELECT id, session, person FROM versions NOT INDEXED CROSS JOIN authors USING (author_id)
     WHERE id < ? AND created_at >= ? AND session != '' AND ${IN_PROJECTS} ORDER BY id DESC`,
    ...[before, since, projectKeys],
  )) {
    const key = `${row.person}\0${row.session}`;
    if (seen.has(key)) continue;
    seen.add(key);
    const hasLater = db.value(
      `SELECT 1 FROM authors CROSS JOIN versions USING (author_id)
       WHERE session = ? AND person = ? AND id >= ? AND ${IN_PROJECTS}`,
      ...[row.session, row.person, before, projectKeys],
    );
    if (!hasLater) yield row;
  }
}

/** A version, with the text that it was made from. */
export interface BasedVersion extends VersionRow {
  baseSha256?: string;
  isBaseForgotten?: number;
}

/** Oldest first. */
export function versionsOfSession(
  db: Reader,
  { session, person }: SessionRef,
  projectKeys: string[],
): BasedVersion[] {
  return db.all(
    `SELECT version.*, base.sha256 AS base_sha256, base.forgotten AS is_base_forgotten
     FROM (${VERSIONS} WHERE session = ? AND person = ? AND ${IN_PROJECTS} AND ${NO_TOMBSTONE}) AS version
       LEFT JOIN versions AS base ON base.id = version.base_id
     ORDER BY version.id`,
    ...[session, person, projectKeys],
  );
}

const BY_DEVICE = "? IN (source_env, credential_name, credential_id, authkey_id)";

/** The people who have written with a device of that name or id. */
export function peopleWithDevice(db: Reader, device: string, projectKeys: string[]): string[] {
  return db.values(
    `SELECT DISTINCT person FROM versions NOT INDEXED CROSS JOIN authors USING (author_id)
     WHERE ${BY_DEVICE} AND ${IN_PROJECTS} ORDER BY person`,
    ...[device, projectKeys],
  );
}

export type Written = Pick<VersionRow, "id" | "noteId" | "projectKey" | "createdAt" | "reverts">;

/** What a session or a device wrote, oldest first. */
export function writtenBy(
  db: Reader,
  who: SessionRef | DeviceRef,
  projectKeys: string[],
  limit: number,
): Written[] {
  const [from, ...parameters] =
    "session" in who
      ? ["authors CROSS JOIN versions USING (author_id) WHERE session = ?", who.session]
      : [
          `versions NOT INDEXED CROSS JOIN authors USING (author_id) WHERE created_at >= ? AND ${BY_DEVICE}`,
          who.since,
          who.device,
        ];
  return db.all(
    `SELECT id, note_id, project_key, created_at, reverts FROM ${from}
       AND person = ? AND ${IN_PROJECTS} AND ${NO_TOMBSTONE} ORDER BY id LIMIT ?`,
    ...[...parameters, who.person, projectKeys, limit],
  );
}

/** A session's first few versions, in any project. */
export function firstVersionsOf(db: Reader, { session, person }: SessionRef, limit: number) {
  return db.all<Pick<VersionRow, "id" | "noteId">>(
    "SELECT id, note_id FROM authors CROSS JOIN versions USING (author_id) WHERE session = ? AND person = ? LIMIT ?",
    ...[session, person, limit],
  );
}

/** The versions of a note that took others back, oldest first. */
export function undosOf(db: Reader, noteId: number, afterId = 0): Pick<VersionRow, "id" | "reverts">[] {
  return db.all(
    "SELECT id, reverts FROM versions WHERE note_id = ? AND id > ? AND reverts IS NOT NULL ORDER BY id",
    ...[noteId, afterId],
  );
}
