import { hostname } from "node:os";
import { type Command, Option } from "commander";
import { renewLocalKeys } from "../../agents/claude/link.js";
import { thisMachine } from "../../agents/claude/machine.js";
import { enrollByCode, enrollByInvitation, enrollByToken } from "../../client/enroll.js";
import { SHARED_FOLDERS } from "../../client/folder-kinds.js";
import { missedGlobalNotes } from "../../client/global-hint.js";
import { accessOf, moveDevice, readAccess, saveAccess } from "../../client/home/access.js";
import { withLock } from "../../client/home/lock.js";
import {
  devicePath,
  readDevice,
  readSettings,
  type SavedDevice,
  saveDevice,
  saveSettings,
  serverUrl,
  withJoiningKey,
} from "../../client/home/settings.js";
import { removeState, savedFolders } from "../../client/home/state-file.js";
import { deviceElsewhere } from "../../client/moved-server.js";
import { refusingOlder } from "../../client/older-server.js";
import { type Server, withClient, withServer } from "../../client/server.js";
import { handOver, othersFolders } from "../../client/workspace/pairing.js";
import { pinKey } from "../../client/workspace/seen-log.js";
import { count, printable, shellWord, someOf } from "../../platform/text.js";
import { visibleName } from "../../protocol/names.js";
import { Refusal } from "../../protocol/refusal.js";
import { type ErrorReason, RecallError } from "../../sdk/recall-error.js";
import { parseServerUrl } from "../../sdk/server-url.js";
import { fingerprint, generateDeviceKey } from "../../signing/keys.js";
import { describeLimits } from "../credentials.js";
import { describeGrant } from "../grants.js";
import { type CommonOptions, examples } from "../options.js";
import { confirm, note, printJson, say, warn } from "../terminal.js";

/** Leaves room, within a name's 64 characters, for a number. */
const MAX_HOST_CHARACTERS = 56;
/** After these a saved key is of no use. The last means that it was approved as a worker's. */
const DEAD_KEY: ErrorReason[] = ["unknown_device", "device_revoked", "person_removed", "forbidden"];

type Options = CommonOptions &
  Partial<
    Record<"name" | "scope" | "global" | "invite", string> & Record<"allowCleartext" | "adopt", boolean>
  >;

type KeyPair = ReturnType<typeof generateDeviceKey>;
type Address = { url: string; allowCleartext: boolean };

export function define(command: Command): void {
  examples(
    command,
    "recall connect https://recall.example.com --global me",
    "recall connect https://recall.example.com --invite SECRET",
    "RECALL_TOKEN=$(cat data/recall.token) recall connect http://localhost:8787",
  )
    .description(
      "Gives this machine a key of its own. It shows a code for the owner to approve, and waits. " +
        "With RECALL_TOKEN it approves itself, and saves the key but not the token. " +
        "A server that has moved is known by its key, and the machine stays the device that it was.",
    )
    .argument("[url]", "the server (default: RECALL_URL, or the one that is saved)")
    .option(
      "--name <name>",
      "this machine's name; another than it has makes it a new device (default: RECALL_SOURCE_ENV, or its host name)",
    )
    .addOption(
      new Option(
        "--scope <scope>",
        "the scope to take with RECALL_TOKEN (default: the one that it had, or admin)",
      ).choices(["admin", "sync"]),
    )
    .addOption(
      new Option(
        "--invite <secret>",
        "join as the member whom this secret from 'recall invite' is for",
      ).conflicts("scope"),
    )
    .option("--adopt", "make the notes that this machine synced as another person your own")
    .option("-y, --yes", "do not ask")
    .option("--global <name>", "your name, under which the notes for all your projects are kept")
    .option("--allow-cleartext", "allow http: to a host that is not loopback")
    .option("--json", "print JSON")
    .action(async (written: string | undefined, options: Options) => {
      let parsed: ReturnType<typeof parseUsage>;
      try {
        parsed = parseUsage(written, options);
      } catch (error) {
        if (!(error instanceof TypeError || error instanceof Refusal)) throw error;
        command.error(`error: ${printable(error.message)}`);
      }
      await connect(parsed.address, parsed.options);
    });
}

function parseUsage(written = serverUrl(process.env), options: Options) {
  if (!written)
    throw new TypeError("give the server's URL, as in 'recall connect https://recall.example.com'");
  const url = parseServerUrl(written, { allowCleartext: true });
  const allowCleartext = Boolean(
    options.allowCleartext ||
      process.env.RECALL_ALLOW_CLEARTEXT === "1" ||
      readDevice(process.env, url)?.allowCleartext,
  );
  const [name, global] = (["name", "global"] as const).map((key) =>
    options[key] === undefined ? undefined : visibleName(`--${key}`, options[key]),
  );
  const invite = options.invite?.trim();
  if (invite === "") throw new TypeError("--invite needs the secret that the server's owner has sent you");
  return {
    address: { url: parseServerUrl(url, { allowCleartext }), allowCleartext },
    options: { ...options, name, global, invite },
  };
}

