import { z } from "zod";
import { PeopleService } from "../../../gen/recall/v1/people_service_pb.js";
import { type Grant, normalGrant, spaceNameIn } from "../../protocol/people.js";
import { flag, id, time } from "../leaf.js";
import type { Ledger } from "../ledger.js";
import { must } from "../violation.js";
import { action, type Body, OWNER } from "./action.js";
import { addDevice, askedName, device } from "./credentials.js";

const { method: people } = PeopleService;

const grant = { person: id, team: z.array(id), read_only: flag };

function askedGrant(body: Body) {
  const asked = (body.grant ?? {}) as { team?: string[]; read_only?: boolean };
  const { team, readOnly } = normalGrant({ team: asked.team, readOnly: asked.read_only });
  return { person: askedName(body.name), team, read_only: readOnly };
}

function share(ledger: Ledger, { team, read_only }: { team: string[]; read_only: boolean }): Grant {
  for (const pattern of team) ledger.sharedPatterns.add(pattern);
  return { team, readOnly: read_only };
}

/** The host repeats these after a restore. */
export const PEOPLE_ACTIONS = {
  /** One by the host has no secret, and so no expiry. */
  person_invite: action({
    by: [...OWNER, "host"],
    subject: { ...grant, expires_at: time.nullable() },
    rpcs: [people.invitePerson],
    asks: askedGrant,
    replay(ledger, subject) {
      must(!ledger.people.get(subject.person)?.joined, `${subject.person} has joined already`);
      ledger.people.set(subject.person, { grant: share(ledger, subject), joined: false, removed: false });
    },
  }),

  /** The invitation was used by this device. */
  person_join: action({
    by: ["server"],
    subject: { ...device, person: id },
    replay(ledger, subject) {
      const member = ledger.member(subject.person);
      must(!member.joined, `the invitation of ${subject.person} was used twice`);
      must(
        subject.scope === "admin" && !subject.ephemeral && !subject.authkey_id,
        "a member's first device has the admin scope, no authkey, and is not ephemeral",
      );
      member.joined = true;
      addDevice(ledger, subject);
    },
  }),

  person_limit: action({
    by: [...OWNER, "host"],
    subject: grant,
    rpcs: [people.limitPerson],
    asks: askedGrant,
    replay(ledger, subject) {
      ledger.member(subject.person).grant = share(ledger, subject);
    },
  }),

  /** All of the member's devices, authkeys and tokens are revoked. */
  person_remove: action({
    by: [...OWNER, "host"],
    subject: { person: id },
    rpcs: [people.removePerson],
    asks: (body) => ({ person: askedName(body.name) }),
    replay(ledger, { person }) {
      ledger.member(person).removed = true;
      for (const table of [ledger.devices, ledger.authkeys, ledger.tokens]) {
        for (const credential of table.values()) if (credential.person === person) credential.revoked = true;
      }
    },
  }),

  /** Every project in the space is dropped, with its history. */
  space_erase: action({
    by: ["host"],
    subject: { person: id },
    replay(ledger, { person }) {
      must(ledger.people.get(person)?.removed, `${person} was not removed`);
      for (const table of [ledger.projects, ledger.retiredProjects]) {
        for (const key of table.keys()) if (spaceNameIn(key) === person) table.delete(key);
      }
    },
  }),
};
