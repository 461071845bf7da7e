import { type Message, ScalarType } from "@bufbuild/protobuf";
import { parseJson } from "../../../protocol/json.js";
import { invalid, type Reason, type Refusal } from "../../../protocol/refusal.js";
import { findOperation, type Operation } from "../../operation.js";
import { checkJsonValues, HARMLESS_BYTES } from "../count-values.js";
import { CHALLENGE, type Exchange, type Route, statusOf } from "../exchange.js";
import type { Gate } from "../gate.js";
import { parseQuery } from "../query.js";
import { PLAIN_ROUTES, type PlainRoute } from "./routes.js";
import {
  checkIgnorable,
  type Fields,
  parseShape,
  readShape,
  type Shape,
  writeInPieces,
  writeShape,
} from "./shapes.js";

/** A byte order mark is kept, and so refused as JSON: the log must hold a signed body exactly as it parses. */
const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/** An answer up to this long is sent whole, with its length. */
const CHUNK_CHARACTERS = 256 * 1024;

/** The texts that clients of the plain routes match exactly. */
const PLAIN_TEXTS: Partial<Record<Reason, string>> = {
  unknown_device: "unauthorized: unknown device",
  device_revoked: "unauthorized: this device has been revoked",
  authorization_pending: "authorization_pending",
  slow_down: "slow_down",
  expired_token: "expired_token",
  access_denied: "access_denied",
  invalid_grant: "invalid_grant",
};

/** Returns a function that finds the plain route for a request. */
export function plainRoutes(gate: Gate, operations: Operation[]): (exchange: Exchange) => Route | undefined {
  const routes = PLAIN_ROUTES.map((route) => {
    const operation = findOperation(operations, route.rpc);
    return compile(gate, route, { ...operation, rule: { ...operation.rule, ignoresCookie: !route.session } });
  });

  return ({ method, path }) => {
    // Uptime monitors often ask with HEAD.
    const line = `${method === "HEAD" && path === "/health" ? "GET" : method} ${path}`;
    for (const { pattern, serve } of routes) {
      const match = pattern.exec(line);
      if (match) return (exchange) => serve(exchange, match[1]);
    }
    return undefined;
  };
}

export function sendPlainRefusal(exchange: Exchange, refusal: Refusal): void {
  const { reason, message, details } = refusal;
  const status = statusOf(refusal);
  if (status === 401) exchange.setHeaders(CHALLENGE);
  if (details.retryAfterSeconds) exchange.response.setHeader("retry-after", `${details.retryAfterSeconds}`);
  exchange.sendJson(status, {
    error: PLAIN_TEXTS[reason] ?? (status === 401 ? `unauthorized: ${message}` : message),
  });
}

function compile(
  gate: Gate,
  { route, rpc, ok, strict, streamed, ...shapes }: PlainRoute,
  operation: Operation,
) {
  const [segmentKey] = parseShape(rpc.input, /\{(\w+)\}/.exec(route)?.[1] ?? "");
  const requestShape = parseShape(rpc.input, shapes.request ?? "");
  const responseShape = parseShape(rpc.output, shapes.response);

  function decode(exchange: Exchange, body: Buffer, segment: string | undefined): Message {
    const query = parseQuery(exchange.query);
    const isPost = exchange.method === "POST";
    if (isPost) for (const [name, value] of query) checkIgnorable(name, value, requestShape);
    const json = isPost ? readBody(exchange, body) : readQuery(requestShape, query);
    const request = readShape(rpc.input, requestShape, json, strict);
    if (segmentKey) request[segmentKey.field.localName] = segment;
    return request;
  }

  async function serve(exchange: Exchange, segment: string | undefined): Promise<void> {
    exchange.logged.call = route;
    const admission = await gate.admit(exchange, operation, true);
    const response = await admission.settle(() => admission.run(decode(exchange, admission.body, segment)));
    if (streamed) await sendInChunks(gate, exchange, writeInPieces(responseShape, response as Fields));
    else exchange.sendJson(200, writeShape(responseShape, response as Fields, ok && { ok }));
  }

  return { pattern: new RegExp(`^${route.replaceAll(".", "\\.").replace(/\{\w+\}/, "([^/]+)")}$`), serve };
}

function readBody(exchange: Exchange, body: Buffer): unknown {
  if ((exchange.header("content-encoding") ?? "identity") !== "identity") {
    throw invalid("this route takes no Content-Encoding; send the JSON uncompressed");
  }
  if (body.length > HARMLESS_BYTES) checkJsonValues(body);
  let text: string;
  try {
    text = utf8.decode(body);
  } catch {
    throw invalid("the body is not valid UTF-8; send JSON encoded as UTF-8");
  }
  const json = /^[ \t\r\n]*$/.test(text) ? {} : parseJson(text);
  if (json !== undefined) return json;
  const hint = text.startsWith("\uFEFF") ? "remove its byte order mark" : "check its quoting";
  throw invalid(`the body is not valid JSON; ${hint}`);
}

/** A query as the JSON that `readShape` takes. */
function readQuery(shape: Shape, query: Map<string, string>): Fields {
  const json: Fields = Object.fromEntries(query);
  for (const { name, field, optional } of shape) {
    const value = query.get(name);
    if (value === undefined && !optional) throw invalid(`the query needs ${name}`);
    if (field.scalar !== ScalarType.STRING && /^\d+$/.test(value ?? "")) json[name] = Number(value);
  }
  return json;
}

/** Sends JSON as it is made, in chunks, between which other requests get their turn. */
async function sendInChunks(gate: Gate, exchange: Exchange, pieces: Iterable<string>): Promise<void> {
  const chunks = joinPieces(pieces);
  const { value: first, done } = chunks.next();
  if (done) return exchange.send(200, "application/json", first);

  async function* body() {
    yield first;
    for (let isLast = false; !isLast; ) {
      await gate.turn();
      const { value, done = false } = chunks.next();
      isLast = done;
      yield value;
    }
  }
  await exchange.stream(200, "application/json", body());
}

/** Yields each full chunk, and returns the rest. */
function* joinPieces(pieces: Iterable<string>): Generator<Buffer, Buffer> {
  let text = "";
  for (const piece of pieces) {
    text += piece;
    if (text.length < CHUNK_CHARACTERS) continue;
    yield Buffer.from(text);
    text = "";
  }
  return Buffer.from(text);
}
