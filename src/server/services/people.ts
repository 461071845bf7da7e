import { PeopleService } from "../../../gen/recall/v1/people_service_pb.js";
import { invitePerson, limitPerson } from "../../notes/people.js";
import { visibleName } from "../../protocol/names.js";
import { type Grant, normalGrant } from "../../protocol/people.js";
import { checkPatterns } from "../../protocol/project-patterns.js";
import {
  deviceUseOf,
  listPeople,
  membershipOf,
  type PersonRow,
  removePerson,
  requirePerson,
} from "../../store/people.js";
import type { Reader } from "../../store/sql.js";
import type { Context } from "../context.js";
import { type Operation, operationsOf } from "../operation.js";
import { newestFirst } from "./paging.js";

export function peopleService({ store: { db } }: Context): Operation[] {
  return operationsOf(PeopleService, {
    invitePerson(request, call) {
      const [name, grant] = [visibleName("name", request.name), parseGrant(request.grant)];
      return call.write((tx) => {
        const secret = invitePerson(tx, name, grant);
        return { person: toPerson(tx, requirePerson(tx, name)), secret };
      });
    },

    listPeople(request) {
      const { items, nextPageToken } = newestFirst(
        request,
        (page) => listPeople(db, page),
        ({ position }) => position,
      );
      return { people: items.map((row) => toPerson(db, row)), nextPageToken };
    },

    limitPerson(request, call) {
      const [name, grant] = [visibleName("name", request.name), parseGrant(request.grant)];
      return call.write((tx) => {
        limitPerson(tx, name, grant, request.expectedGrant && normalGrant(request.expectedGrant));
        return { person: toPerson(tx, requirePerson(tx, name)) };
      });
    },

    removePerson(request, call) {
      const name = visibleName("name", request.name);
      return call.write((tx) => {
        removePerson(tx, name);
        return { person: toPerson(tx, requirePerson(tx, name)) };
      });
    },

    getMembership: (_, { caller }) => ({ membership: membershipOf(db, caller) }),
  });
}

function parseGrant(asked: Grant | undefined): Grant {
  const grant = normalGrant(asked);
  checkPatterns(grant.team);
  return grant;
}

function toPerson(db: Reader, { invitationSha256, ...person }: PersonRow) {
  return { ...person, ...deviceUseOf(db, person.name) };
}
