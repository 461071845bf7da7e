import { isDeepStrictEqual } from "node:util";
import type { Grant } from "../protocol/people.js";
import type { Roster, Standing } from "../protocol/reach.js";
import { notFound } from "../protocol/refusal.js";
import { revokeAllOf } from "./credentials.js";
import type { Page, Reader } from "./sql.js";
import type { Transaction } from "./transaction.js";

export interface PersonRow {
  name: string;
  grant: Grant;
  invitationSha256?: string;
  invitationExpiresAt?: string;
  invitedAt: string;
  joinedAt?: string;
  removedAt?: string;
}

/** In any state. */
export function findPerson(db: Reader, name: string): PersonRow | undefined {
  return db.get("SELECT * FROM people WHERE name = ?", name);
}

export function requirePerson(db: Reader, name: string): PersonRow {
  const person = findPerson(db, name);
  if (!person) throw notFound("nobody has that name; 'recall people list' shows who does");
  return person;
}

export function findInvited(db: Reader, invitationSha256: string): PersonRow | undefined {
  return db.get("SELECT * FROM people WHERE invitation_sha256 = ?", invitationSha256);
}

export const hasMembers = (db: Reader) => db.value("SELECT 1 FROM people") !== undefined;

export const memberNames = (db: Reader) => db.values<string>("SELECT name FROM people");

/** Newest first. `position` is what a page continues from. */
export function listPeople(db: Reader, { before, size }: Page): (PersonRow & { position: number })[] {
  return db.all(
    "SELECT rowid AS position, * FROM people WHERE rowid < ? ORDER BY rowid DESC LIMIT ?",
    before,
    size,
  );
}

export function deviceUseOf(
  db: Reader,
  name: string,
): { deviceCount: number; lastSeen?: string } | undefined {
  return db.get(
    "SELECT count(*) FILTER (WHERE revoked_at IS NULL) AS device_count, max(last_seen) AS last_seen FROM devices WHERE person = ?",
    name,
  );
}

/** The device that used a member's invitation. It is not ephemeral, so its row stays. */
export function firstDeviceOf(db: Reader, name: string): string | undefined {
  return db.value("SELECT id FROM devices WHERE person = ? ORDER BY rowid", name);
}

/** It reads the database each time that it is asked, which only a key with one of the two prefixes makes it do. */
export function rosterOf(db: Reader): Roster {
  return {
    has: (name) => db.value("SELECT 1 FROM people WHERE name = ?", name) !== undefined,
    sharedPatterns: () => db.values("SELECT pattern FROM shared_patterns"),
  };
}

/** What a credential is told of itself. Undefined if nobody has been invited and it is not limited to some projects. */
export function membershipOf(db: Reader, { person, limits }: Pick<Standing, "person" | "limits">) {
  if (person) return { person, grant: findPerson(db, person)?.grant, limits };
  if (!hasMembers(db)) return limits?.projects.length ? { limits } : undefined;
  return { grant: { team: rosterOf(db).sharedPatterns(), readOnly: false }, limits };
}

/** Adds a member with their leaf, or starts afresh one who never joined. Without an invitation, it only takes the name. */
export function insertPerson(
  tx: Transaction,
  name: string,
  grant: Grant,
  invitation?: { sha256: string; expiresAt: string },
): void {
  tx.run(
    `INSERT OR REPLACE INTO people (name, grant, invitation_sha256, invitation_expires_at, invited_at)
     VALUES (?, ?, ?, ?, ?)`,
    ...[name, grant, invitation?.sha256, invitation?.expiresAt, tx.at],
  );
  share(tx, grant);
  tx.record({
    action: "person_invite",
    subject: {
      person: name,
      team: grant.team,
      read_only: grant.readOnly,
      expires_at: invitation?.expiresAt ?? null,
    },
  });
}

export function markJoined(tx: Transaction, name: string): void {
  tx.run("UPDATE people SET joined_at = ?, invitation_expires_at = NULL WHERE name = ?", tx.at, name);
}

/** Appends a leaf unless nothing changed. */
export function setGrant(tx: Transaction, { name, grant: former }: PersonRow, grant: Grant): void {
  if (isDeepStrictEqual(former, grant)) return;
  tx.run("UPDATE people SET grant = ? WHERE name = ?", grant, name);
  share(tx, grant);
  tx.record({
    action: "person_limit",
    subject: { person: name, team: grant.team, read_only: grant.readOnly },
  });
}

function share(tx: Transaction, { team }: Grant): void {
  for (const pattern of team) tx.run("INSERT OR IGNORE INTO shared_patterns VALUES (?)", pattern);
}

const NO_INVITATION = "invitation_sha256 = NULL, invitation_expires_at = NULL";

/** Ends a member's invitation and credentials, in one leaf. A repeat changes and appends nothing. */
export function removePerson(tx: Transaction, name: string): void {
  const sql = `UPDATE people SET removed_at = ?, ${NO_INVITATION} WHERE name = ? AND removed_at IS NULL`;
  if (tx.run(sql, tx.at, name) === 0) return;
  revokeAllOf(tx, name);
  tx.record({ action: "person_remove", subject: { person: name } });
}

export const clearInvitations = (tx: Transaction) => tx.run(`UPDATE people SET ${NO_INVITATION}`);

/** The keys that start with `prefix` and of which the server keeps anything: notes, a remote, or that it was retired. */
export function keysInUse(db: Reader, prefix: string): string[] {
  const from = (table: string) =>
    `SELECT project_key FROM ${table} WHERE project_key >= ? AND project_key < ?`;
  const tables = ["files", "project_remotes", "project_roots", "retired_projects"];
  // Both prefixes end in an ASCII character, whose successor bounds the range.
  const end = prefix.slice(0, -1) + String.fromCharCode(prefix.charCodeAt(prefix.length - 1) + 1);
  return db.values(tables.map(from).join(" UNION "), ...tables.flatMap(() => [prefix, end]));
}

/** Drops the sessions and credentials that no version names any longer. */
export function dropUnusedAuthors(tx: Transaction, person: string): void {
  tx.run(
    "DELETE FROM authors WHERE person = ? AND NOT EXISTS (SELECT 1 FROM versions WHERE author_id = authors.author_id)",
    person,
  );
}

/** The projects that have a live note in a folder of this name, in any case. */
export function projectsWithFolder(db: Reader, folder: string): string[] {
  return db.values(
    "SELECT DISTINCT project_key FROM files WHERE NOT deleted AND file_path LIKE ?",
    `${folder}/%`,
  );
}
