// Variables move an agent's settings, and the shell that later upgrades or removes Recall may not have those that
// `recall init` ran with. So each agent that it sets up is saved, with where that was.
import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import * as v from "valibot";
import { readSaved, recallHome, writeSaved } from "../client/home/saved-file.js";
import { readText } from "../platform/files.js";
import { hasHooks, installHooks, removeHooks } from "./claude/hooks.js";
import type { Machine } from "./claude/machine.js";
import { userSettingsFile } from "./claude/settings.js";
import { AGENT_NAMES, AGENTS, planRegistration, removeAgents } from "./registrations.js";
import { applyRewrite } from "./rewrite.js";

export const ALL_AGENTS = ["claude", ...AGENT_NAMES] as const;
type Name = (typeof ALL_AGENTS)[number];

const MOVED_BY: Record<Name, string> = {
  claude: "CLAUDE_CONFIG_DIR",
  codex: "CODEX_HOME",
  gemini: "GEMINI_CLI_HOME",
};

/** `dir` is the value of the agent's variable, if that was set. */
type Place = v.InferOutput<typeof PLACE>;
const PLACE = v.strictObject({
  agent: v.picklist(ALL_AGENTS),
  home: v.string(),
  dir: v.optional(v.string()),
});
const SAVED = v.strictObject({ places: v.array(PLACE) });

const savedPath = ({ env }: Machine) => recallHome(env, "setups.json");
const savedPlaces = (machine: Machine) =>
  readSaved(savedPath(machine), SAVED, "remove it, and run 'recall init' again for each agent")?.places ?? [];

function placeOf(agent: Name, { env, home }: Machine): Place {
  const dir = env[MOVED_BY[agent]];
  return { agent, home, ...(dir && { dir: resolve(dir) }) };
}

const isAmong = (places: Place[], place: Place) => places.some((other) => isDeepStrictEqual(other, place));

/** Saves that these agents are set up where this environment puts them, or that they are not. */
export async function recordSetups(machine: Machine, agents: readonly Name[], isSetUp: boolean) {
  const [saved, here] = [savedPlaces(machine), agents.map((agent) => placeOf(agent, machine))];
  const places = [...saved.filter((place) => !isAmong(here, place)), ...(isSetUp ? here : [])];
  if (places.length !== saved.length) await writeSaved(savedPath(machine), { places });
}

/** One agent's settings, in one place. */
export interface Setup {
  agent: Name;
  /** With the variable as it was for that place. */
  machine: Machine;
  isRecorded: boolean;
}

/** Wherever an agent may have entries of Recall's: where this environment puts it, and where it was set up. */
export function allSetups(machine: Machine): Setup[] {
  const [saved, here] = [savedPlaces(machine), ALL_AGENTS.map((agent) => placeOf(agent, machine))];
  return [...here, ...saved.filter((place) => !isAmong(here, place))].map((place) => ({
    agent: place.agent,
    machine: { ...machine, home: place.home, env: { ...machine.env, [MOVED_BY[place.agent]]: place.dir } },
    isRecorded: isAmong(saved, place),
  }));
}

export const settingsOf = ({ agent, machine }: Setup) =>
  agent === "claude" ? [userSettingsFile(machine)] : AGENTS[agent].files(machine);

/** Throws if the settings cannot be edited, unless nothing suggests that Recall is in them. */
export function hasEntries(setup: Setup): boolean {
  const [{ agent, machine, isRecorded }, files] = [setup, settingsOf(setup)];
  if (!isRecorded && !files.some((file) => /recall|hook\.cjs/.test(readText(file) ?? ""))) return false;
  return agent === "claude" ? files.some(hasHooks) : AGENTS[agent].plan(machine, undefined).length > 0;
}

/** The same, but settings that cannot be read may have some. */
export function mayHaveEntries(setup: Setup): boolean {
  try {
    return hasEntries(setup);
  } catch {
    return true;
  }
}

/** Brings the entries to this release and this Node, and returns whether that changed any. */
export function refreshEntries({ agent, machine }: Setup): boolean {
  if (agent === "claude") return installHooks(userSettingsFile(machine), "user", machine);
  const rewrites = planRegistration(agent, machine);
  rewrites.forEach(applyRewrite);
  return rewrites.length > 0;
}

/** Returns the files that changed. */
export function removeEntries({ agent, machine }: Setup): string[] {
  if (agent !== "claude") return removeAgents(machine, [agent]);
  const file = userSettingsFile(machine);
  return removeHooks(file, "user") ? [file] : [];
}
