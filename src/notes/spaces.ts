// What follows, for notes, from a key being a member's or the team's.
import { grantCovers, isInTeamFolder, keyInSpace, TEAM_FOLDER, teamKey } from "../protocol/people.js";
import { isSamePlace, placeOf } from "../protocol/reach.js";
import { invalid, Refusal } from "../protocol/refusal.js";
import { eraseContents } from "../store/erase.js";
import { findLiveFile, hasFiles } from "../store/files.js";
import { dropUnusedAuthors, findPerson, keysInUse, requirePerson, rosterOf } from "../store/people.js";
import { eraseProjectRows } from "../store/projects.js";
import type { Reader } from "../store/sql.js";
import type { Transaction } from "../store/transaction.js";
import type { FileRef } from "../store/versions.js";

/** The member in whose space the key is, if any. */
export function spaceOf(db: Reader, projectKey: string): string | undefined {
  return placeOf(rosterOf(db), projectKey).person;
}

/** A client that knows nothing of team notes takes their folder for part of the project, and would upload it. */
export function refuseTeamFolder(db: Reader, note: FileRef): void {
  if (!isInTeamFolder(note.filePath) || findLiveFile(db, note)) return;
  const roster = rosterOf(db);
  const { isTeam, person, project } = placeOf(roster, note.projectKey);
  // A member without a grant is not refused, since that would tell them that the project has team notes.
  const grant = (person && findPerson(db, person)?.grant) || { team: roster.sharedPatterns() };
  if (isTeam || !grantCovers(grant, project) || !hasFiles(db, teamKey(project))) return;
  throw new Refusal(
    "team_folder",
    `${TEAM_FOLDER}/ holds this project's team notes, whose key is ${JSON.stringify(teamKey(project))}; write there, upgrade Recall here, or use another path`,
  );
}

/** A carry sends a key's machines, and names the new key, to everyone who reaches the old one. */
export function refuseCarryAcross(db: Reader, from: string, to: string): void {
  if (isSamePlace(rosterOf(db), from, to)) return;
  throw invalid("notes are not carried between the team and a person; use 'recall promote' for each note");
}

/** Drops a removed member's projects, and every text that only they had. The bytes linger in the file until `scrub`. */
export function eraseSpace(
  tx: Transaction,
  name: string,
): { projects: number; files: number; versions: number } {
  if (!requirePerson(tx, name).removedAt) {
    throw invalid(`${name} is still a member; run 'recall people remove ${name}' first`);
  }
  const dropped = keysInUse(tx, keyInSpace(name, "")).map((key) => eraseProjectRows(tx, key));
  const sum = (count: "files" | "versions") => dropped.reduce((total, project) => total + project[count], 0);
  tx.record({ action: "space_erase", subject: { person: name } });
  dropUnusedAuthors(tx, name);
  eraseContents(tx, []);
  return {
    projects: dropped.filter(({ files }) => files > 0).length,
    files: sum("files"),
    versions: sum("versions"),
  };
}
