import type { Command } from "commander";
import type { Authkey } from "../../../gen/recall/v1/credential_pb.js";
import { withServer } from "../../client/server.js";
import { count } from "../../platform/text.js";
import { allItems } from "../../sdk/pages.js";
import {
  daysOption,
  defineLimit,
  describeExpiry,
  describeLimits,
  findCredential,
  type Kind,
  type LimitOptions,
  limitOptions,
  limitsOf,
  listCredentials,
} from "../credentials.js";
import { examples, positiveInteger } from "../options.js";
import { note, printJson, printTable, say } from "../output.js";
import { confirm } from "../prompt.js";

/** Each cloud session holds a place until it has been idle for a day, and a busy day has many. */
const USUAL_MAX_DEVICES = 500;

const AUTHKEYS: Kind<Authkey> = {
  noun: "authkey",
  command: "authkey",
  example: "cloud",
  nameOf: ({ tag }) => tag,
  list: ({ enrollment }) => allItems("authkeys", (pageToken) => enrollment.listAuthkeys({ pageToken })),
};

interface Options extends LimitOptions {
  tag?: string;
  days?: number;
  maxDevices?: number;
  ephemeral?: boolean;
  devices?: boolean;
  all?: boolean;
  yes?: boolean;
  json?: boolean;
}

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
  examples(command.command("list", { isDefault: true }), "recall authkey list --all")
    .description("Lists the authkeys, without their secrets.")
    .option("--all", "include revoked and expired ones")
    .option("--json", "print JSON")
    .action(list);
  examples(command.command("revoke"), "recall authkey revoke cloud --devices")
    .description("Stops an authkey from enrolling any more machines.")
    .argument("<authkey>", "its tag or id")
    .option("--devices", "also revoke every device that it enrolled")
    .option("-y, --yes", "do not ask")
    .option("--json", "print JSON")
    .action(revoke);
  defineLimit(command, AUTHKEYS, "Changes the limits of an authkey, and gives them to all its devices.");
}

function create({ tag, days, maxDevices, ephemeral, json, ...options }: Options): Promise<void> {
  return withServer(process.env, async ({ client, url }) => {
    const limits = limitsOf(options);
    const made = await client.enrollment.createAuthkey({
      tag,
      expiresInDays: days,
      maxDevices,
      ephemeral,
      limits,
    });
    if (json) return printJson(made);
    say(made.key);
    note(
      `This secret is shown only once. Its id is ${made.authkey?.id}, and it reaches ${describeLimits(limits)}.`,
    );
    note(`Set it as RECALL_AUTHKEY, with RECALL_URL=${url}, where machines should enroll by themselves.`);
  });
}

async function list({ all, json }: Options): Promise<void> {
  const authkeys = await withServer(process.env, ({ client }) => listCredentials(AUTHKEYS, client, all));
  if (json) return printJson({ authkeys });
  printTable(
    ["TAG", "REACHES", "PLACES", "EPHEMERAL", "EXPIRES", "ID"],
    authkeys.map((key) => [
      ...[key.tag, describeLimits(key.limits), `${key.maxDevices}`],
      ...[key.ephemeral ? "yes" : "no", describeExpiry(key), key.id],
    ]),
    "There are no live authkeys. 'recall authkey create' makes one.",
  );
}

function revoke(wanted: string, { devices: revokeDevices, ...options }: Options): Promise<void> {
  return withServer(process.env, async ({ client }) => {
    const { id } = await findCredential(AUTHKEYS, client, wanted);
    await confirm(`Revoke the authkey ${wanted}${revokeDevices ? " and all its devices" : ""}?`, options);
    const revoked = await client.enrollment.revokeAuthkey({ authkeyId: id, revokeDevices });
    if (options.json) return printJson(revoked);
    if (revokeDevices)
      return say(`Revoked the authkey ${wanted} and ${count(revoked.revokedDevices.length, "device")}.`);
    say(`Revoked the authkey ${wanted}.`);
    note(`Its devices still work. To revoke them too: recall authkey revoke ${id} --devices`);
  });
}