async function connect(address: Address, options: Options): Promise<void> {
  const { env } = process;
  const { url } = address;
  // First, so that no device is made and no invitation is spent there.
  await withClient(refusingOlder(address), ({ status }) => status.getDiscovery({}));
  const { device, known } = await withLock(devicePath(env, url), undefined, () =>
    becomeDevice(address, options),
  );
  await saveChoices(device, options);

  // As the device, whatever else the environment names.
  const own = { ...env, RECALL_URL: url, RECALL_TOKEN: undefined, RECALL_AUTHKEY: undefined };
  await withServer(own, (server) => welcome(server, device, known, options), address);
  if (parseServerUrl(serverUrl(env) ?? url, { allowCleartext: true }) !== url) {
    warn("RECALL_URL names another server, and wins for as long as it is set");
  }
  if (!known) note("Next, install the hooks in Claude Code: recall init");
}

/** Saves what the server says of the device, and tells the person where they stand. */
async function welcome(server: Server, device: SavedDevice, known: boolean, options: Options): Promise<void> {
  const { env, url, client } = server;
  const own = await client.enrollment.getOwnDevice({});
  const { scope, limits } = accessOf(own);
  await saveAccess(env, device, { scope, limits });
  if (!known) await pinKey(server);
  const { person = "", grant } = (await client.people.getMembership({})).membership ?? {};

  const { deviceId, name } = own;
  const within = limits.projects.length > 0 || limits.readOnly ? ` (${describeLimits(limits)})` : "";
  if (options.json) printJson({ url, device_id: deviceId, name, scope, person: person || undefined });
  else
    say(
      `${known ? "Already connected" : "Connected"} to ${url} as ${name}, with the ${scope} scope${within}.`,
    );
  if (person) note(`You are ${person} there. You have notes of your own, and ${describeGrant(grant)}.`);
  // A machine is the device of whoever approved its code, and that may have been the wrong person.
  else if (grant)
    note(
      "This machine is the server's owner's. A member's must be approved on one of their own, or be given --invite.",
    );
  if (known && person && process.env.RECALL_TOKEN)
    warn(
      "to make this the machine of RECALL_TOKEN's owner instead, run 'recall disconnect' and connect again",
    );
  if (known && options.scope && options.scope !== scope)
    warn("a device keeps its scope; for another, run 'recall disconnect' and connect again");

  const [globalName, missed] = [SHARED_FOLDERS.global.nameIn(env), await missedGlobalNotes(env, client)];
  if (globalName) note(`Your notes for all projects are kept under global:${globalName}.`);
  else if (missed) warn(missed);
  else note("To have notes that all your projects share, give your name: recall connect --global NAME");
  await offerToAdopt(env, person, options);
}

/** Notes that have synced as one person go to another only on the word of whoever is at this machine. */
async function offerToAdopt(env: NodeJS.ProcessEnv, person: string, options: Options): Promise<void> {
  const folders = othersFolders(env, person, ({ message }) => warn(message));
  if (folders.length === 0) return;
  const keys = someOf([...new Set(folders.map(({ projectKey }) => projectKey))]);
  if (!options.adopt) {
    const remedy = "if they are all yours, run: recall connect --adopt";
    return warn(`this machine's notes of ${keys} have synced as another person, and are held; ${remedy}`);
  }
  await confirm(`Make this machine's notes of ${keys} those of ${person || "the server's owner"}?`, options);
  await handOver(env, folders, person);
  note("They go with each folder's next sync. The former person's notes on the server stay as they are.");
}

/** The device that this machine is, if the server accepts it and no other name or person is asked for. Otherwise a new one. */
async function becomeDevice(address: Address, options: Options) {
  const saved = readDevice(process.env, address.url) ?? (await followMove(address));
  const current = saved && (await nameOnServer(address, saved));
  const isLive = saved !== undefined && current !== undefined;
  if (isLive && !options.invite && [undefined, saved.name, current].includes(options.name))
    return { device: saved, known: true };

  if (saved && !isLive)
    note(`The server no longer accepts the key of ${saved.name}, so this machine gets a new one.`);
  if (isLive && options.invite && process.stdin.isTTY)
    await confirm(
      `This machine is ${current} there. Give up its key, and make it the invited person's?`,
      options,
    );
  const enrollWith = (key: KeyPair) => enroll(address, options, key, saved);
  const fresh = generateDeviceKey();
  const device = await (options.invite
    ? withJoiningKey(process.env, address.url, fresh, enrollWith)
    : enrollWith(fresh));
  // This home may be a copy, and the machine that it came from still uses that key.
  if (isLive) {
    note(
      `This machine no longer has the key of ${saved.name}, which stays a device. ` +
        `If no other machine is ${saved.name}: recall devices revoke ${shellWord(saved.name)}`,
    );
  }
  const isRenamed = saved !== undefined && (options.name ?? saved.name) !== saved.name;
  const renewed = isRenamed ? await renewLocalKeys(thisMachine(), device.deviceId) : 0;
  if (renewed > 0)
    note(
      `The notes of ${count(renewed, "checkout")} with no origin go to new local: keys from now on. The former keys stay as they are.`,
    );
  return { device, known: false };
}

