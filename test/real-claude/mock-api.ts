import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/**
 * Serves the Messages API on loopback until the test ends. Each request takes the next of `turns`, or "ok" if none
 * is left. A turn is one of these, or a function, maybe async, from the request's body to one:
 *
 * - a string, to answer with;
 * - `{ text, stopReason }`;
 * - `{ tool, input }`, to call a tool;
 * - `{ status }`, to fail with that HTTP status.
 */
export async function startMockApi(t, turns = []) {
  const script = [...turns];
  const requests = [];

  const server = createServer(async (request, response) => {
    if (request.method !== "POST" || request.url.split("?")[0] !== "/v1/messages") {
      return response.writeHead(404).end();
    }
    const body = await json(request);
    const id = requests.push(body);
    const next = script.shift() ?? "ok";
    const turn = typeof next === "function" ? await next(body) : next;
    if (turn.status) {
      response.writeHead(turn.status, { "content-type": "application/json" });
      return response.end(
        JSON.stringify({ type: "error", error: { type: "api_error", message: "scripted" } }),
      );
    }
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of eventsOf(typeof turn === "string" ? { text: turn } : turn, body.model, id)) {
      response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.teardown(() => server.close().closeAllConnections());

  return {
    url: `http://127.0.0.1:${server.address().port}`,
    /** The body of each request so far. */
    requests,
    /** Adds turns to the end of the script. */
    play: (...more) => void script.push(...more),
  };
}

/** Every string in a request, or in a part of one, to search for what the model was shown. */
export function textOf(value) {
  if (typeof value === "string") return value;
  return Object.values(value ?? {})
    .map(textOf)
    .join("\n");
}

function eventsOf({ text, tool, input, stopReason = tool ? "tool_use" : "end_turn" }, model, id) {
  const usage = { input_tokens: 1, output_tokens: 1 };
  const [block, delta] = tool
    ? [
        { type: "tool_use", id: `toolu_${id}`, name: tool, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(input) },
      ]
    : [
        { type: "text", text: "" },
        { type: "text_delta", text },
      ];
  return [
    {
      type: "message_start",
      message: { id: `msg_${id}`, type: "message", role: "assistant", model, content: [], usage },
    },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: stopReason }, usage },
    { type: "message_stop" },
  ];
}
