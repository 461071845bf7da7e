import { resolve } from "node:path";
import { type Command, Option } from "commander";
import { refreshHookProgram } from "../../agents/claude/hook-program.js";
import { chooseKey, moveToOwnDirectory, takeNotes, trustClaims } from "../../agents/claude/link.js";
import { formerPlaces, isLocalKey } from "../../agents/claude/local-key.js";
import { type Machine, thisMachine } from "../../agents/claude/machine.js";
import { explainPause } from "../../agents/claude/pause.js";
import { findProject, hostClaim, type Project } from "../../agents/claude/project.js";
import { readRecords, removeRecord } from "../../agents/claude/records.js";
import { withLastSettingsFile } from "../../agents/claude/session.js";
import { describeClaim } from "../../agents/claude/settings.js";
import { checkoutFor, checkoutOf, keyOf, workspaceOf } from "../../agents/claude/workspace.js";
import { isReservedKey } from "../../client/folder-kinds.js";
import { ALONE, isGranted, readMembership } from "../../client/home/membership.js";
import { oldKeysOf } from "../../client/home/old-keys.js";
import { withServer } from "../../client/server.js";
import { carryTo } from "../../client/workspace/carry-folder.js";
import { announceCarry, askAbout, isOpenTo } from "../../client/workspace/other-projects.js";
import { pairAfresh } from "../../client/workspace/pairing.js";
import { shellWord } from "../../platform/text.js";
import { checkProjectKey } from "../../protocol/names.js";
import { TEAM_FOLDER } from "../../protocol/people.js";
import { showRemote } from "../../protocol/remotes.js";
import { examples } from "../options.js";
import { notEmpty } from "../target.js";
import { confirm, printJson, say, warn } from "../terminal.js";

interface Context {
  project: Project;
  machine: Machine;
  /** Throws unless the owner agrees. */
  ask(question: string): Promise<void>;
}

const ACTIONS = {
  join: { run: join, help: "share the key with the other repository that has it" },
  separate: { run: separate, help: "take a key, or a memory directory, of this checkout's own" },
  keep: {
    run: keep,
    help: "keep the old key after origin changed or a carry elsewhere, or the notes in a shared directory",
  },
  carry: { run: carry, help: "carry the notes to the new key after origin changed" },
  trust: {
    run: trust,
    help: "confirm the directory, key or server that the repository's settings name, or a doubtful host",
  },
};

type Options = Partial<Record<keyof typeof ACTIONS | "yes" | "json", boolean>> & { dir?: string };

export function define(command: Command): void {
  examples(command, "recall link", "recall link acme/kiln", "recall link --separate")
    .description("Shows which project this checkout syncs with, or changes that.")
    .argument("[key]", "sync with this project from now on");
  for (const [name, { help }] of Object.entries(ACTIONS)) {
    const others = Object.keys(ACTIONS).filter((other) => other !== name);
    command.addOption(new Option(`--${name}`, help).conflicts(others));
  }
  command
    .option("--dir <dir>", "with a key: change the project of this directory instead", notEmpty)
    .option("-y, --yes", "do not ask")
    .option("--json", "print JSON")
    .action(async (key: string | undefined, options: Options) => {
      const [name, action] = Object.entries(ACTIONS).find(([name]) => name in options) ?? [];
      if (action && key !== undefined) command.error(`error: give either a key or --${name}`);
      if (options.dir && key === undefined) command.error("error: --dir goes with a key");

      const machine = thisMachine();
      const dir = options.dir && resolve(options.dir);
      const root = dir ? checkoutOf(dir, machine) : checkoutFor(process.cwd(), machine);
      if (root === undefined) return linkDirectory(dir ?? "", key ?? "", machine, options);
      if (action || key !== undefined) await refreshHookProgram(machine.env);
      const project = findProject(root, machine);
      const context = { project, machine, ask: (question: string) => confirm(question, options) };
      await (key === undefined ? action?.run(context) : useKey(context, key));
      show(findProject(root, machine), options);
    });
}

async function useKey(context: Context, key: string): Promise<void> {
  const { project, machine, ask } = context;
  checkProjectKey(key);
  if (isReservedKey(key) || isGranted(readMembership(project.env) ?? ALONE, key))
    throw new Error(explainPause({ kind: "reserved", key }, project));
  if (machine.env.RECALL_PROJECT_KEY) throw new Error("RECALL_PROJECT_KEY sets the key here; unset it first");
  const { pause } = project;
  const joinsOthers = pause?.kind === "shared" && pause.others.every((other) => other.key === key);
  if (pause?.kind !== "changed" && pause?.kind !== "reserved" && !joinsOthers) requireReady(project);
  await ask(`Sync the notes in ${project.dir} with the project ${key}?`);
  await addRemote(project, key);
  await carryNotes({ ...project, key, keySource: "link" }, pause?.kind === "changed" && key === project.key);
  await chooseKey(project, key, machine);
}

async function linkDirectory(dir: string, key: string, machine: Machine, options: Options): Promise<void> {
  checkProjectKey(key);
  await confirm(`Sync the notes in ${dir} with the project ${key}, and with no other?`, options);
  for (const record of readRecords(dir, machine)) removeRecord(dir, record, machine);
  pairAfresh(machine.env, { dir, projectKey: key });
  if (options.json) printJson({ project_key: key, dir });
  else say(`The next sync of ${dir} with ${key} sends its notes there.`);
}

