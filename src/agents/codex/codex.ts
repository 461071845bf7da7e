import { join, resolve } from "node:path";
import { type Agent, listAt, objectAt, placeOfHook, serverIn, withHook, withServer } from "../agent.js";
import { planJson } from "../claude/edit-json.js";
import type { Machine } from "../claude/machine.js";
import { readJson } from "../claude/settings.js";
import { SERVER_NAME } from "../guidance.js";
import { planToml, readToml } from "./edit-toml.js";

const TABLE = "mcp_servers";
/** Only a backstop: the hook keeps a shorter deadline of its own. */
const HOOK_TIMEOUT_SECONDS = 10;
/** Without this, Codex cuts a long index short. */
const MAX_CONTEXT_TOKENS = 20_000;

/** Codex gives a server only the variables that it names. Without these it could use another key or directory than the hook. */
const VARIABLES = [
  ...["RECALL_HOME", "RECALL_URL", "RECALL_TOKEN", "RECALL_AUTHKEY", "RECALL_PROJECT_KEY", "RECALL_SESSION"],
  ...["RECALL_SOURCE_ENV", "RECALL_GLOBAL_NAME", "RECALL_TRUST", "RECALL_ALLOW_CLEARTEXT"],
  ...["CLAUDE_CONFIG_DIR", "CLAUDE_CODE_PROJECT_DIR_NAME", "CLAUDE_CODE_REMOTE_MEMORY_DIR"],
  ...["CLAUDE_COWORK_MEMORY_PATH_OVERRIDE", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"],
  ...["GIT_CONFIG_NOSYSTEM", "NODE_EXTRA_CA_CERTS"],
  ...["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY"].flatMap((name) => [name, name.toLowerCase()]),
];

const codexHome = ({ env, home }: Machine) => resolve(env.CODEX_HOME || join(home, ".codex"));
const configFile = (machine: Machine) => join(codexHome(machine), "config.toml");
const hooksFile = (machine: Machine) => join(codexHome(machine), "hooks.json");

const approval =
  "Codex skips the hook unless you have trusted it: start codex, type /hooks, and approve Recall's";

export const codex: Agent = {
  title: "Codex",
  approval,
  files: (machine) => [configFile(machine), hooksFile(machine)],
  server: (machine) => serverIn(readToml(configFile(machine)), TABLE),

  plan(machine, commands) {
    const file = configFile(machine);
    const config = planToml(file, [TABLE, SERVER_NAME], (settings) =>
      withServer(
        settings,
        { file, table: TABLE },
        commands &&
          ((entry = { ...commands.server, default_tools_approval_mode: "approve" }) => ({
            ...entry,
            ...commands.server,
            env_vars: [...new Set([...listAt(entry.env_vars), ...VARIABLES])],
          })),
      ),
    );
    const handler = commands && {
      type: "command",
      command: commands.hook,
      timeout: HOOK_TIMEOUT_SECONDS,
      additionalContextLimit: MAX_CONTEXT_TOKENS,
    };
    const hooks = planJson(hooksFile(machine), (settings) => withHook(settings, hooksFile(machine), handler));
    return [config, hooks].filter((rewrite) => rewrite !== undefined);
  },

  obstacles(machine) {
    const file = configFile(machine);
    const config = readToml(file);
    const place = `hooks.json:session_start:${placeOfHook(readJson(hooksFile(machine)))}:`;
    const states = Object.entries(objectAt(objectAt(config.hooks).state));
    const state = objectAt(
      states.find(([key]) => key.includes(place) && key.startsWith(codexHome(machine)))?.[1],
    );
    return [
      serverIn(config, TABLE)?.enabled === false &&
        `${file} switches the server off; remove its 'enabled = false'`,
      objectAt(config.features).hooks === false && `${file} switches all hooks off; remove features.hooks`,
      state.enabled === false && "the hook is switched off; start codex, type /hooks, and switch it on",
      !state.trusted_hash && approval,
    ].filter((obstacle) => typeof obstacle === "string");
  },
};
