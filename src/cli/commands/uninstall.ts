import { sep } from "node:path";
import type { Command } from "commander";
import { hasHooks, removeHooks } from "../../agents/claude/hooks.js";
import { type Machine, thisMachine } from "../../agents/claude/machine.js";
import { userSettingsFile } from "../../agents/claude/settings.js";
import { removeAgents } from "../../agents/registrations.js";
import { removeIfEmpty, removeOwnFiles } from "../../client/home/own-files.js";
import { recallHome } from "../../client/home/saved-file.js";
import { readDevice, type SavedDevice } from "../../client/home/settings.js";
import { syncWorkspace } from "../../client/workspace/sync.js";
import { listDirectory, readText } from "../../platform/files.js";
import { count, someOf } from "../../platform/text.js";
import { thisInstall } from "../install.js";
import { allDirectories, type Directory, revokeOwn, unsentIn } from "../leaving.js";
import { type CommonOptions, examples } from "../options.js";
import { flagsFor } from "../target.js";
import { confirm, note, printJson, say, warn } from "../terminal.js";

const MAX_NAMED = 20;

type Options = CommonOptions & { force?: boolean };

export function define(command: Command): void {
  examples(command, "recall uninstall")
    .description(
      "Sends what is unsent, or stops and names it. Then it revokes this machine's device, takes Recall out of " +
        "every agent's settings, and removes its own files. The notes stay, here and on the server.",
    )
    .option("--force", "go on even if changes cannot be sent, or a server cannot be told")
    .option("-y, --yes", "do not ask")
    .option("--json", "print JSON")
    .action(uninstall);
}

async function uninstall(options: Options): Promise<void> {
  const machine = thisMachine();
  const { env } = machine;
  const settings = userSettingsFile(machine);
  // First, so that a file that cannot be edited stops this before anything is asked or changed.
  const isInClaude = /recall-hook/.test(readText(settings) ?? "") && hasHooks(settings);
  await confirm(
    "Send what is unsent, revoke this machine's key, and take Recall off it? The notes stay.",
    options,
  );

  const { sent, unsent, isSure } = await sendAll(machine);
  if (!options.force && (unsent.length > 0 || !isSure)) {
    if (options.json) printJson({ uninstalled: false, sent, unsent });
    throw new Error(
      "nothing was removed; settle that and run this again, or add --force to leave those changes on this disk alone",
    );
  }
  const revoked = await revokeAll(machine, options);
  const edited = [
    ...(isInClaude && removeHooks(settings, "user") ? [settings] : []),
    ...removeAgents(machine),
  ];

  // Or the cache of compiled code would be written again as this process ends.
  process.removeAllListeners("exit");
  const [home, { file, packageDir }] = [recallHome(env), thisInstall()];
  removeOwnFiles(env);
  removeIfEmpty(home);
  const kept = listDirectory(home);

  if (options.json) printJson({ uninstalled: true, sent, unsent, revoked, edited, kept });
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

/** A machine has a device for each server that it has connected to. */
async function revokeAll({ env }: Machine, { force }: Options) {
  const revoked: Pick<SavedDevice, "url" | "name" | "deviceId">[] = [];
  for (const file of listDirectory(recallHome(env, "devices"))) {
    const url = /^(https?%3A%2F%2F.+)\.json$/.exec(file)?.[1];
    try {
      const device = url && readDevice(env, decodeURIComponent(url));
      if (!device) continue;
      const byHand = `from another machine: recall devices revoke ${device.deviceId}`;
      const name = await revokeOwn(
        device,
        force
          ? `The server was not told; ${byHand}`
          : "Nothing was removed; for a server that is gone, add --force",
      );
      revoked.push({ url: device.url, name, deviceId: device.deviceId });
    } catch (error) {
      if (!force) throw error;
      warn((error as Error).message);
    }
  }
  return revoked;
}
