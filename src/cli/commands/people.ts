import { type Command, Option } from "commander";
import type { Person } from "../../../gen/recall/v1/people_service_pb.js";
import { withServer } from "../../client/server.js";
import type { RecallClient } from "../../sdk/client.js";
import { allItems } from "../../sdk/pages.js";
import { describeGrant, teamOption } from "../grants.js";
import { type CommonOptions, examples } from "../options.js";
import { confirm, note, printJson, printTable, say, shortTime } from "../terminal.js";

interface Options extends CommonOptions {
  /** False for `--no-team`. */
  team?: string[] | false;
  readOnly?: boolean;
  readWrite?: boolean;
}

export function define(command: Command): void {
  examples(command, "recall people list", "recall people limit ana --read-only").description(
    "Manages the colleagues whom 'recall invite' has let in. It needs the root token or the owner's admin scope.",
  );
  examples(command.command("list", { isDefault: true }), "recall people list --all")
    .description("Lists the members and their grants.")
    .option("--all", "include removed ones")
    .option("--json", "print JSON")
    .action(list);

  const limitCommand = command.command("limit");
  examples(
    limitCommand,
    "recall people limit ana --team acme/app --team acme/web",
    "recall people limit ana --read-only",
  )
    .description(
      "Changes a member's grant, at once for all their credentials. What no option names stays as it is.",
    )
    .argument("<name>", "the member")
    .addOption(teamOption())
    .option("--no-team", "leave them their own notes only")
    .option("--read-only", "let them read team notes, and not write them")
    .addOption(new Option("--read-write", "let them write team notes").conflicts("readOnly"))
    .option("--json", "print JSON")
    .action((name: string, options: Options) => {
      if (options.team === undefined && !options.readOnly && !options.readWrite)
        limitCommand.error("error: give --team, --no-team, --read-only or --read-write");
      return limit(name, options);
    });

  examples(command.command("remove"), "recall people remove ana")
    .description(
      "Ends a member's invitation and all their credentials at once. What they wrote for the team stays.",
    )
    .argument("<name>", "the member")
    .option("-y, --yes", "do not ask")
    .option("--json", "print JSON")
    .action(remove);
}

const listPeople = ({ people }: RecallClient) =>
  allItems("people", (pageToken) => people.listPeople({ pageToken }));

async function findPerson(client: RecallClient, wanted: string): Promise<Person> {
  const found = (await listPeople(client)).find(({ name }) => name === wanted.normalize("NFC"));
  if (!found) throw new Error(`there is no member '${wanted}'; 'recall people list' shows them`);
  return found;
}

function describeState({ removedAt, joinedAt, invitationExpiresAt = "" }: Person): string {
  if (removedAt) return "removed";
  if (joinedAt) return "joined";
  return Date.parse(invitationExpiresAt) > Date.now() ? "invited" : "invitation expired";
}

async function list({ all, json }: Options): Promise<void> {
  const everyone = await withServer(process.env, ({ client }) => listPeople(client));
  const people = everyone.filter(({ removedAt }) => all || !removedAt);
  if (json) return printJson({ people });
  printTable(
    ["NAME", "STATE", "REACHES", "DEVICES", "LAST SEEN"],
    people.map((person) => [
      ...[person.name, describeState(person), describeGrant(person.removedAt ? undefined : person.grant)],
      ...[`${person.deviceCount}`, shortTime(person.lastSeen ?? "never")],
    ]),
    "There are no members. 'recall invite NAME --team PATTERN' invites one.",
  );
}

function limit(wanted: string, options: Options): Promise<void> {
  return withServer(process.env, async ({ client }) => {
    const { name, grant: before } = await findPerson(client, wanted);
    const team = (options.team ?? before?.team) || [];
    const readOnly = options.readOnly ?? (!options.readWrite && before?.readOnly);
    const limited = await client.people.limitPerson({
      name,
      grant: { team, readOnly },
      expectedGrant: before ?? {},
    });
    if (options.json) printJson(limited);
    else say(`${name} has notes of their own, and ${describeGrant(limited.person?.grant)}.`);
  });
}

function remove(wanted: string, options: Options): Promise<void> {
  return withServer(process.env, async ({ client }) => {
    const { name } = await findPerson(client, wanted);
    await confirm(`Remove ${name}, and end all of their credentials? This cannot be taken back.`, options);
    const removed = await client.people.removePerson({ name });
    if (options.json) return printJson(removed);
    say(`Removed ${name}. What they wrote for the team stays.`);
    note(
      "Their own notes stay on the server, closed to everyone, until 'recall-server erase-space NAME' erases them.",
    );
  });
}
