import type { Command } from "commander";
import { readDevice, removeDevice, type SavedDevice, serverUrl } from "../../client/home/settings.js";
import { withClient } from "../../client/server.js";
import { RecallError } from "../../sdk/recall-error.js";
import { parseServerUrl } from "../../sdk/server-url.js";
import { type CommonOptions, examples } from "../options.js";
import { confirm, note, printJson, say, warn } from "../terminal.js";

type Options = CommonOptions & { local?: boolean };

export function define(command: Command): void {
  examples(command, "recall disconnect --yes")
    .description("Revokes this machine's device and removes its key. The notes stay, here and on the server.")
    .option("--local", "only remove the key, for a server that is gone")
    .option("-y, --yes", "do not ask")
    .option("--json", "print JSON")
    .action(disconnect);
}

async function disconnect(options: Options): Promise<void> {
  const { env } = process;
  const written = serverUrl(env);
  const device = written && readDevice(env, parseServerUrl(written, { allowCleartext: true }));
  if (!device)
    return options.json ? printJson({ disconnected: false }) : say("This machine is not connected.");

  const { url, deviceId, name } = device;
  await confirm(`Disconnect ${name} from ${url}?`, options);
  if (!options.local) await revoke(device);
  await removeDevice(env, url);

  if (options.json) printJson({ disconnected: true, url, device_id: deviceId, name });
  else say(`Disconnected ${name} from ${url}. The notes are untouched.`);
  if (options.local) note(`The server was not told; from another machine: recall devices revoke ${deviceId}`);
  for (const variable of ["RECALL_TOKEN", "RECALL_AUTHKEY"]) {
    if (env.RECALL_URL && env[variable]) warn(`this machine still syncs for as long as ${variable} is set`);
  }
}

async function revoke(device: SavedDevice): Promise<void> {
  try {
    await withClient({ ...device, credential: device }, ({ enrollment }) => enrollment.revokeOwnDevice({}));
  } catch (cause) {
    if (!(cause instanceof RecallError)) throw cause;
    if (cause.reason === "device_revoked" || cause.reason === "unknown_device") return;
    throw new Error(`${cause.message}. The key was kept; --local removes it all the same`, { cause });
  }
}
