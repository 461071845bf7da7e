import { spawnSync } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import writeFileAtomic from "write-file-atomic";
import {
  hasHookProgram,
  installHookProgram,
  keepHookProgram,
  laterHookVersion,
  refuseOlderHooks,
} from "../../agents/claude/hook-program.js";
import { thisMachine } from "../../agents/claude/machine.js";
import { allSetups, hasEntries, recordSetups, refreshEntries } from "../../agents/setups.js";
import { downloadClient } from "../../client/download.js";
import { withPath } from "../../client/home/saved-file.js";
import { readDevice } from "../../client/home/settings.js";
import { requireServerUrl, withClient } from "../../client/server.js";
import { MINUTE_MS } from "../../platform/clock.js";
import { whenFree } from "../../platform/open-files.js";
import { isEarlier, VERSION } from "../../protocol/version.js";
import { parseServerUrl } from "../../sdk/server-url.js";
import { thisInstall } from "../install.js";
import { type CommonOptions, examples } from "../options.js";
import { printJson, say } from "../terminal.js";

type Options = CommonOptions & { allowOlder?: boolean; sha256?: string; hooksOnly?: boolean };

export function define(command: Command): void {
  examples(command, "recall upgrade")
    .description(
      "Replaces this command, and the copy that the hooks run, with the server's client. " +
        "For an install by npm, it says what to run instead.",
    )
    .option("--allow-older", "take it even if it is older than this command, or than the hooks' copy")
    .option(
      "--sha256 <hash>",
      "take it only if it has this hash (default: the one that the server gives)",
      parseHash,
    )
    // Every release runs this on the one that replaces it, so it has to stay.
    .addOption(new Option("--hooks-only", "only make the hooks match this command").conflicts("sha256"))
    .addOption(new Option("-y, --yes").hideHelp())
    .option("--json", "print JSON")
    .action((options: Options) => (options.hooksOnly ? upgradeHooks(options) : upgrade(options)));
}

function parseHash(text: string): string {
  if (!/^[\da-f]{64}$/i.test(text)) throw new InvalidArgumentError("Give 64 hexadecimal digits.");
  return text;
}

/** Brings up to date whatever `init` has set up here, sets up nothing else, and returns whether that changed anything. */
async function matchHooks({ allowOlder }: Options): Promise<boolean> {
  const machine = thisMachine();
  if (!hasHookProgram(machine.env)) return false;
  if (!allowOlder) refuseOlderHooks(machine.env);
  // First, so that a file that cannot be edited stops this before anything is changed.
  const setups = allSetups(machine).filter(hasEntries);
  for (const { machine, agent } of setups) await recordSetups(machine, [agent], true);
  return [await installHookProgram(machine.env), ...setups.map(refreshEntries)].includes(true);
}

const HOOKS_CHANGED = `Changed the hooks to match this command, Recall ${VERSION}.`;

async function upgradeHooks(options: Options): Promise<void> {
  const hooksChanged = await matchHooks(options);
  if (options.json) printJson({ hooksChanged });
  else say(hooksChanged ? HOOKS_CHANGED : "There was nothing to change in the hooks.");
}

async function upgrade(options: Options): Promise<void> {
  const { env } = process;
  const written = requireServerUrl(env);
  const allowCleartext = readDevice(env, written)?.allowCleartext || env.RECALL_ALLOW_CLEARTEXT === "1";
  const url = parseServerUrl(written, { allowCleartext });
  const { file, packageDir } = thisInstall();

  const version = packageDir
    ? await checkPackage(packageDir, url, options)
    : await replace(file, url, options);
  const hooksChanged = version ? hasHookProgram(env) : await matchHooks(options);
  if (options.json)
    printJson({ replaced: version !== undefined, hooksChanged, from: VERSION, to: version ?? VERSION, file });
  else if (!version) say(hooksChanged ? HOOKS_CHANGED : `Recall ${VERSION} is up to date.`);
  else
    say(
      `Replaced Recall ${VERSION} with the server's ${version}, in ${file}${hooksChanged ? " and the hooks" : ""}.`,
    );
}

