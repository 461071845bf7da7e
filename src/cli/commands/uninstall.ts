import { sep } from "node:path";
import type { Command } from "commander";
import { type Machine, thisMachine } from "../../agents/claude/machine.js";
import { allSetups, hasEntries, removeEntries, type Setup, settingsOf } from "../../agents/setups.js";
import { removeIfEmpty, removeOwnFiles } from "../../client/home/own-files.js";
import { recallHome } from "../../client/home/saved-file.js";
import { readDevice, type SavedDevice } from "../../client/home/settings.js";
import { addressesOf, isServerInUse } from "../../client/moved-server.js";
import { syncWorkspace } from "../../client/workspace/sync.js";
import { listDirectory, readText } from "../../platform/files.js";
import { count, someOf } from "../../platform/text.js";
import { thisInstall } from "../install.js";
import { allDirectories, type Directory, neverSynced, revokeOwn, unsentIn } from "../leaving.js";
import { type CommonOptions, examples } from "../options.js";
import { flagsFor } from "../target.js";
import { confirm, note, printJson, say, warn } from "../terminal.js";

const MAX_NAMED = 20;

type Options = CommonOptions & { force?: boolean };
type Revoked = Pick<SavedDevice, "url" | "name" | "deviceId">;

export function define(command: Command): void {
  examples(command, "recall uninstall")
    .description(
      "Sends what is unsent, or stops and names it. Then it revokes this machine's device, takes Recall out of " +
        "every agent's settings, and removes its own files. The notes stay, here and on the server.",
    )
    .option(
      "--force",
      "go on even if changes cannot be sent, a server cannot be told, or an agent's settings cannot be edited",
    )
    .option("-y, --yes", "do not ask")
    .option("--json", "print JSON")
    .action(uninstall);
}

async function uninstall(options: Options): Promise<void> {
  const machine = thisMachine();
  const { env } = machine;
  // First, so that a file that cannot be edited stops this before anything is asked or changed.
  const { setups, unedited } = findEntries(machine, options);
  const unsynced = neverSynced(machine);
  for (const { dir, root } of unsynced)
    warn(
      root
        ? `${dir} has never synced, so its notes are not sent; to send them first, run 'recall sync' in ${root}`
        : `no checkout was found for ${dir}, so its notes are not sent; to send them first, run: recall sync${flagsFor({ dir, project: "KEY" })}`,
    );
  const left = { neverSynced: unsynced.map(({ dir }) => dir), unedited };
  await confirm(
    "Send what is unsent, revoke this machine's key, and take Recall off it? The notes stay.",
    options,
  );

  const { sent, unsent, isSure } = await sendAll(machine);
  if (!options.force && (unsent.length > 0 || !isSure)) {
    if (options.json) printJson({ uninstalled: false, sent, unsent, ...left });
    throw new Error(
      "nothing was removed; settle that and run this again, or add --force to leave those changes on this disk alone",
    );
  }
  const revoked = await revokeAll(machine, options);
  const edited = setups.flatMap(removeEntries);

  // Or the cache of compiled code would be written again as this process ends.
  process.removeAllListeners("exit");
  const [home, { file, packageDir }] = [recallHome(env), thisInstall()];
  removeOwnFiles(env);
  removeIfEmpty(home);
  const kept = listDirectory(home);

  if (options.json) printJson({ uninstalled: true, sent, unsent, revoked, edited, kept, ...left });
  else {
    if (sent > 0) say(`Sent ${count(sent, "change")}.`);
    for (const { name, url } of revoked) say(`Revoked ${name} on ${url}.`);
    for (const file of edited) say(`Took Recall out of ${file}.`);
    say(
      kept.length === 0
        ? `Removed ${home}.`
        : `Removed Recall's files from ${home}, and left ${someOf(kept)}.`,
    );
    say("The notes are untouched.");
  }
  if (kept.includes("set-aside"))
    note(`${recallHome(env, "set-aside")} holds texts that the server does not have.`);
  if (packageDir?.split(sep).includes("node_modules"))
    note("To remove the command too: npm uninstall --global recall-sync");
  else if (!packageDir && readText(file)) note(`To remove the command too, delete ${file}`);
}

