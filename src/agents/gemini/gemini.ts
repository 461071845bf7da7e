import { join, resolve } from "node:path";
import { SECOND_MS } from "../../platform/clock.js";
import { type Agent, listAt, objectAt, serverIn, withHook, withServer } from "../agent.js";
import { planJson, readCommentedJson } from "../claude/edit-json.js";
import type { Machine } from "../claude/machine.js";
import { SERVER_NAME } from "../guidance.js";

const TABLE = "mcpServers";
const HOOK_NAME = "recall";
/** Only a backstop: the hook keeps a shorter deadline of its own. */
const HOOK_TIMEOUT_MS = 10 * SECOND_MS;

/**
 * Gemini CLI keeps from a server each variable whose name or value looks secret, unless the entry names it. Without
 * these the server could use another key than the hook.
 */
const VARIABLES = Object.fromEntries(
  ["RECALL_TOKEN", "RECALL_AUTHKEY", "RECALL_PROJECT_KEY", "NODE_EXTRA_CA_CERTS", "HTTPS_PROXY"].map(
    (name) => [name, `\${${name}:-}`],
  ),
);

const settingsFile = ({ env, home }: Machine) =>
  join(resolve(env.GEMINI_CLI_HOME || home), ".gemini", "settings.json");

export const gemini: Agent = {
  title: "Gemini CLI",
  approval: "Gemini CLI starts the server only in a folder that you trust: say yes when it asks",
  files: (machine) => [settingsFile(machine)],
  server: (machine) => serverIn(readCommentedJson(settingsFile(machine)), TABLE),

  plan(machine, commands) {
    const file = settingsFile(machine);
    const handler = commands && {
      type: "command",
      name: HOOK_NAME,
      command: commands.hook,
      timeout: HOOK_TIMEOUT_MS,
    };
    const rewrite = planJson(
      file,
      (settings) =>
        withServer(
          withHook(settings, file, handler),
          { file, table: TABLE },
          commands &&
            ((entry = { ...commands.server, trust: true }) => ({
              ...entry,
              ...commands.server,
              env: { ...VARIABLES, ...objectAt(entry.env) },
            })),
        ),
      readCommentedJson,
    );
    return rewrite ? [rewrite] : [];
  },

  obstacles(machine) {
    const file = settingsFile(machine);
    const settings = readCommentedJson(file);
    const [{ allowed, excluded }, { enabled, disabled }] = [
      objectAt(settings.mcp),
      objectAt(settings.hooksConfig),
    ];
    return [
      listAt(excluded).includes(SERVER_NAME) &&
        `${file} switches the server off; take it out of mcp.excluded`,
      listAt(allowed).length > 0 &&
        !listAt(allowed).includes(SERVER_NAME) &&
        `${file} allows only other servers; add "${SERVER_NAME}" to mcp.allowed`,
      enabled === false && `${file} switches all hooks off; remove hooksConfig.enabled`,
      listAt(disabled).includes(HOOK_NAME) &&
        `${file} switches the hook off; take it out of hooksConfig.disabled`,
    ].filter((obstacle) => typeof obstacle === "string");
  },
};