function refuseOlder(version: string, { allowOlder }: Options): void {
  const ofHooks = laterHookVersion(process.env, version);
  const later = isEarlier(version, VERSION)
    ? `this is Recall ${VERSION}`
    : ofHooks && `the hooks run Recall ${ofHooks}`;
  if (later && !allowOlder)
    throw new Error(
      `${later}, and the server's ${version} is older; upgrade the server, or add --allow-older`,
    );
}

/** A package is many files, which npm or git keep track of, so those have to replace it. */
async function checkPackage(dir: string, url: string, options: Options): Promise<undefined> {
  const { server } = await withClient({ url, allowCleartext: true }, ({ status }) => status.getDiscovery({}));
  const version = server?.version ?? "";
  refuseOlder(version, options);
  if (version === VERSION) return;
  const steps = dir.split(sep).includes("node_modules")
    ? `npm installed this one, so run 'npm pack' in a clone of that version, then 'npm install --global ./recall-sync-${version}.tgz'`
    : `this one is built from the clone in ${dir}, so check out that version there and run 'npm install'`;
  throw new Error(
    `this is Recall ${VERSION}, and the server has ${version}; ${steps}, and then 'recall upgrade' again for the hooks`,
  );
}

/** Returns the version that `file` has become, or undefined if it was the server's client already. */
async function replace(file: string, url: string, options: Options): Promise<string | undefined> {
  const [old, client] = [readFileSync(file), await downloadClient(url, options.sha256)];
  const isSame = client.equals(old);
  const version = isSame ? VERSION : versionOf(client, dirname(file));
  refuseOlder(version, options);
  if (isSame) return undefined;

  const write = (bytes: Buffer) => withPath(file, () => whenFree(() => writeFileAtomic.sync(file, bytes)));
  const restoreHooks = keepHookProgram(process.env);
  write(client);
  try {
    // The hooks' copy is inside the new command, which alone knows how to install it.
    run(file, "upgrade", "--hooks-only", ...(options.allowOlder ? ["--allow-older"] : []));
  } catch (cause) {
    write(old);
    restoreHooks();
    const problem = `Recall ${version} could not set up the hooks, so ${VERSION} stays`;
    throw new Error(`${problem}: ${(cause as Error).message}`, { cause });
  }
  return version;
}

/** Asking the program itself also shows that this Node can run it, and that its directory can be written. */
function versionOf(client: Buffer, dir: string): string {
  const trial = join(dir, `.recall-${process.pid}.mjs`);
  try {
    withPath(dir, () => writeFileSync(trial, client));
    const printed = tryOut(trial);
    if (/^\d+\.\d+\.\d+\S*$/.test(printed)) return printed;
    throw new Error(
      `the server's client does not run on Node ${process.version} (${printed}); nothing was changed, so try a later Node`,
    );
  } finally {
    whenFree(() => rmSync(trial, { force: true }));
  }
}

function tryOut(file: string): string {
  try {
    return run(file, "--version") || "it printed no version";
  } catch (error) {
    return (error as Error).message;
  }
}

/** Node quotes the line that failed, which in a bundle may be all of it. */
const MAX_COMPLAINT_CHARACTERS = 400;

function run(file: string, ...args: string[]): string {
  const options = { encoding: "utf8", timeout: MINUTE_MS, windowsHide: true } as const;
  const { status, stdout, stderr, error } = spawnSync(process.execPath, [file, ...args], options);
  if (status === 0) return stdout.trim();
  const complaint = /^(?:recall: |error: |\w*Error: )(.*)/m.exec(stderr ?? "")?.[1] ?? error?.message;
  throw new Error((complaint ?? `exit ${status}`).slice(0, MAX_COMPLAINT_CHARACTERS));
}
