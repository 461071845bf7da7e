import { type Command, InvalidArgumentError, Option } from "commander";
import { findCheckout } from "../../agents/claude/checkout.js";
import { parsePattern, readChoices, saveChoices } from "../../agents/claude/choices.js";
import { discoverProjects } from "../../agents/claude/discover.js";
import { installHookProgram, refuseOlderHooks, removeHookProgram } from "../../agents/claude/hook-program.js";
import { hasHooks, installHooks, removeHooks } from "../../agents/claude/hooks.js";
import { type Machine, thisMachine } from "../../agents/claude/machine.js";
import { allowDomain } from "../../agents/claude/obstacles.js";
import { explainPause } from "../../agents/claude/pause.js";
import { findProject, type Project, recordCheckout } from "../../agents/claude/project.js";
import { isSecret, sharedSettingsFile, userSettingsFile } from "../../agents/claude/settings.js";
import { AGENT_NAMES, planRegistration, removeAgents } from "../../agents/registrations.js";
import { applyRewrite } from "../../agents/rewrite.js";
import { ALL_AGENTS, allSetups, mayHaveEntries, recordSetups, settingsOf } from "../../agents/setups.js";
import type { OutsideName } from "../../client/folder-kinds.js";
import { missedGlobalNotes } from "../../client/global-hint.js";
import { serverUrl } from "../../client/home/settings.js";
import { withServer } from "../../client/server.js";
import { SECOND_MS } from "../../platform/clock.js";
import { posixWord } from "../../platform/text.js";
import { isLoopback, parseServerUrl } from "../../sdk/server-url.js";
import { previewAgent, printSnippet, tellOfAgent } from "../agent-setup.js";
import { preview, wouldUpload } from "../all-projects.js";
import { alsoOption, askAlso, removeAlso } from "../also.js";
import { type CommonOptions, examples } from "../options.js";
import { confirm, say, warn } from "../terminal.js";

const QUICKLY = { timeoutMs: 3 * SECOND_MS, retries: 0 };

/** `other` stands for any MCP client whose settings Recall does not edit. */
const CHOICES = [...ALL_AGENTS, "other"] as const;
type Choice = (typeof CHOICES)[number];

type Options = CommonOptions & {
  agent?: Choice[];
  also?: OutsideName[];
  searchAll?: boolean;
  repo?: boolean;
  remove?: boolean;
  only?: string[];
};

export function define(command: Command): void {
  examples(
    command,
    "recall init",
    "recall init --agent codex,gemini",
    "recall init --also subagents,instructions",
    "recall init --only 'github.com/me/*'",
    "recall init --repo",
  )
    .description("Shows which projects would sync, and sets up the agents that sync them.")
    .addOption(
      new Option("--agent <names>", `any of ${CHOICES.join(", ")}, with commas (default: claude)`)
        .argParser(parseAgents)
        .conflicts("repo"),
    )
    .option("--search-all", "let those agents' MCP server search your other projects too")
    .option("--no-search-all", "confine it to the checkout again")
    .addOption(
      new Option(
        "--only <patterns...>",
        "sync only the checkouts that match, by remote or by path",
      ).conflicts(["repo", "remove"]),
    )
    .addOption(alsoOption())
    .option("--repo", "use this repository's settings instead of yours, for cloud sessions")
    .option("--remove", "take Recall out again: of those agents, or else of all")
    .option("-y, --yes", "do not ask")
    .action((options: Options) => {
      const machine = thisMachine();
      if (options.searchAll !== undefined && !options.agent?.some((name) => name !== "claude"))
        command.error("error: --search-all is about the MCP server; name its agents with --agent");
      if (options.remove && options.also) return removeAlso(machine, options.also);
      if (options.remove) return options.repo ? removeFromRepository() : remove(options, machine);
      refuseOlderHooks(machine.env);
      return options.repo ? initRepository(machine) : initUser(options, machine);
    });
}

function parseAgents(text: string, earlier: Choice[] = []): Choice[] {
  const names = text.split(",").map((name) => CHOICES.find((choice) => choice === name.trim().toLowerCase()));
  if (names.every((name) => name !== undefined)) return [...earlier, ...names];
  throw new InvalidArgumentError(
    `Give claude, ${AGENT_NAMES.join(" or ")}. For any other MCP client, give other.`,
  );
}

