// Recall's entries in the settings of the agents that use `recall mcp`. Claude Code's are in claude/hooks.ts.
import { recallHome } from "../client/home/saved-file.js";
import { readText } from "../platform/files.js";
import { posixWord } from "../platform/text.js";
import { type Commands, listAt } from "./agent.js";
import { isHookProgramCurrent } from "./claude/hook-program.js";
import type { Machine } from "./claude/machine.js";
import { codex } from "./codex/codex.js";
import { gemini } from "./gemini/gemini.js";
import { applyRemoval, applyRewrite, type Rewrite } from "./rewrite.js";

export const AGENTS = { codex, gemini };
export type AgentName = keyof typeof AGENTS;
export const AGENT_NAMES = Object.keys(AGENTS) as AgentName[];

const SEARCH_ALL = "--search-all";

/**
 * The copy in Recall's home, which outlives the install that it came from. Windows has no shell for the launcher, and
 * would look for a bare `node` in the checkout first.
 */
function program({ env, platform }: Machine): [command: string, file: string] {
  return platform === "win32"
    ? [process.execPath, recallHome(env, "hook", "hook.cjs")]
    : ["/bin/sh", recallHome(env, "recall-hook.sh")];
}

/** An agent may use cmd or PowerShell. The second takes a path for a command only if it does not start with a quote. */
const windowsWord = (path: string) => path.replace(/[^\\]*[^\w.:\\/-][^\\]*/g, '"$&"');

/** How any MCP client starts the server. */
export function serverCommand(machine: Machine, searchAll: boolean): Commands["server"] {
  const [command, file] = program(machine);
  return { command, args: [file, "mcp", ...(searchAll ? [SEARCH_ALL] : [])] };
}

/** The changes that set an agent up. Unless `searchAll` is given, it stays as it was. */
export function planRegistration(name: AgentName, machine: Machine, searchAll?: boolean): Rewrite[] {
  const agent = AGENTS[name];
  const words = program(machine).map(machine.platform === "win32" ? windowsWord : posixWord);
  return agent.plan(machine, {
    server: serverCommand(machine, searchAll ?? listAt(agent.server(machine)?.args).includes(SEARCH_ALL)),
    hook: `${words.join(" ")} --agent ${name}`,
  });
}

/** A file that does not name Recall is not parsed, so that its faults stop nothing here. */
function planRemoval(name: AgentName, machine: Machine): Rewrite[] {
  const agent = AGENTS[name];
  const isNamed = agent.files(machine).some((file) => /recall|hook\.cjs/.test(readText(file) ?? ""));
  return isNamed ? agent.plan(machine, undefined) : [];
}

/** The agents whose settings have the server or the hook, or name Recall and cannot be read. */
export function registeredAgents(machine: Machine): AgentName[] {
  return AGENT_NAMES.filter((name) => {
    try {
      return planRemoval(name, machine).length > 0;
    } catch {
      return true;
    }
  });
}

function applyAll(rewrites: Rewrite[], apply = applyRewrite): string[] {
  rewrites.forEach(apply);
  return rewrites.map(({ file }) => file);
}

/** Takes out the agents' servers and hooks, and returns the files that changed. */
export function removeAgents(machine: Machine, names = AGENT_NAMES): string[] {
  return applyAll(
    names.flatMap((name) => planRemoval(name, machine)),
    applyRemoval,
  );
}

export interface AgentFinding {
  status: "ok" | "warning" | "problem";
  message: string;
}

/** Whether each agent that has been set up would reach the notes. It changes nothing. */
export async function checkAgents(machine: Machine): Promise<AgentFinding[]> {
  const names = registeredAgents(machine);
  const isCurrent = names.length > 0 && (await isHookProgramCurrent(machine.env));
  return names.flatMap((name) =>
    checkAgent(name, machine, isCurrent).map(({ status, message }) => ({
      status,
      message: `${AGENTS[name].title}: ${message}`,
    })),
  );
}

function checkAgent(name: AgentName, machine: Machine, isCurrent: boolean): AgentFinding[] {
  const problem = (message: string): AgentFinding => ({ status: "problem", message });
  const remedy = `run 'recall init --agent ${name}'`;
  try {
    const [lacking] = planRegistration(name, machine);
    if (lacking) return [problem(`Recall's entry in ${lacking.file} is missing or out of date; ${remedy}`)];
    if (!isCurrent)
      return [problem(`the program that it runs is missing, or from another version; ${remedy}`)];
    // These are the owner's choices, or still to be made.
    const obstacles = AGENTS[name].obstacles(machine);
    if (obstacles.length > 0) return obstacles.map((message) => ({ status: "warning", message }));
    return [{ status: "ok", message: `set up in ${AGENTS[name].files(machine).join(" and ")}` }];
  } catch (error) {
    return [problem((error as Error).message)];
  }
}