/** Where Recall has entries to take out, and the files that cannot be edited, which only `force` goes past. */
function findEntries(machine: Machine, { force }: Options) {
  const [setups, unedited]: [Setup[], string[]] = [[], []];
  for (const setup of allSetups(machine)) {
    try {
      if (hasEntries(setup)) setups.push(setup);
    } catch (cause) {
      const [{ message }, files] = [cause as Error, settingsOf(setup)];
      if (!force)
        throw new Error(`${message}. Nothing was removed; to leave Recall's entries there, add --force`, {
          cause,
        });
      warn(
        `${message}. Take Recall's entries out of ${files.join(" and ")} by hand: what they run is being removed`,
      );
      unedited.push(...files);
    }
  }
  return { setups, unedited };
}

/** One directory's trouble does not stop the others. `isSure` is false if some could not be looked at. */
async function sendAll(machine: Machine) {
  let [sent, isSure] = [0, true];
  function cannotTell({ message }: Error): void {
    isSure = false;
    warn(`cannot tell whether everything was sent: ${message}`);
  }
  async function send({ workspace }: Directory): Promise<string | undefined> {
    try {
      const { changes } = await syncWorkspace(workspace, { sendOnly: true }, { retries: 1 });
      sent += changes.sent.length + changes.deleted.length;
      return undefined;
    } catch (error) {
      return (error as Error).message;
    }
  }

  const unsent = [];
  for (const directory of allDirectories(machine, cannotTell)) {
    const { workspace, target, pause } = directory;
    const before = unsentIn(directory, cannotTell);
    const failure = before.length > 0 ? (pause ?? (await send(directory))) : undefined;
    const paths = before.length > 0 ? unsentIn(directory, cannotTell) : [];
    if (paths.length === 0) continue;
    unsent.push({ dir: workspace.dir, projectKey: workspace.projectKey, paths });
    const why = failure ? ` (${failure})` : "";
    warn(
      `the server lacks ${count(paths.length, "change")} in ${workspace.dir}: ${someOf(paths, MAX_NAMED)}${why}; run: recall sync${flagsFor(target)}`,
    );
  }
  return { sent, unsent, isSure };
}

/** A machine has a device for each server that it has connected to, saved once for each address of that server. */
async function revokeAll({ env }: Machine, { force }: Options) {
  function failed(error: unknown): void {
    if (!force) throw error;
    warn((error as Error).message);
  }
  const saved: SavedDevice[] = [];
  for (const file of listDirectory(recallHome(env, "devices"))) {
    const url = /^(https?%3A%2F%2F.+)\.json$/.exec(file)?.[1];
    try {
      const device = url && readDevice(env, decodeURIComponent(url));
      if (device) saved.push(device);
    } catch (error) {
      failed(error);
    }
  }

  async function revokeAt(device: SavedDevice, [address, ...others]: SavedDevice[]): Promise<Revoked> {
    const { deviceId } = device;
    const { url, allowCleartext } = address ?? device;
    const otherwise = force
      ? `The server was not told; from another machine: recall devices revoke ${deviceId}`
      : "Nothing was removed; for a server that is gone, add --force";
    try {
      return { url, name: await revokeOwn({ ...device, url, allowCleartext }, otherwise), deviceId };
    } catch (error) {
      if (others.length === 0) throw error;
      return revokeAt(device, others);
    }
  }

  const revoked: Revoked[] = [];
  // The server in use comes last, so that a machine which another server stops here still syncs.
  const isInUse = ({ deviceId }: SavedDevice) =>
    Number(saved.some((one) => one.deviceId === deviceId && isServerInUse(env, one)));
  const devices = new Map(saved.map((device) => [device.deviceId, device]));
  for (const device of [...devices.values()].sort((one, other) => isInUse(one) - isInUse(other))) {
    try {
      revoked.push(await revokeAt(device, addressesOf(env, device, saved)));
    } catch (error) {
      failed(error);
    }
  }
  return revoked;
}
