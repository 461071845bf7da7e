import type { Command } from "commander";
import { hasHookProgram } from "../../agents/claude/hook-program.js";
import { type Machine, thisMachine } from "../../agents/claude/machine.js";
import { removeAccess } from "../../client/home/access.js";
import { readDevice, removeDevice, savedDevices, serverUrl } from "../../client/home/settings.js";
import { count, someOf } from "../../platform/text.js";
import { parseServerUrl } from "../../sdk/server-url.js";
import { allDirectories, currentName, revokeOwn, unsentIn } from "../leaving.js";
import { type CommonOptions, examples } from "../options.js";
import { flagsFor } from "../target.js";
import { confirm, note, printJson, say, warn } from "../terminal.js";

const MAX_NAMED = 20;

type Options = CommonOptions & { local?: boolean };

export function define(command: Command): void {
  examples(command, "recall disconnect --yes")
    .description(
      "Revokes this machine's device and removes its key. The notes stay, here and on the server. " +
        "It first names the changes that have not been sent.",
    )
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

  const { url, deviceId } = device;
  const name = options.local ? device.name : await currentName(device);
  const machine = thisMachine();
  const unsent = findUnsent(machine);
  for (const { dir, projectKey, paths } of unsent) {
    warn(
      `the server lacks ${count(paths.length, "change")} in ${dir}: ${someOf(paths, MAX_NAMED)}; ` +
        `before you disconnect, or once you have connected again, run: recall sync${flagsFor({ dir, project: projectKey })}`,
    );
  }
  await confirm(`Disconnect ${name} from ${url}?`, options);
  if (!options.local) await revokeOwn(device, "The key was kept; --local removes it all the same");
  // A server that has moved has the same key saved under its former addresses.
  for (const copy of savedDevices(env).filter((other) => other.deviceId === deviceId)) {
    await removeDevice(env, copy.url);
    removeAccess(env, copy.url);
  }

  if (options.json) printJson({ disconnected: true, url, device_id: deviceId, name, unsent });
  else say(`Disconnected ${name} from ${url}. The notes are untouched.`);
  if (options.local) note(`The server was not told; from another machine: recall devices revoke ${deviceId}`);
  const variables = ["RECALL_TOKEN", "RECALL_AUTHKEY"].filter((variable) => env.RECALL_URL && env[variable]);
  for (const variable of variables) warn(`this machine still syncs for as long as ${variable} is set`);
  if (variables.length === 0 && hasHookProgram(env)) {
    warn(
      "the hooks are still installed, and will say in each session that they cannot sync; " +
        "unless you connect again, take them out with: recall init --remove",
    );
  }
}

/** Each directory that holds something that the server lacks. One that cannot be read is named. */
function findUnsent(machine: Machine) {
  const cannotTell = ({ message }: Error) => warn(`cannot tell whether everything was sent: ${message}`);
  return allDirectories(machine, cannotTell).flatMap((directory) => {
    const [{ dir, projectKey }, paths] = [directory.workspace, unsentIn(directory, cannotTell)];
    return paths.length > 0 ? { dir, projectKey, paths } : [];
  });
}
