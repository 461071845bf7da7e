import type { Grant } from "../../../gen/recall/v1/credential_pb.js";
import type { Person } from "../../../gen/recall/v1/people_service_pb.js";
import { parsePatterns } from "../../protocol/project-patterns.js";
import { api, SERVER_URL } from "../api.js";
import { AccessLists, AccessPage, Activity } from "../components/access-page.js";
import { ChangeAccess } from "../components/change-access.js";
import { AskToEnd } from "../components/dialog.js";
import { Choice, Field } from "../components/fields.js";
import type { Fields } from "../components/form.js";
import { Badge, Time } from "../components/layout.js";
import { Row } from "../components/list.js";
import { NewSecret, type Secret } from "../components/new-secret.js";
import { PatternsField } from "../components/patterns-field.js";
import { count } from "../format.js";
import { type LoadOptions, useLoad } from "../load.js";
import { loadAll } from "../pages.js";
import { href } from "../route.js";

export function usePeople(options?: LoadOptions) {
  return useLoad(["people"], () => loadAll("people", api.people.listPeople), options);
}

export function People() {
  return (
    <AccessPage
      title="People"
      about="Colleagues on this server. Each has notes of their own, and shares only team notes."
      actions={
        <NewSecret
          label="Invite someone"
          submit="Invite"
          create={invite}
          ifLost="Invite them again to replace it."
        >
          <Field label="Name" name="name" maxLength={32} required placeholder="ana">
            Letters, digits, dots, dashes and underscores. It cannot be changed, or given to anyone else
            later.
          </Field>
          <GrantFields />
        </NewSecret>
      }
    >
      <AccessLists
        noun="people"
        load={usePeople()}
        titles={["Members", "Removed"]}
        hasEnded={({ removedAt }) => removedAt}
        textsOf={({ name, grant }) => [name, ...(grant?.team ?? [])]}
        empty={["device", "Only you", "Invite a colleague, and your own notes stay yours."]}
      >
        {(person) => <PersonRow key={person.name} {...person} />}
      </AccessLists>
    </AccessPage>
  );
}

async function invite(fields: Fields): Promise<Secret> {
  const name = fields("name");
  const { secret } = await api.people.invitePerson({ name, grant: grantFrom(fields) });
  const isLocal = ["localhost", "127.0.0.1", "[::1]"].includes(location.hostname);
  const cleartext = location.protocol === "http:" && !isLocal ? " --allow-cleartext" : "";
  return {
    what: "invitation",
    text: `recall connect ${SERVER_URL} --invite ${secret}${cleartext} && recall init`,
    advice: `Send this line to ${name}, to run on their machine. It works once, and for a week.${
      isLocal ? " First put in an address at which they can reach this server." : ""
    }`,
  };
}

function GrantFields({ grant }: { grant?: Grant }) {
  return (
    <>
      <PatternsField
        label="Team notes of these projects"
        name="team"
        placeholder="None"
        initial={grant?.team}
      >
        They see only a project's team notes, and none of your own.
      </PatternsField>
      <Choice type="checkbox" name="readOnly" label="Read only" defaultChecked={grant?.readOnly}>
        They still write their own notes.
      </Choice>
    </>
  );
}

function grantFrom(fields: Fields) {
  return { team: parsePatterns(fields("team")), readOnly: fields("readOnly") !== "" };
}

function describeGrant(grant?: Grant): string {
  if (!grant?.team.length) return "No team notes";
  return `${grant.readOnly ? "Reads" : "Reads and writes"} the team notes of ${grant.team.join(", ")}`;
}

function PersonRow(person: Person) {
  const { name, grant, invitationExpiresAt: expiresAt, joinedAt, removedAt, lastSeen } = person;
  const hasExpired = Date.parse(expiresAt ?? "") <= Date.now();
  const [label, at] = removedAt
    ? ["Removed", removedAt]
    : expiresAt
      ? [hasExpired ? "Invitation expired" : "Invitation expires", expiresAt]
      : lastSeen
        ? ["Seen", lastSeen]
        : [joinedAt ? "Joined" : "Invited", joinedAt ?? person.invitedAt];
  return (
    <Row
      title={name}
      ended={removedAt && "Removed"}
      badges={!joinedAt && <Badge tone={hasExpired ? "warn" : "info"}>Not joined yet</Badge>}
      details={[
        <Time key="at" label={label} at={at} />,
        !removedAt && describeGrant(grant),
        joinedAt && !removedAt && (
          <a key="devices" href={href(["devices"], { q: `@${name}/` })}>
            {count(person.deviceCount, "device")}
          </a>
        ),
        <Activity key="activity" name={name} filter={{ person: name }} />,
      ]}
      actions={!removedAt && <PersonActions {...person} />}
    />
  );
}

function PersonActions({ name, grant }: Person) {
  return (
    <>
      <ChangeAccess
        label="Grant"
        title={`Change the grant of ${name}`}
        current={grant}
        save={(fields, seen) =>
          api.people.limitPerson({ name, grant: grantFrom(fields), expectedGrant: seen ?? {} })
        }
      >
        {(seen) => <GrantFields grant={seen} />}
      </ChangeAccess>
      <AskToEnd verb="Remove" name={name} done="Person removed" run={() => api.people.removePerson({ name })}>
        <p>
          Their invitation, devices, authkeys and tokens stop working at once. What they wrote for the team
          stays, and so do the notes on their disks. This cannot be undone.
        </p>
      </AskToEnd>
    </>
  );
}
