import type { Command } from "commander";
import type { Authkey } from "../../../gen/recall/v1/credential_pb.js";
import { withServer } from "../../client/server.js";
import { count } from "../../platform/text.js";
import { allItems } from "../../sdk/pages.js";
import {
  daysOption,
  defineUpkeep,
  describeExpiry,
  describeLimits,
  type Kind,
  limitOptions,
  limitsOf,
  type Options,
} from "../credentials.js";
import { examples, positiveInteger } from "../options.js";
import { confirm, note, printJson, printTable, say } from "../terminal.js";

/** Each cloud session holds a place until it has been idle for a day, and a busy day has many. */
const USUAL_MAX_DEVICES = 500;

const AUTHKEYS: Kind<Authkey> = {
  noun: "authkey",
  command: "authkey",
  example: "cloud",
  help: {
    list: "Lists the authkeys, without their secrets.",
    all: "include revoked and expired ones",
    revoke: "Stops an authkey from enrolling any more machines. Its name is its tag.",
    limit: "Changes the limits of an authkey, and gives them to all its devices.",
  },
  nameOf: ({ tag }) => tag,
  list: ({ enrollment }) => allItems("authkeys", (pageToken) => enrollment.listAuthkeys({ pageToken })),
  print(authkeys, _, { json }) {
    if (json) return printJson({ authkeys });
    printTable(
      ["TAG", "REACHES", "PLACES", "EPHEMERAL", "EXPIRES", "ID"],
      authkeys.map((key) => [
        ...[key.tag, describeLimits(key.limits), `${key.maxDevices}`],
        ...[key.ephemeral ? "yes" : "no", describeExpiry(key), key.id],
      ]),
      "There are no live authkeys. 'recall authkey create' makes one.",
    );
  },
  async revoke({ id, tag }, { client }, { devices: revokeDevices, ...options }) {
    const authkey = `the authkey ${tag || id}`;
    await confirm(`Revoke ${authkey}${revokeDevices ? " and all its devices" : ""}?`, options);
    const revoked = await client.enrollment.revokeAuthkey({ authkeyId: id, revokeDevices });
    if (options.json) return printJson(revoked);
    if (revokeDevices)
      return say(`Revoked ${authkey} and ${count(revoked.revokedDevices.length, "device")}.`);
    say(`Revoked ${authkey}.`);
    note(`Its devices still work. To revoke them too: recall authkey revoke ${id} --devices`);
  },
};

type CreateOptions = Options & { tag?: string; maxDevices?: number; ephemeral?: boolean };

export function define(command: Command): void {
  const example = "recall authkey create --tag cloud --project acme/app";
  examples(command, example).description(
    "Manages the secrets with which cloud sessions enroll unattended. It needs the root token or the admin scope.",
  );
  limitOptions(examples(command.command("create"), example))
    .description("Makes an authkey, and prints it this once.")
    .option("--tag <tag>", "its name, and the start of its devices' names")
    .addOption(daysOption())
    .option("--max-devices <count>", "the most devices at a time", positiveInteger, USUAL_MAX_DEVICES)
    .option("--no-ephemeral", "keep its devices when they have been idle for a day")
    .option("--json", "print JSON")
    .action(create);
  defineUpkeep(command, AUTHKEYS).option("--devices", "also revoke every device that it enrolled");
}

function create({ tag, days: expiresInDays, maxDevices, ephemeral, json, ...options }: CreateOptions) {
  return withServer(process.env, async ({ client, url }) => {
    const limits = limitsOf(options);
    const made = await client.enrollment.createAuthkey({ tag, expiresInDays, maxDevices, ephemeral, limits });
    if (json) return printJson(made);
    say(made.key);
    note(
      `This secret is shown only once. Its id is ${made.authkey?.id}, and it reaches ${describeLimits(limits)}.`,
    );
    note(`Set it as RECALL_AUTHKEY, with RECALL_URL=${url}, where machines should enroll by themselves.`);
  });
}