async function followMove(address: Address): Promise<SavedDevice | undefined> {
  const former = await deviceElsewhere(process.env, address);
  if (former)
    note(
      `This is the server that this machine knows as ${former.url}: it has proved that it holds the same key.`,
    );
  return former && moveDevice(process.env, former, address);
}

/** It differs from the saved name after `recall devices rename`. Undefined if the server does not accept the key. */
async function nameOnServer(address: Address, saved: SavedDevice): Promise<string | undefined> {
  try {
    return (
      await withClient({ ...address, credential: saved }, ({ enrollment }) => enrollment.getOwnDevice({}))
    ).name;
  } catch (error) {
    if (error instanceof RecallError && DEAD_KEY.includes(error.reason)) return undefined;
    throw error;
  }
}

/** The `former` device's key is replaced only once the new one is approved. */
async function enroll(
  address: Address,
  options: Options,
  { privateKey, publicKey }: KeyPair,
  former?: SavedDevice,
): Promise<SavedDevice> {
  const { env } = process;
  const name =
    options.name ??
    former?.name ??
    (env.RECALL_SOURCE_ENV?.trim() || hostname().slice(0, MAX_HOST_CHARACTERS));
  const { invite } = options;
  const token = invite ? undefined : env.RECALL_TOKEN?.trim();
  const tell = options.json ? note : say;

  function show(userCode: string): void {
    tell(`Code:         ${userCode}`);
    tell(`Fingerprint:  ${fingerprint(publicKey)}`);
    tell();
    tell(`Approve ${name} at ${address.url}/admin#/approve/${userCode}`);
    tell(`or on a connected machine: recall devices approve ${userCode}`);
    note("Waiting for up to 15 minutes...");
  }

  const applicant = { name, publicKey };
  const wishes = {
    scope: options.scope,
    exact: options.name !== undefined,
    former: former && { deviceId: former.deviceId, ...readAccess(env, former) },
  };
  const enrolled = await withClient({ ...address, credential: token ? { token } : undefined }, (client) => {
    if (invite) return enrollByInvitation(client, applicant, invite);
    return token ? enrollByToken(client, applicant, wishes) : enrollByCode(client, applicant, show);
  });
  if (invite && env.RECALL_TOKEN)
    warn("RECALL_TOKEN is used in place of this machine's key for as long as it is set");
  if (enrolled.scope === "worker")
    throw new Error("a worker cannot sync; revoke it, connect again, and approve it with --scope sync");

  const device = { ...address, deviceId: enrolled.deviceId, name: enrolled.name, privateKey };
  await saveDevice(env, device);
  if (token) note("The token was not saved. Without RECALL_TOKEN set, commands use this machine's own key.");
  if (enrolled.isGuess) {
    warn(
      "the server has no record of this machine's scope and limits, so it gets the sync scope and the limits that it " +
        `last knew, if any; check them, and to confine it run: recall devices limit ${shellWord(device.name)} --project PATTERN. ` +
        "If it should be an admin, run 'recall disconnect' and connect with --scope admin",
    );
  }
  return device;
}

async function saveChoices({ url, name }: SavedDevice, options: Options): Promise<void> {
  const { env } = process;
  const [before, formerName] = [readSettings(env), SHARED_FOLDERS.machine.nameIn(env)];
  await saveSettings(env, { url, globalName: options.global ?? before.globalName, machineName: name });
  if (before.url !== url || formerName === SHARED_FOLDERS.machine.nameIn(env)) return;

  // A folder's state ties it to one key, so with the former name's it could not sync under the new one.
  const folders = savedFolders(env, ({ message }) => warn(message))
    .map(({ folder }) => folder)
    .filter((folder) => folder.name === "machine");
  for (const folder of folders) removeState(env, folder);
  if (folders.length > 0)
    note(
      `The notes in machine/ go to machine:${name} from now on. Those under machine:${formerName} stay as they are.`,
    );
}
