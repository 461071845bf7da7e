import { statSync } from "node:fs";
import { resolve } from "node:path";
import { PassThrough } from "node:stream";
import {
  type CallToolResult,
  CLIENT_INFO_META_KEY,
  type Implementation,
  McpServer,
} from "@modelcontextprotocol/server";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { GUIDANCE, SERVER_NAME } from "../agents/guidance.js";
import { VERSION } from "../protocol/version.js";
import type { Scope } from "./call.js";
import { TOOLS } from "./tools.js";

/** A backstop, above a page of `read_note`: every tool bounds its own answer. */
const MAX_RESULT_CHARACTERS = 20_000;
/** Calls run one at a time. No model has this many under way. */
const MAX_WAITING_CALLS = 100;

/** Serves the notes of the checkout at `directory` on standard input and output, until the input ends. */
export function serveMcp({ directory: given = ".", searchAll = false }: Partial<Scope>): void {
  const directory = resolve(given);
  if (!statSync(directory, { throwIfNoEntry: false })?.isDirectory())
    throw new Error(`${directory} is not a directory; give a checkout's path, or none`);
  const inTurn = createQueue();

  function createServer(): McpServer {
    const server = new McpServer({ name: SERVER_NAME, version: VERSION }, { instructions: GUIDANCE });
    for (const [name, { run, ...definition }] of Object.entries(TOOLS)) {
      // Claude Code would otherwise list only the names.
      const config = { ...definition, _meta: { "anthropic/alwaysLoad": true } };
      server.registerTool(name, config, (input, { mcpReq }) => {
        // The protocol of 2026 names the client in each call, and the earlier ones at the start.
        const envelope: { [CLIENT_INFO_META_KEY]?: Implementation } = mcpReq.envelope ?? {};
        const client = envelope[CLIENT_INFO_META_KEY] ?? server.server.getClientVersion();
        return answer(() =>
          inTurn(async () => {
            mcpReq.signal.throwIfAborted();
            // Loaded here, so that an agent's first request does not wait for the engine and the SDK.
            const [{ runCall }, { sessionOf }] = await Promise.all([
              import("./call.js"),
              import("./session.js"),
            ]);
            const session = sessionOf(mcpReq._meta?.sessionId, client?.name);
            return runCall({ directory, searchAll }, session, (call) => run(call, input));
          }),
        );
      });
    }
    return server;
  }

  // The SDK drops the calls in progress when its input ends. This way they are answered, and then nothing is left to do.
  const input = process.stdin.pipe(new PassThrough(), { end: false });
  const transport = new StdioServerTransport(input, process.stdout);
  serveStdio(createServer, { transport, onerror: ({ message }) => console.error(`recall: ${message}`) });
  // A signal's default action would skip what is done at exit: releasing a lock, and saving the compiled code.
  for (const signal of ["SIGTERM", "SIGINT"]) process.once(signal, () => process.exit());
}

function createQueue() {
  let [last, waiting]: [Promise<unknown>, number] = [Promise.resolve(), 0];
  return (work: () => Promise<string>): Promise<string> => {
    if (waiting >= MAX_WAITING_CALLS)
      throw new Error("too many calls are waiting; make this one again when they are answered");
    waiting++;
    const result = last.then(work).finally(() => waiting--);
    last = result.catch(() => {});
    return result;
  };
}

async function answer(run: () => Promise<string>): Promise<CallToolResult> {
  const content = (whole: string) => {
    const cut = `${whole.slice(0, MAX_RESULT_CHARACTERS).toWellFormed()}\n[Cut short here. Ask for less.]`;
    return [{ type: "text" as const, text: whole.length > MAX_RESULT_CHARACTERS ? cut : whole }];
  };
  try {
    return { content: content(await run()) };
  } catch (error) {
    return { content: content((error as Error).message), isError: true };
  }
}
