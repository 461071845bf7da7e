import { hostname } from "node:os";
import { type Command, Option } from "commander";
import { type Enrolled, enrollByCode, enrollByToken } from "../../client/enroll.js";
import { withLock } from "../../client/home/lock.js";
import {
  devicePath,
  readDevice,
  readSettings,
  saveDevice,
  saveSettings,
  serverUrl,
} from "../../client/home/settings.js";
import { withClient } from "../../client/server.js";
import { printable } from "../../platform/text.js";
import { visibleName } from "../../protocol/names.js";
import { Refusal } from "../../protocol/refusal.js";
import { type ErrorReason, RecallError } from "../../sdk/recall-error.js";
import { parseServerUrl } from "../../sdk/server-url.js";
import { fingerprint, generateDeviceKey } from "../../signing/keys.js";
import { type CommonOptions, examples } from "../options.js";
import { note, printJson, say, warn } from "../terminal.js";

/** Leaves room, within a name's 64 characters, for a number. */
const MAX_HOST_CHARACTERS = 56;
/** After these a saved key is of no use. The last means that it was approved as a worker's. */
const DEAD_KEY: ErrorReason[] = ["unknown_device", "device_revoked", "forbidden"];

type Options = CommonOptions & { name?: string; scope: string; global?: string; allowCleartext?: boolean };

type Address = { url: string; allowCleartext: boolean };

export function define(command: Command): void {
  examples(
    command,
    "recall connect https://recall.example.com --global me",
    "RECALL_TOKEN=$(cat data/recall.token) recall connect http://localhost:8787",
  )
    .description(
      "Gives this machine a key of its own. It shows a code for the owner to approve, and waits. " +
        "With RECALL_TOKEN it approves itself, and saves the key but not the token.",
    )
    .argument("[url]", "the server (default: RECALL_URL, or the one that is saved)")
    .option("--name <name>", "this machine's name (default: RECALL_SOURCE_ENV, or its host name)")
    .addOption(
      new Option("--scope <scope>", "the scope to take with RECALL_TOKEN")
        .choices(["admin", "sync"])
        .default("admin"),
    )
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
  return {
    address: { url: parseServerUrl(url, { allowCleartext }), allowCleartext },
    options: { ...options, name, global },
  };
}

async function connect(address: Address, options: Options): Promise<void> {
  const { env } = process;
  const { url } = address;
  const { known, ...device } = await withLock(devicePath(env, url), undefined, async () => {
    const known = await savedDevice(address);
    return { ...(known ?? (await enroll(address, options))), known: known !== undefined };
  });
  const globalName = options.global ?? readSettings(env).globalName;
  await saveSettings(env, { url, globalName, machineName: device.name });

  const { deviceId, name, scope } = device;
  if (options.json) printJson({ url, device_id: deviceId, name, scope });
  else say(`${known ? "Already connected" : "Connected"} to ${url} as ${name}, with the ${scope} scope.`);
  if (globalName) note(`Your notes for all projects are kept under global:${globalName}.`);
  else note("To have notes that all your projects share, give your name: recall connect --global NAME");
  if (scope === "worker")
    throw new Error("a worker cannot sync; revoke it, connect again, and approve it with --scope sync");
  if (parseServerUrl(serverUrl(env) ?? url, { allowCleartext: true }) !== url) {
    warn("RECALL_URL names another server, and wins for as long as it is set");
  }
  if (!known) note("Next, install the hooks in Claude Code: recall init");
}

/** The device that this machine already is, if the server still accepts it. */
async function savedDevice(address: Address): Promise<Enrolled | undefined> {
  const saved = readDevice(process.env, address.url);
  if (!saved) return undefined;
  try {
    const options = { ...address, credential: saved };
    return await withClient(options, ({ enrollment }) => enrollment.getOwnDevice({}));
  } catch (error) {
    if (!(error instanceof RecallError && DEAD_KEY.includes(error.reason))) throw error;
    note(`The server no longer accepts the key of ${saved.name}, so this machine gets a new one.`);
    return undefined;
  }
}

async function enroll(address: Address, options: Options): Promise<Enrolled> {
  const { env } = process;
  const { privateKey, publicKey } = generateDeviceKey();
  const name = options.name ?? (env.RECALL_SOURCE_ENV?.trim() || hostname().slice(0, MAX_HOST_CHARACTERS));
  const token = env.RECALL_TOKEN?.trim();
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
  const terms = { scope: options.scope, exact: options.name !== undefined };
  const device = await withClient({ ...address, credential: token ? { token } : undefined }, (client) =>
    token ? enrollByToken(client, applicant, terms) : enrollByCode(client, applicant, show),
  );
  await saveDevice(env, { ...address, deviceId: device.deviceId, name: device.name, privateKey });
  if (token) note("The token was not saved. Without RECALL_TOKEN set, commands use this machine's own key.");
  return device;
}
