import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { checkoutAt, write } from "../claude/checkouts.js";
import { ORIGIN } from "../claude/sessions.js";
import { createMachine } from "../support/cli.js";
import { tempDir } from "../support/temp.js";
import { installCodex, installGemini } from "./install.js";
import { textOf } from "./mock-api.js";

const TIMEOUT_MS = 120_000;

/** A model's API on loopback. Each request to `route` takes the next turn, and is answered with `eventsOf` it. */
async function startMock(t, route, eventsOf) {
  const [turns, requests] = [[], []];
  const server = createServer(async (request, response) => {
    if (request.method !== "POST" || !route.test(request.url)) return response.writeHead(404).end();
    const id = requests.push(await json(request));
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(
      eventsOf(turns.shift(), id)
        .map((event) => `data: ${JSON.stringify(event)}\n\n`)
        .join(""),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.teardown(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, turns, requests };
}

/** A machine with a checkout, and a real agent that inherits no variable and has `api` in place of its maker's. */
function machineWith(t, api, program, env) {
  // The mock opens no tunnel, so a call to any other host ends there.
  const fenced = { HTTPS_PROXY: api.url, NO_PROXY: "127.0.0.1,localhost", TMPDIR: tempDir(t) };
  const machine = createMachine(t, { ...fenced, ...env });
  const root = checkoutAt(join(machine.home, "kiln"), ORIGIN);

  /** Plays a session in which the model calls these tools: `[name, input]`. Gives the text of each request. */
  function play(args, calls) {
    api.turns.push(...calls);
    return new Promise((resolve, reject) => {
      const options = { cwd: root, env: machine.env, timeout: TIMEOUT_MS };
      const child = execFile(process.execPath, [program, ...args], options, (error, stdout, stderr) => {
        if (error) reject(new Error(`${error.message}\n${stdout}`));
        else resolve({ stdout, stderr, requests: api.requests.splice(0).map(textOf) });
      });
      child.stdin.end();
    });
  }
  return { ...machine, root, play };
}

export async function machineWithCodex(t, env) {
  const api = await startMock(t, /^\/v1\/responses/, (call, id) => {
    const input = call && `text(await tools.mcp__recall__${call[0]}(${JSON.stringify(call[1])}))`;
    const item = call
      ? { type: "custom_tool_call", call_id: `call_${id}`, name: "exec", input }
      : { type: "message", role: "assistant", content: [{ type: "output_text", text: "Done." }] };
    return [
      { type: "response.output_item.done", item },
      { type: "response.completed", response: { id: `response_${id}` } },
    ];
  });
  const machine = machineWith(t, api, installCodex(), { MOCK_KEY: "dummy-key-for-the-mock-api", ...env });
  write(
    join(machine.home, ".codex/config.toml"),
    `model_provider = "mock"
analytics.enabled = false
# The mock calls a tool at once, where a model would take seconds.
mcp_optional_startup_grace_ms = 30000

[model_providers.mock]
name = "mock"
base_url = "${api.url}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
`,
  );
  const flags = ["exec", "--json", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", "Carry on"];
  return { ...machine, session: (...calls) => machine.play(flags, calls) };
}

export async function machineWithGemini(t, env) {
  const api = await startMock(t, /:streamGenerateContent/, (call) => {
    const part = call
      ? { functionCall: { name: `mcp_recall_${call[0]}`, args: call[1] } }
      : { text: "Done." };
    return [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] }];
  });
  const keys = { GEMINI_API_KEY: "dummy-key-for-the-mock-api", GOOGLE_GEMINI_BASE_URL: api.url };
  const machine = machineWith(t, api, installGemini(), { ...keys, ...env });
  write(join(machine.home, ".gemini/trustedFolders.json"), { [machine.root]: "TRUST_FOLDER" });
  write(
    join(machine.home, ".gemini/settings.json"),
    `{
  // Gemini CLI allows comments.
  "security": { "auth": { "selectedType": "gemini-api-key" } },
  "privacy": { "usageStatisticsEnabled": false } // So it does here.
}
`,
  );
  return {
    ...machine,
    session: (...calls) => machine.play(["-p", "Carry on", "-m", "gemini-2.5-flash"], calls),
  };
}