async function initUser(options: Options, machine: Machine): Promise<void> {
  const { agent: chosen = ["claude"], searchAll } = options;
  const file = userSettingsFile(machine);
  // First, so that a file that cannot be edited stops this before anything is asked or changed.
  const isNewToClaude = chosen.includes("claude") && !hasHooks(file);
  const agents = AGENT_NAMES.filter((name) => chosen.includes(name));
  const rewrites = () => agents.flatMap((name) => planRegistration(name, machine, searchAll));
  const changesAgents = rewrites().length > 0;

  const cwd = process.cwd();
  const choices = readChoices(machine);
  const only = options.only?.map((text) => parsePattern(text, { cwd, home: machine.home })) ?? choices.only;
  const discovery = discoverProjects(machine, { cwd, choices: { ...choices, only } });
  preview(discovery);
  for (const name of agents) previewAgent(name, machine, searchAll);
  const turnOnAlso = await askAlso(options.also ?? [], machine, options);

  const sends = discovery.projects.some(wouldUpload);
  if (changesAgents) await confirm("Change these settings, and sync these projects?", options);
  else if (sends && (isNewToClaude || options.only)) await confirm("Sync these projects?", options);
  if (options.only) await saveChoices(machine, { only });
  // Each hook sees one checkout alone, and could not tell that another has used its directory.
  for (const project of discovery.projects) await recordCheckout(project, machine);
  await installHookProgram(machine.env);
  await turnOnAlso();
  await recordSetups(
    machine,
    ALL_AGENTS.filter((name) => chosen.includes(name)),
    true,
  );

  if (chosen.includes("claude")) {
    installHooks(file, "user");
    say(isNewToClaude ? `Installed the hooks in ${file}.` : `The hooks in ${file} are up to date.`);
  }
  // Worked out again, because an agent may have saved its settings while the question was open.
  rewrites().forEach(applyRewrite);
  for (const name of agents) tellOfAgent(name, machine);
  if (chosen.includes("other")) printSnippet(machine, searchAll);
  const others = only.length > 0 ? `new ones that match ${only.join(", ")}` : "new ones";
  say(`Projects sync from their next session on, and so will ${others}.`);
  if (!serverUrl(machine.env)) say("Next, run 'recall connect URL', or set RECALL_URL and RECALL_AUTHKEY.");
  else await tellOfGlobalNotes(machine);
}

/** The hooks are installed whether or not the server answers. */
async function tellOfGlobalNotes({ env }: Machine): Promise<void> {
  // Only with the key that `recall connect` saved. A setup script's image is started many times, and must not enroll.
  const enrolled = { ...env, RECALL_TOKEN: undefined, RECALL_AUTHKEY: undefined };
  const hint = await withServer(enrolled, ({ client }) => missedGlobalNotes(env, client), QUICKLY).catch(
    () => undefined,
  );
  if (hint) warn(hint);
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

async function remove({ agent: chosen = [...CHOICES] }: Options, machine: Machine): Promise<void> {
  const claudeFile = userSettingsFile(machine);
  const agents = AGENT_NAMES.filter((name) => chosen.includes(name));
  const files = removeAgents(machine, agents);
  if (chosen.includes("claude") && removeHooks(claudeFile, "user"))
    say(`Removed the hooks from ${claudeFile}.`);
  else if (files.length === 0) say("No agent's settings had anything of Recall's to take out.");
  for (const file of files) say(`Removed Recall from ${file}.`);
  await recordSetups(
    machine,
    ALL_AGENTS.filter((name) => chosen.includes(name)),
    false,
  );
  const left = allSetups(machine).filter(mayHaveEntries);
  for (const file of left.filter(({ agent }) => chosen.includes(agent)).flatMap(settingsOf))
    say(`Recall is still in ${file}; to take it out there, run this with the variables that set it up.`);
  // Without the program, the hooks that repositories hold stop too.
  if (left.length === 0) removeHookProgram(machine.env);
  say("No note was touched.");
}

function removeFromRepository(): void {
  const file = repositoryFile();
  const changed = removeHooks(file, "repository");
  say(changed ? `Removed the hooks from ${file}. No note was touched.` : `${file} has no hooks of Recall's.`);
}

function repositoryFile(): string {
  const { top, gitConfig } = findCheckout(process.cwd());
  if (!gitConfig) throw new Error("this is not a git checkout; run 'recall init --repo' inside one");
  return sharedSettingsFile(top);
}

/** Prints what a cloud environment needs in order to sync `project`. */
function printCloudSetup(project: Project, server = "https://recall.example.com"): void {
  const url = parseServerUrl(server, { allowCleartext: true });
  const { claims, key, keySource } = project;
  const trusted = claims.filter((claim) => !isSecret(claim)).map(({ value }) => value);
  const source = posixWord(`${url}/recall.mjs`);

  say();
  say("Give the cloud environment these variables ('recall authkey create' makes the key):");
  say(`  RECALL_URL=${url}`);
  say("  RECALL_AUTHKEY=<the key>");
  // A session cannot see the choices that were saved on this machine.
  if (keySource === "link" || keySource === "local") say(`  RECALL_PROJECT_KEY=${key}`);
  if (trusted.length > 0) say(`  RECALL_TRUST=${trusted.join(",")}`);
  say("and this setup script:");
  say("  mkdir -p ~/.recall && cd ~/.recall &&");
  say(`    curl -fsS -O ${source} -O ${source}.sha256 &&`);
  say("    sha256sum -c recall.mjs.sha256 && node recall.mjs init --yes &&");
  // The script cannot change a session's PATH, so the command goes beside Node, which is on it.
  say(`    bin=$(dirname "$(command -v node)") && { [ -w "$bin" ] || bin=~/.local/bin; } &&`);
  say(`    mkdir -p "$bin" && chmod +x recall.mjs && ln -sf "$PWD/recall.mjs" "$bin/recall"`);
  say(`It reaches only the domains that it lists, so ${allowDomain(url)}.`);
  if (isLoopback(new URL(url)))
    say(`No other machine can reach ${url}: use the server's public address instead.`);
}
