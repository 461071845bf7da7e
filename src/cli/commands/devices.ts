import { type Command, Option } from "commander";
import type { Device } from "../../../gen/recall/v1/credential_pb.js";
import { type Server, withServer } from "../../client/server.js";
import { allItems } from "../../sdk/pages.js";
import {
  defineUpkeep,
  describeLimits,
  findOne,
  type Kind,
  limitOptions,
  limitsOf,
  type Options,
} from "../credentials.js";
import { examples } from "../options.js";
import { confirm, note, printJson, printTable, say, shortTime } from "../terminal.js";

const DEVICES: Kind<Device> = {
  noun: "device",
  command: "devices",
  example: "laptop",
  help: {
    list: "Lists the devices, and the machines that wait for approval.",
    all: "include revoked devices",
    revoke: "Shuts a device out at once, and for good. What it has written stays.",
    limit: "Changes the limits of a device with the sync scope.",
  },
  nameOf: ({ name }) => name,
  list: ({ enrollment }) => allItems("devices", (pageToken) => enrollment.listDevices({ pageToken })),
  print,
  async revoke({ id, name, authkeyId }, { client, device: own }, options) {
    await confirm(`Revoke ${name}${id === own?.deviceId ? ", which is this machine" : ""}?`, options);
    const { device } = await client.enrollment.revokeDevice({ deviceId: id });
    if (options.json) printJson({ device });
    else say(`Revoked ${name}.`);
    if (authkeyId) note(`If its authkey may have leaked too: recall authkey revoke ${authkeyId}`);
  },
};

export function define(command: Command): void {
  examples(command, "recall devices approve BCDF-GHJK").description(
    "Lets machines in, and shuts them out. It needs the root token or the admin scope.",
  );
  limitOptions(examples(command.command("approve"), "recall devices approve BCDF-GHJK --project 'acme/*'"))
    .description("Lets in the machine that shows this code, once you have compared its fingerprint.")
    .argument("<code>", "the code on its screen")
    .addOption(
      new Option("--scope <scope>", "what it may do").choices(["sync", "admin", "worker"]).default("sync"),
    )
    .option("--fingerprint <fingerprint>", "approve without asking, if its key has this fingerprint")
    .option("-y, --yes", "do not ask")
    .option("--json", "print JSON")
    .action(approve);
  examples(command.command("deny"), "recall devices deny BCDF-GHJK")
    .description("Turns down the machine that shows this code.")
    .argument("<code>", "the code on its screen")
    .option("--json", "print JSON")
    .action(deny);
  defineUpkeep(command, DEVICES);
  examples(command.command("rename"), "recall devices rename laptop old-laptop")
    .description(
      "Gives a device another name. Its key, its limits and the notes in its machine/ stay as they are.",
    )
    .argument("<device>", "its name or id")
    .argument("<name>", "the new name")
    .option("--json", "print JSON")
    .action(rename);
}

function rename(wanted: string, name: string, { json }: Options): Promise<void> {
  return withServer(process.env, async ({ client }) => {
    const { id, name: former } = await findOne(DEVICES, client, wanted);
    const { device } = await client.enrollment.renameDevice({ deviceId: id, name });
    if (json) printJson({ device });
    else say(`Renamed ${former} to ${device?.name}. What it has written so far keeps the name of that time.`);
  });
}

async function print(devices: Device[], { client, device: own }: Server, { json }: Options): Promise<void> {
  const { enrollments } = await client.enrollment.listEnrollments({});
  if (json) return printJson({ devices, enrollments });

  // The server notes a call only once it has worked out the answer.
  const lastSeen = ({ id, lastSeen }: Device) =>
    id === own?.deviceId ? "now" : shortTime(lastSeen ?? "never");
  const remark = ({ id, revokedAt, ephemeral }: Device) =>
    revokedAt ? "revoked" : id === own?.deviceId ? "this machine" : ephemeral ? "ephemeral" : "";
  printTable(
    ["NAME", "SCOPE", "REACHES", "LAST SEEN", "ID", ""],
    devices.map((device) => [
      ...[device.name, device.scope, describeLimits(device.limits)],
      ...[lastSeen(device), device.id, remark(device)],
    ]),
    "There are no devices. 'recall connect URL' makes one of a machine.",
  );
  if (enrollments.length === 0) return;
  say();
  printTable(
    ["WAITING", "CODE", "FINGERPRINT", "EXPIRES IN"],
    enrollments.map(({ name, userCode, fingerprint, expiresIn }) => [
      ...[name, userCode, fingerprint],
      `${Math.ceil(expiresIn / 60)} min`,
    ]),
    "",
  );
}

function approve(userCode: string, { scope, fingerprint, ...options }: Options & { fingerprint?: string }) {
  return withServer(process.env, async ({ client }) => {
    const limits = limitsOf(options);
    const grant = `the ${scope} scope, for ${describeLimits(limits)}`;
    const asks = fingerprint === undefined && !options.yes;
    if (asks) {
      const { enrollment } = await client.enrollment.getEnrollment({ userCode });
      note(`Name:         ${enrollment?.name}`);
      note(`Agent:        ${enrollment?.agent}`);
      note(`Fingerprint:  ${enrollment?.fingerprint}`);
    }
    if (scope !== "worker" && (await client.people.getMembership({})).membership?.grant)
      note("The machine becomes yours, and reads your own notes. A colleague approves theirs themselves.");
    if (asks) await confirm(`Is that the fingerprint on its screen, and should it get ${grant}?`, options);
    const { device } = await client.enrollment.approveEnrollment({ userCode, scope, fingerprint, limits });
    if (options.json) printJson({ device });
    else say(`Approved ${device?.name} with ${grant}.`);
  });
}

async function deny(userCode: string, { json }: Options): Promise<void> {
  const denied = await withServer(process.env, ({ client }) =>
    client.enrollment.denyEnrollment({ userCode }),
  );
  if (json) printJson(denied);
  else say(`Denied ${denied.name}.`);
}
