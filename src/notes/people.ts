import { isDeepStrictEqual } from "node:util";
import type { AuditEvent } from "../audit/actions/index.js";
import { DAY_MS, isoTime } from "../platform/clock.js";
import { newId } from "../protocol/ids.js";
import {
  type Grant,
  grantCovers,
  keyInSpace,
  TEAM_FOLDER,
  teamKey,
  teamProjectIn,
} from "../protocol/people.js";
import { placeOf } from "../protocol/reach.js";
import { invalid, notFound, Refusal } from "../protocol/refusal.js";
import { sha256 } from "../protocol/sha256.js";
import { readAlike } from "../protocol/skeletons.js";
import { type DeviceRow, findDevice, insertDevice } from "../store/devices.js";
import {
  findInvited,
  findPerson,
  firstDeviceOf,
  insertPerson,
  keysInUse,
  markJoined,
  memberNames,
  projectsWithFolder,
  removePerson,
  requirePerson,
  rosterOf,
  setGrant,
} from "../store/people.js";
import type { Reader } from "../store/sql.js";
import type { Transaction } from "../store/transaction.js";
import { eraseSpace } from "./spaces.js";

const INVITATION_MS = 7 * DAY_MS;
/** The owner's clients are sent all of these at each sync. */
const MAX_SHARED_PATTERNS = 1000;

/** A name is part of keys and of commands, so it holds nothing that means something in a pattern, a path or a shell. */
const NAME = /^[\p{L}\p{N}][\p{L}\p{M}\p{N}._-]{0,31}$/u;

/** Returns the secret. */
export function invitePerson(tx: Transaction, name: string, grant: Grant): string {
  if (!NAME.test(name)) {
    throw invalid(
      "name must be 1 to 32 letters, digits, '.', '_' or '-', and start with a letter or a digit",
    );
  }
  if (readAlike(name, "owner")) throw invalid("'owner' stands for this server's owner; use another name");
  const known = findPerson(tx, name);
  // A second invitation would let whoever holds it, the owner included, into the first person's space.
  if (known?.joinedAt) {
    const remedy = known.removedAt
      ? "invite them under another"
      : "they add machines themselves, and 'recall people limit' changes their grant";
    throw new Refusal(
      "name_taken",
      `${name} has joined before, and a name is never given out again; ${remedy}`,
    );
  }
  refuseTakenName(tx, name);
  refuseCapture(tx, name, grant);

  const secret = newId("invitation");
  insertPerson(tx, name, grant, {
    sha256: sha256(secret),
    expiresAt: isoTime(Date.parse(tx.at) + INVITATION_MS),
  });
  return secret;
}

function refuseTakenName(db: Reader, name: string): void {
  const alike = memberNames(db).find((other) => other !== name && readAlike(other, name));
  if (alike) throw new Refusal("name_taken", `that name reads the same as ${alike}; use another`);
  const [key] = keysInUse(db, keyInSpace(name, ""));
  if (key) {
    throw new Refusal(
      "keys_in_use",
      `your project ${JSON.stringify(key)} would become ${name}'s; use another name`,
    );
  }
}

/** Refuses a grant that would hand the team a key of the owner's, or give another meaning to a folder that has notes. */
function refuseCapture(db: Reader, name: string, grant: Grant): void {
  const roster = rosterOf(db);
  const shared = { team: roster.sharedPatterns() };
  if (new Set([...shared.team, ...grant.team]).size > MAX_SHARED_PATTERNS) {
    throw invalid(
      `a server's grants have at most ${MAX_SHARED_PATTERNS} patterns over time; use earlier ones`,
    );
  }
  const gains = (former: Pick<Grant, "team">, project: string) =>
    grantCovers(grant, project) && !grantCovers(former, project);

  const key = keysInUse(db, teamKey("")).find((key) => gains(shared, teamProjectIn(key) ?? ""));
  if (key) {
    const remedy =
      "narrow the pattern, or free the key with 'recall-server admin rename' and then 'recall-server admin reopen'";
    throw new Refusal(
      "keys_in_use",
      `your project ${JSON.stringify(key)} would become the team's; ${remedy}`,
    );
  }

  const former = findPerson(db, name)?.grant ?? { team: [] };
  for (const key of projectsWithFolder(db, TEAM_FOLDER)) {
    const { isTeam, person, project } = placeOf(roster, key);
    if (isTeam || !(person ? person === name && gains(former, project) : gains(shared, project))) continue;
    const where = person ? `a project of ${name}'s` : `your project ${JSON.stringify(key)}`;
    throw new Refusal(
      "keys_in_use",
      `${where} has private notes in ${TEAM_FOLDER}/, which would become the team's folder; move them, or narrow the pattern`,
    );
  }
}

/** `expected` is the grant that the caller saw. A repeat finds its own in that one's place, and is not refused. */
export function limitPerson(tx: Transaction, name: string, grant: Grant, expected?: Grant): void {
  const person = requirePerson(tx, name);
  if (person.removedAt)
    throw notFound(`${name} was removed, and so has no grant; invite them under another name`);
  if (expected && ![expected, grant].some((known) => isDeepStrictEqual(known, person.grant)))
    throw new Refusal("stale_limits", "the grant has changed since you saw it; look at it again");
  refuseCapture(tx, name, grant);
  setGrant(tx, person, grant);
}

/** Makes a machine its member's first device. A repeat gets the same one, since the first answer may have been lost. */
export function acceptInvitation(
  tx: Transaction,
  machine: Pick<DeviceRow, "name" | "publicKey" | "agent">,
  secret: string,
): DeviceRow {
  const refusal = (state: string, remedy = "ask the owner to run 'recall invite' again") =>
    new Refusal("invitation_invalid", `this invitation ${state}; ${remedy}`);
  const invited = findInvited(tx, sha256(secret));
  if (!invited) throw refusal("is not one of this server's, or was withdrawn");
  const { name: person, invitationExpiresAt } = invited;
  if (!invitationExpiresAt) {
    const first = findDevice(tx, firstDeviceOf(tx, person) ?? "");
    if (first?.publicKey === machine.publicKey && !first.revokedAt) return first;
    throw refusal(
      "has been used",
      "if that was you, run 'recall connect URL' here and approve its code on your first machine; if not, tell the owner",
    );
  }
  if (invitationExpiresAt <= tx.at) throw refusal("has expired");

  const device: DeviceRow = {
    ...machine,
    id: newId("device"),
    person,
    scope: "admin",
    ephemeral: false,
    createdAt: tx.at,
  };
  markJoined(tx, person);
  tx.record({ action: "person_join", subject: { ...insertDevice(tx, device), person } });
  return device;
}

export const PEOPLE_ACTIONS = ["person_invite", "person_limit", "person_remove", "space_erase"] as const;

/**
 * Repeats, in a restored snapshot, what was done to a member since. A later invitation is repeated without its secret:
 * its name and patterns must keep their meaning for the machines that already use them.
 */
export function repeatForPerson(tx: Transaction, { action, subject }: AuditEvent): void {
  if (action === "person_invite" || action === "person_limit") {
    const known = findPerson(tx, subject.person);
    const grant = { team: subject.team, readOnly: subject.read_only };
    if (known && !known.removedAt) setGrant(tx, known, grant);
    else if (!known?.joinedAt && action === "person_invite") insertPerson(tx, subject.person, grant);
  } else if (action === "person_remove") {
    removePerson(tx, subject.person);
  } else if (action === "space_erase" && findPerson(tx, subject.person)?.removedAt) {
    eraseSpace(tx, subject.person);
  }
}
