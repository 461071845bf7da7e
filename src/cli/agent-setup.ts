// What `recall init --agent` says.

import type { Machine } from "../agents/claude/machine.js";
import { SERVER_NAME } from "../agents/guidance.js";
import { AGENTS, type AgentName, planRegistration, serverCommand } from "../agents/registrations.js";
import { say } from "./terminal.js";

/** Shows no line of the files, since those around a change may hold a secret. */
export function previewAgent(name: AgentName, machine: Machine, searchAll?: boolean): void {
  const files = planRegistration(name, machine, searchAll).map(({ file }) => file);
  if (files.length === 0) return;
  const { command, args } = serverCommand(machine, searchAll ?? false);
  say(`${AGENTS[name].title} gets, in ${files.join(" and ")}:`);
  say(
    `  the MCP server "${SERVER_NAME}", whose tools read and write notes without asking: ${[command, ...args].join(" ")}`,
  );
  say("  a SessionStart hook, which syncs and hands the model the notes' indexes");
}

export function tellOfAgent(name: AgentName, machine: Machine): void {
  const { title, approval, obstacles } = AGENTS[name];
  say(`${title} is set up.`);
  for (const step of new Set([approval, ...obstacles(machine)])) say(`  ${step}.`);
}

export function printSnippet(machine: Machine, searchAll = false): void {
  const settings = { mcpServers: { [SERVER_NAME]: serverCommand(machine, searchAll) } };
  say("Add this to the other client's MCP settings:");
  for (const line of JSON.stringify(settings, null, 2).split("\n")) say(line);
  say("If it does not start its servers in the checkout, add the checkout's path to args.");
}
