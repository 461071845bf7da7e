import { type Command, Option } from "commander";
import type { UndoSessionResponse } from "../../../gen/recall/v1/sync_service_pb.js";
import { discoverProjects } from "../../agents/claude/discover.js";
import { thisMachine } from "../../agents/claude/machine.js";
import { workspaceOf } from "../../agents/claude/workspace.js";
import { serverUrl } from "../../client/home/settings.js";
import { savedFolder } from "../../client/home/state-file.js";
import { diffSession, undoOnServer } from "../../client/workspace/sessions.js";
import { pendingIn } from "../../client/workspace/status.js";
import { syncWorkspace } from "../../client/workspace/sync.js";
import type { Target } from "../../client/workspace/workspace.js";
import { count, someOf } from "../../platform/text.js";
import { examples, time } from "../options.js";
import { endSync, failSync } from "../report.js";
import { printDiffs, type SessionOptions, serverOf, sessionOptions, whose } from "../session-options.js";
import { notEmpty } from "../target.js";
import { confirm, printJson, say, warn } from "../terminal.js";

type Options = SessionOptions & { session?: string; device?: string; since?: string };

export function define(command: Command): void {
  examples(command, "recall undo --session 4f9c2a", "recall undo --device laptop --since 2h")
    .description(
      "Takes back what a session wrote, or what a machine wrote since a time, and keeps all that others have written " +
        "since. It shows the change and asks first. The undo is a session of its own, and so can be undone too.",
    )
    .addOption(
      new Option(
        "--session <id>",
        "a session's id from 'recall sessions' or 'recall blame', or the start of one",
      )
        .argParser(notEmpty)
        .conflicts(["device", "since"]),
    )
    .option("--device <name>", "a device or token, or the id of an authkey for all its devices", notEmpty)
    .option("--since <time>", "with --device, a time or an age such as 2h", time)
    .option("--dry-run", "only show what would change")
    .option("-y, --yes", "do not ask");
  sessionOptions(command).action((options: Options) => {
    if (!options.session && !(options.device && options.since))
      command.error("error: give --session ID, or --device NAME and --since TIME");
    return undo(options);
  });
}

async function undo(options: Options): Promise<void> {
  const { session, device, since, dryRun, json, yes } = options;
  const choice = { ...whose(options), session, device, since };
  const target = serverOf(options);
  const directories = directoriesHere(target, options);

  // Unsent edits go first. The session's own may be among them, and would otherwise arrive after its undo.
  const unsent = directories.filter(({ env, folders }) =>
    folders.some((folder) => pendingIn(env, folder).waiting.length > 0),
  );
  if (!dryRun) await syncEach(unsent, options);
  else
    for (const { dir } of unsent)
      warn(`${dir} has unsent edits, which the undo will send first and this leaves out`);

  const preview = yes && !dryRun ? undefined : await undoOnServer(target, choice, { dryRun: true });
  if (preview && !json) describe(preview);
  if (preview?.diffs.length && !dryRun)
    await confirm(`Change ${count(preview.diffs.length, "note")} like this?`, options);
  const done =
    dryRun && preview ? preview : await undoOnServer(target, choice, { preview: preview?.preview });

  if (json) printJson({ ...done, dry_run: Boolean(dryRun) });
  else {
    if (!preview) describe(done);
    say(summaryOf(done));
  }
  if (options.project && session) await mentionOtherProjects(target, done.session, options);
  if (dryRun) return;

  const changed = new Set(done.diffs.map(({ projectKey }) => projectKey));
  const isChanged = ({ folders }: Target) => folders.some(({ projectKey }) => changed.has(projectKey));
  await syncEach(
    directories.filter((directory) => directory === target || isChanged(directory)),
    options,
  );
  if (done.unreachedProjectCount > 0 || done.unreached.some(({ filePath }) => !filePath))
    process.exitCode = 1;
}

/** The directory that was named, or else all that Claude Code syncs with this server. An undo is never a first upload. */
function directoriesHere(target: Target, { dir, project }: Options): Target[] {
  if (dir) return target.dir ? [target] : [];
  const projects = discoverProjects(thisMachine(), { cwd: process.cwd() }).projects.filter(
    ({ pause, env }) => !pause && serverUrl(env) === serverUrl(target.env),
  );
  return [...new Map(projects.map((found) => [found.dir, found])).values()]
    .map(workspaceOf)
    .filter(({ env, dir, folders }) => {
      try {
        return (
          savedFolder(env, folders[0]) &&
          folders.some(({ projectKey }) => (project ?? projectKey) === projectKey)
        );
      } catch (error) {
        warn(`${dir}: ${(error as Error).message}`);
        return false;
      }
    });
}

/** One directory's trouble stops neither the undo nor the others. */
async function syncEach(directories: Target[], options: Options): Promise<void> {
  for (const directory of directories) {
    const { dir = "" } = directory;
    try {
      const flags = options.dir ? options : {};
      await endSync(directory, await syncWorkspace(directory), flags);
    } catch (error) {
      failSync(dir, `${dir} could not sync: ${(error as Error).message}`);
    }
  }
}

function describe({ diffs, unreached, unreachedProjectCount }: UndoSessionResponse): void {
  printDiffs(diffs);
  for (const { projectKey, filePath } of diffs.filter(({ clash }) => clash))
    warn(
      `${filePath} (${projectKey}): others have since changed those words, so both versions are kept as a clash`,
    );
  for (const { projectKey, filePath, message } of unreached)
    warn(`${filePath ? `${filePath} (${projectKey})` : projectKey}: ${message}`);
  if (unreachedProjectCount > 0)
    warn(
      `it also wrote in ${count(unreachedProjectCount, "project")} outside this machine's limits; undo it from one that has none`,
    );
}

function summaryOf({ diffs, undoSession }: UndoSessionResponse): string {
  if (diffs.length === 0) return "Nothing is left to take back.";
  const notes = count(diffs.length, "note");
  return undoSession
    ? `Changed ${notes}. To take this back: recall undo --session ${undoSession}`
    : `It would change ${notes}.`;
}

async function mentionOtherProjects(target: Target, id: string, options: Options): Promise<void> {
  const everywhere = await diffSession(target, { ...whose(options), projectKey: "", session: id }).catch(
    () => undefined,
  );
  const others = everywhere?.session?.projectKeys.filter((key) => key !== options.project) ?? [];
  if (others.length > 0)
    warn(
      `the session also wrote in ${someOf(others)}; leave out ${options.dir ? "--dir and " : ""}--project to undo that too`,
    );
}