async function join({ project, ask }: Context): Promise<void> {
  requireReady(project);
  if (!project.remote)
    throw new Error("this checkout has no origin; name the project with 'recall link KEY'");
  await ask(`Let ${showRemote(originOf(project))} share the notes of ${project.key}?`);
  await addRemote(project, project.key);
  const team = workspaceOf(project).folders.find(({ name }) => name === TEAM_FOLDER);
  if (team && !team.readOnly) await addRemote(project, team.projectKey);
}

async function separate(context: Context): Promise<void> {
  const { project, machine, ask } = context;
  if (project.pause?.kind === "shared" || project.pause?.kind === "changed") {
    await ask(`Start this checkout on a new memory directory? Unsent notes stay in ${project.dir}.`);
    return moveToOwnDirectory(project, machine);
  }
  requireReady(project);
  // Every clone of this repository arrives at the same one of these by itself.
  const longer = [project.remote, showRemote(originOf(project))].filter(
    (key) => key !== "" && key !== project.key,
  );
  for (const projectKey of longer) {
    if (await withServer(project.env, (server) => isOpenTo(server, { ...keyOf(project), projectKey })))
      return useKey(context, projectKey);
  }
  throw new Error("this checkout has no longer name to go by; choose a key with 'recall link KEY'");
}

async function keep(context: Context): Promise<void> {
  const { project, machine, ask } = context;
  const { pause } = project;
  if (pause?.kind === "changed") return useKey(context, pause.before.key);
  if (!pause) return stayApart(context);
  if (pause.kind !== "shared") return requireReady(project);
  await ask(`Have you looked through ${project.dir}, and does every note there belong in ${project.key}?`);
  for (const other of pause.others) removeRecord(project.dir, other, machine);
  await takeNotes(project, machine);
}

/** Ends a carry from this project or to it, and with that its message and the picking up of notes. */
function stayApart({ project }: Context): Promise<void> {
  const { env, key } = project;
  return withServer(env, async (server) => {
    await announceCarry(server, key, key);
    for (const { projectKey } of oldKeysOf(env, workspaceOf(project).folders[0]))
      if ((await askAbout(server, { projectKey })).carriedTo === key)
        await announceCarry(server, projectKey, projectKey);
  });
}

async function carry({ project, machine, ask }: Context): Promise<void> {
  const { pause, key } = project;
  if (pause?.kind !== "changed") return requireReady(project);
  await ask(
    `Carry the notes of ${pause.before.key}, and those that are written there later, to ${key}? Their history stays behind.`,
  );
  await carryNotes(project, true);
  await takeNotes(project, machine);
}

/** Carries the notes of the checkout's former key to its new one: if that `isAsked`, or to follow another machine. */
async function carryNotes(project: Project, isAsked: boolean): Promise<void> {
  const { env, key, records } = project;
  const { before } = records;
  // A local key has no notes but the directory's, and no other machine could follow to one.
  if (!before || before.key === key || [before.key, key].some(isLocalKey)) return;
  await withServer(env, async (server) => {
    const old = await askAbout(server, {
      projectKey: before.key,
      remote: before.remote,
      remoteHost: before.host,
    });
    // The old key may be another repository's, which kept this checkout out.
    if (old.refusal || !(isAsked || old.carriedTo === key)) return;
    if (!(await isOpenTo(server, keyOf(project))))
      throw new Error(
        `${key} belongs to another repository; to share it all the same, run: recall link ${shellWord(key)}`,
      );
    await carryTo(server, before.key, workspaceOf(project).folders[0]);
  });
}

async function trust({ project: usual, machine, ask }: Context): Promise<void> {
  const project = usual.pause ? usual : withLastSettingsFile(usual, machine);
  const { pause } = project;
  if (pause?.kind === "ignored" && pause.doubt) {
    const hosts = project.remotes.all.filter(({ doubt }) => doubt).map(hostClaim);
    const names = [...new Set(hosts.map(({ value }) => value))].join(", ");
    await ask(`Is ${names} that host itself, and not an alias of one that your rules keep off the server?`);
    return trustClaims(project, hosts, machine);
  }
  if (pause?.kind !== "untrusted") return requireReady(project);
  await ask(`Sync with ${pause.claims.map(describeClaim).join(", ")}, as this repository says?`);
  await trustClaims(project, pause.claims, machine);
}

function requireReady(project: Project): void {
  if (project.pause) throw new Error(explainPause(project.pause, project));
}

/** Tells the server that this repository may use the key. */
async function addRemote(project: Project, projectKey: string): Promise<void> {
  const { host: remoteHost, path: remote } = originOf(project);
  if (remote)
    await withServer(project.env, ({ client }) =>
      client.sync.linkProject({ projectKey, remote, remoteHost }),
    );
}

/** Origin as the server is told it. */
const originOf = ({ keySource, host = "", remote }: Project) => ({
  host: keySource === "variable" ? "" : host,
  path: remote,
});

const KEY_SOURCES = {
  variable: "from RECALL_PROJECT_KEY",
  link: "set by 'recall link'",
  remote: "from origin",
  local: "for this machine only: add an origin, or run 'recall link KEY', to share the notes",
};

function show(project: Project, { json }: Options): void {
  const { key, keySource, remote, root, dir, pause } = project;
  const paused = pause && explainPause(pause, project);
  if (pause) process.exitCode = 1;
  if (json) {
    printJson({ project_key: key, key_source: keySource, remote, root, dir, paused });
    return;
  }
  say(`Project   ${key} (${KEY_SOURCES[keySource]})`);
  say(`Checkout  ${root}`);
  say(`Notes     ${dir}`);
  const moved = formerPlaces(project, thisMachine());
  for (const line of [...project.faults, ...moved]) warn(line);
  say(paused ? `Paused: ${paused}` : "It syncs at the next session, or now with 'recall sync'.");
}
