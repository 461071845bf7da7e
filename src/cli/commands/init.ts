import { type Command, Option } from "commander";
import { findCheckout } from "../../claude/checkout.js";
import { readChoices, saveChoices } from "../../claude/choices.js";
import { discoverProjects } from "../../claude/discover.js";
import { installHookProgram, removeHookProgram } from "../../claude/hook-program.js";
import { hasHooks, installHooks, removeHooks } from "../../claude/hook-settings.js";
import { type Machine, thisMachine } from "../../claude/machine.js";
import { explainPause } from "../../claude/pause.js";
import { findProject, moveIn } from "../../claude/project.js";
import { parsePattern } from "../../claude/rules.js";
import { sharedSettingsFile, userSettingsFile } from "../../claude/settings.js";
import { serverUrl } from "../../client/settings.js";
import { printCloudSetup } from "../cloud-setup.js";
import { examples } from "../options.js";
import { say } from "../output.js";
import { countNotes, preview } from "../preview.js";
import { confirm } from "../prompt.js";

interface Options {
  repo?: boolean;
  remove?: boolean;
  only?: string[];
  yes?: boolean;
}

export function define(command: Command): void {
  examples(command, "recall init", "recall init --only 'github.com/me/*'", "recall init --repo")
    .description("Shows which projects would sync, and installs the hooks that sync them in Claude Code.")
    .addOption(
      new Option(
        "--only <patterns...>",
        "sync only the checkouts that match, by remote or by path",
      ).conflicts(["repo", "remove"]),
    )
    .option("--repo", "use this repository's settings instead of yours, for cloud sessions")
    .option("--remove", "take the hooks out again")
    .option("-y, --yes", "do not ask")
    .action((options: Options) => {
      const machine = thisMachine();
      if (options.remove) return remove(options, machine);
      return options.repo ? initRepository(machine) : initUser(options, machine);
    });
}

async function initUser(options: Options, machine: Machine): Promise<void> {
  const file = userSettingsFile(machine);
  // First, so that a file that cannot be edited stops this before anything is asked or changed.
  const installed = hasHooks(file);
  const cwd = process.cwd();
  const choices = readChoices(machine);
  const only = options.only?.map((text) => parsePattern(text, { cwd, home: machine.home })) ?? choices.only;
  const discovery = discoverProjects(machine, { cwd, choices: { ...choices, only } });
  preview(discovery);

  const sends = discovery.projects.some((project) => !project.pause && countNotes(project) > 0);
  if (sends && (!installed || options.only)) await confirm("Sync these projects?", options);
  if (options.only) await saveChoices(machine, { only });
  // Each hook sees one checkout alone, and could not tell that another has used its directory.
  for (const project of discovery.projects) await moveIn(project, machine);
  await installHookProgram(machine.env);
  installHooks(file, "user");

  say(installed ? `The hooks in ${file} are up to date.` : `Installed the hooks in ${file}.`);
  const others = only.length > 0 ? `new ones that match ${only.join(", ")}` : "new ones";
  say(`Projects sync from their next session on, and so will ${others}.`);
  if (!serverUrl(machine.env)) say("Next, run 'recall connect URL', or set RECALL_URL and RECALL_AUTHKEY.");
}

async function initRepository(machine: Machine): Promise<void> {
  const file = repositoryFile();
  const project = findProject(process.cwd(), machine);
  if (project.pause?.kind === "ignored") throw new Error(explainPause(project.pause, project));
  const changed = installHooks(file, "repository");
  await installHookProgram(machine.env);
  say(
    changed
      ? `Installed the hooks in ${file}, and switched memory on there.`
      : `${file} has the hooks already.`,
  );
  say("Commit that file. For teammates without Recall, the hooks do nothing.");
  printCloudSetup(project, serverUrl(machine.env));
}

function remove({ repo }: Options, machine: Machine): void {
  const file = repo ? repositoryFile() : userSettingsFile(machine);
  const changed = removeHooks(file, repo ? "repository" : "user");
  // Without the program, the hooks that repositories hold stop too.
  if (!repo) removeHookProgram(machine.env);
  say(changed ? `Removed the hooks from ${file}. No note was touched.` : `${file} has no hooks of Recall's.`);
}

function repositoryFile(): string {
  const { top, gitConfig } = findCheckout(process.cwd());
  if (!gitConfig) throw new Error("this is not a git checkout; run 'recall init --repo' inside one");
  return sharedSettingsFile(top);
}
