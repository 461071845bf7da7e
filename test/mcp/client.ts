import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { cloneOn, startSyncServer } from "../claude/sessions.js";
import { createMachine, RECALL } from "../support/cli.js";

/** Starts the real `recall mcp`, or another `command` for it, and speaks to it as an agent does. */
export async function startMcp(t, machine, cwd, options = {}) {
  const { args = [], env = {}, name = "test", command = [process.execPath, RECALL, "mcp"] } = options;
  const child = spawn(command[0], [...command.slice(1), ...args], {
    cwd,
    env: { ...machine.env, ...env },
    stdio: ["pipe", "pipe", "inherit"],
  });
  const ended = once(child, "close");
  t.teardown(async () => child.stdin.end() && (await ended));
  const waiting = [];
  createInterface({ input: child.stdout }).on("line", (line) => {
    const { id, result, error } = JSON.parse(line);
    waiting[id](result ?? { error });
  });
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const request = (method, params) =>
    Promise.race([
      new Promise((resolve) => send({ id: waiting.push(resolve) - 1, method, params })),
      ended.then(([code]) => Promise.reject(new Error(`the server ended with ${code}`))),
    ]);

  const clientInfo = { name, version: "1" };
  const hello = await request("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo });
  send({ method: "notifications/initialized" });

  const calling = (mustFail) => async (name, input, _meta) => {
    const { content, isError = false } = await request("tools/call", { name, arguments: input, _meta });
    if (isError !== mustFail)
      throw new Error(`${name} ${isError ? "failed" : "did not fail"}: ${content[0].text}`);
    return content[0].text;
  };
  const call = calling(false);
  return {
    child,
    hello,
    request,
    /** The text of a call that must succeed. */
    call,
    /** The text of a call that must fail. */
    refused: calling(true),
    save: (path, content, description = "About it") => call("save_note", { path, description, content }),
    read: (path) => call("read_note", { path }),
  };
}

/** A server that holds `notes`, and an agent in a checkout of their project. */
export async function withAgent(t, notes = {}, options = {}) {
  const server = await startSyncServer(t);
  for (const [path, content] of Object.entries(notes)) await server.put(path, content);
  const machine = createMachine(t, { ...server.env, RECALL_SOURCE_ENV: "laptop", RECALL_GLOBAL_NAME: "me" });
  const kiln = cloneOn(machine);
  return { server, machine, kiln, agent: await startMcp(t, machine, kiln.root, options) };
}
