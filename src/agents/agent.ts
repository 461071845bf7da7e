// What Codex and Gemini CLI have in common: each gets Recall's MCP server, and a hook for the start of a session.
import { isDeepStrictEqual } from "node:util";
import type { Machine } from "./claude/machine.js";
import { isObject, type JsonObject } from "./claude/settings.js";
import { SERVER_NAME } from "./guidance.js";
import type { Rewrite } from "./rewrite.js";

/** How an agent starts Recall. */
export interface Commands {
  server: { command: string; args: string[] };
  /** For a shell. */
  hook: string;
}

/** An agent that reaches the notes through `recall mcp`. */
export interface Agent {
  title: string;
  /** The files that hold the server and the hook. */
  files(machine: Machine): string[];
  /** The entry of Recall's server, if it has one. */
  server(machine: Machine): JsonObject | undefined;
  /** The changes that register these commands or, without any, take Recall out. It only reads. */
  plan(machine: Machine, commands: Commands | undefined): Rewrite[];
  /** What only the owner can allow, inside the agent. */
  approval: string;
  /** Each of the agent's settings that keeps the server or the hook from running, with the remedy. */
  obstacles(machine: Machine): string[];
}

/** Also true of an entry that the owner wrote by hand, such as `recall mcp`. */
function isOurServer({ command, args }: JsonObject): boolean {
  return /(recall[\w.-]*|hook\.cjs) mcp( |$)/.test([command, args].flat().join(" "));
}

/** `table` is where the settings list MCP servers. */
export function serverIn(settings: JsonObject, table: string): JsonObject | undefined {
  const entry = objectAt(objectAt(settings[table])[SERVER_NAME]);
  return isOurServer(entry) ? entry : undefined;
}

/** The settings with the entry that `update` makes of the present one or, without `update`, with none. */
export function withServer(
  settings: JsonObject,
  { file, table }: { file: string; table: string },
  update?: (entry: JsonObject | undefined) => JsonObject,
): JsonObject {
  const ours = serverIn(settings, table);
  if (!update && !ours) return settings;
  if (!isObject(settings[table] ?? {})) throw new Error(`${table} in ${file} must name servers; mend it`);
  const servers = objectAt(settings[table]);
  if (servers[SERVER_NAME] !== undefined && !ours)
    throw new Error(`${file} has another program's MCP server called ${SERVER_NAME}; rename that one`);
  return withValue(settings, table, withValue(servers, SERVER_NAME, update?.(ours)));
}

const handlersOf = (group: unknown): unknown[] => listAt(objectAt(group).hooks);
const isOurHook = (handler: unknown) =>
  /(recall-hook\.sh|hook\.cjs)['"]? --agent /.test(`${objectAt(handler).command}`);
const startHooksIn = (settings: JsonObject) => listAt(objectAt(settings.hooks).SessionStart);

/** The place of our hook among the groups of hooks for a session's start, or -1. */
export const placeOfHook = (settings: JsonObject) =>
  startHooksIn(settings).findIndex((group) => handlersOf(group).some(isOurHook));

/** The settings with this as our one hook or, without it, with none. */
export function withHook(settings: JsonObject, file: string, handler?: JsonObject): JsonObject {
  const ours = startHooksIn(settings).flatMap(handlersOf).filter(isOurHook);
  // Codex knows a hook that the owner has trusted by its place, so one that is right does not move.
  if (isDeepStrictEqual(ours, handler ? [handler] : [])) return settings;
  const hooks = settings.hooks ?? {};
  if (!isObject(hooks) || !Array.isArray(hooks.SessionStart ?? []))
    throw new Error(`hooks in ${file} must be an object, and its SessionStart a list; mend it`);

  const theirs = startHooksIn(settings).flatMap((group) => {
    const kept = handlersOf(group).filter((other) => !isOurHook(other));
    if (kept.length === handlersOf(group).length) return [group];
    return kept.length > 0 ? [{ ...objectAt(group), hooks: kept }] : [];
  });
  const groups = handler ? [...theirs, { hooks: [handler] }] : theirs;
  return withValue(settings, "hooks", withValue(hooks, "SessionStart", groups));
}

/** An empty value is left out, so that taking Recall out leaves nothing of it. */
function withValue(object: JsonObject, name: string, value: object | undefined): JsonObject {
  const { [name]: _, ...rest } = object;
  return value && Object.keys(value).length > 0 ? { ...object, [name]: value } : rest;
}

export const objectAt = (value: unknown): JsonObject => (isObject(value) ? value : {});
export const listAt = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
