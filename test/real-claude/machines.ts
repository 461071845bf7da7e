import { join } from "node:path";
import { checkoutAt } from "../claude/checkouts.js";
import { ORIGIN } from "../claude/sessions.js";
import { createMachine } from "../support/cli.js";
import { realClaude } from "./claude.js";
import { startMockApi, textOf } from "./mock-api.js";

/**
 * A machine with the real Claude Code, a mock API of its own, Recall's hooks and a clone at `path`. It enrolls by
 * authkey at its first sync.
 */
export async function machineWithClaude(t, server, { path = "kiln", env: more = {}, settings = {} } = {}) {
  const { key } = await server.root.enrollment.createAuthkey({ tag: "test", expiresInDays: 90 });
  const env = { RECALL_URL: server.url, RECALL_AUTHKEY: key, ...more };
  const machine = createMachine(t, env);
  const api = await startMockApi(t);
  const claude = realClaude(t, api, { home: machine.home, env, settings });
  const root = checkoutAt(join(machine.home, path), ORIGIN);
  await machine.recall("init");

  /** Where Recall believes that a session started in `cwd` keeps its notes. */
  const dirFrom = async (cwd) => JSON.parse((await machine.run(["link", "--json"], { cwd })).stdout).dir;

  return {
    ...machine,
    api,
    claude,
    root,
    dirFrom,
    dir: await dirFrom(root),

    /** Plays a session with these turns, and returns the text of each request that the model got. */
    async session(turns = [], cwd = root) {
      const before = api.requests.length;
      api.play(...turns, "Done.");
      const { events } = await claude.session("Carry on", { cwd });
      // Shown if the test fails.
      for (const { output } of events) if (output?.includes("systemMessage")) t.log(output);
      return api.requests.slice(before).map(textOf);
    },
  };
}

export const reads = (file_path) => ({ tool: "Read", input: { file_path } });
export const writes = (file_path, content) => ({ tool: "Write", input: { file_path, content } });
export const runs = (command) => ({ tool: "Bash", input: { command } });
