import { create, type DescField, type DescMessage, type Message, ScalarType } from "@bufbuild/protobuf";
import { parseJson } from "../../../protocol/json.js";
import { invalid, REASONS, type Reason, type Refusal } from "../../../protocol/refusal.js";
import type { Operation } from "../../operation.js";
import type { Exchange, Route } from "../exchange.js";
import type { Gate } from "../gate.js";
import { PLAIN_ROUTES, type PlainRoute } from "./routes.js";

/** A byte order mark is kept, and so refused as JSON: the log must hold a signed body exactly as it parses. */
const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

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
    const operation = operations.find(({ method }) => method === route.rpc);
    if (!operation) throw new Error(`${route.route} has no operation`);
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

export function sendPlainRefusal(exchange: Exchange, { reason, message, details }: Refusal): void {
  const status = REASONS[reason][1];
  if (details.retryAfterSeconds) exchange.response.setHeader("retry-after", `${details.retryAfterSeconds}`);
  exchange.sendJson(status, {
    error: PLAIN_TEXTS[reason] ?? (status === 401 ? `unauthorized: ${message}` : message),
  });
}

function compile(gate: Gate, { route, rpc, ok, noStore, ...shapes }: PlainRoute, operation: Operation) {
  const [segmentKey] = parseShape(rpc.input, /\{(\w+)\}/.exec(route)?.[1] ?? "");
  const requestShape = parseShape(rpc.input, shapes.request ?? "");
  const responseShape = parseShape(rpc.output, shapes.response);

  function decode(exchange: Exchange, body: Buffer, segment: string | undefined): Message {
    const json =
      exchange.method === "GET" ? readQuery(requestShape, exchange.query) : readBody(exchange, body);
    const request = readShape(rpc.input, requestShape, json);
    if (segmentKey) request[segmentKey.field.localName] = segment;
    return request;
  }

  async function serve(exchange: Exchange, segment: string | undefined): Promise<void> {
    exchange.logged.call = route;
    if (noStore) exchange.response.setHeader("cache-control", "no-store");
    const admission = await gate.admit(exchange, operation, true);
    const response = await admission.settle(() => admission.run(decode(exchange, admission.body, segment)));
    exchange.sendJson(200, writeShape(responseShape, response as Fields, ok && { ok }));
  }

  return { pattern: new RegExp(`^${route.replaceAll(".", "\\.").replace(/\{\w+\}/, "([^/]+)")}$`), serve };
}

function readBody(exchange: Exchange, body: Buffer): unknown {
  if ((exchange.header("content-encoding") ?? "identity") !== "identity") {
    throw invalid("this route takes no Content-Encoding; send the JSON uncompressed");
  }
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

/** One key of a shape, in the notation that `PlainRoute` describes. */
interface Key {
  name: string;
  field: DescField;
  optional: boolean;
  spread: boolean;
  zero: unknown;
  shape?: Shape;
}

type Shape = Key[];
type Fields = Record<string, unknown>;

/** Throws if the text names a field that the message lacks, so a wrong table stops the server from starting. */
function parseShape(message: DescMessage, text: string): Shape {
  const tokens = text.match(/[{}]|[^\s{}]+/g) ?? [];

  function parse(owner: DescMessage): Shape {
    const shape: Shape = [];
    for (let token = tokens.shift(); token !== undefined && token !== "}"; token = tokens.shift()) {
      const name = token.replace(/^\.{3}|\?$/g, "");
      const field = owner.fields.find((candidate) => candidate.name === name);
      if (!field) throw new Error(`${owner.typeName} has no field ${name}`);
      const nested = tokens[0] === "{" && field.message && tokens.shift() ? parse(field.message) : undefined;
      const zero = (create(owner) as Fields)[field.localName];
      const [optional, spread] = [token.endsWith("?"), token.startsWith("...")];
      shape.push({ name, field, optional, spread, zero, shape: nested });
    }
    return shape;
  }
  return parse(message);
}

/** A response, which need not have its defaults filled in, as protocol 1's JSON, added to `json`. */
function writeShape(shape: Shape, message: Fields, json: Fields = {}): Fields {
  for (const key of shape) {
    const value = message[key.field.localName] ?? key.zero;
    if (key.optional && value === key.zero) continue;
    const write = (item: unknown) => (key.shape ? writeShape(key.shape, item as Fields) : writeScalar(item));
    if (value === undefined) json[key.name] = null;
    else if (key.spread) Object.assign(json, write(value));
    else json[key.name] = Array.isArray(value) ? value.map(write) : write(value);
  }
  return json;
}

function writeScalar(value: unknown): unknown {
  if (typeof value === "bigint") return Number(value);
  return value instanceof Uint8Array ? Buffer.from(value).toString("base64") : value;
}

/** A request from protocol 1's JSON. Other keys are ignored, null counts as absent, and no type is coerced. */
function readShape(message: DescMessage, shape: Shape, json: unknown): Fields & Message {
  if (typeof json !== "object" || json === null || Array.isArray(json)) {
    throw invalid(
      `expected a JSON object with the keys ${shape.map(({ name }) => name).join(", ") || "(none)"}`,
    );
  }
  const request: Fields & Message = create(message);
  for (const key of shape) {
    const value = (json as Fields)[key.name];
    if (value === undefined || value === null) continue;
    const { field } = key;
    const read = (item: unknown) =>
      field.message ? readShape(field.message, key.shape ?? [], item) : readScalar(field, item);
    if (field.fieldKind !== "list") request[field.localName] = read(value);
    else if (Array.isArray(value)) request[field.localName] = value.map(read);
    else throw invalid(`${key.name} must be a list`);
  }
  return request;
}

function readScalar({ name, scalar }: DescField, value: unknown): unknown {
  if (scalar === ScalarType.STRING || scalar === ScalarType.BOOL) {
    const type = scalar === ScalarType.STRING ? "string" : "boolean";
    if (typeof value !== type) throw invalid(`${name} must be a ${type}`);
    return value;
  }
  const max = scalar === ScalarType.UINT64 ? Number.MAX_SAFE_INTEGER : 2 ** 32 - 1;
  if (typeof value !== "number" || !Number.isInteger(value) || value < 0 || value > max) {
    throw invalid(`${name} must be a whole number from 0 to ${max}`);
  }
  return scalar === ScalarType.UINT64 ? BigInt(value) : value;
}

/** A query string as the JSON that `readShape` takes. */
function readQuery(shape: Shape, query: string): Fields {
  try {
    // URLSearchParams would turn bad UTF-8 into U+FFFD, and so name a different project.
    decodeURIComponent(query);
  } catch {
    throw invalid("the query is not percent-encoded UTF-8; encode its values");
  }
  const parameters = new URLSearchParams(query);
  const json: Fields = {};
  for (const key of shape) {
    const [value, ...repeats] = parameters.getAll(key.name);
    if (repeats.length > 0) throw invalid(`the query gives ${key.name} more than once`);
    if (value === undefined && !key.optional) throw invalid(`the query needs ${key.name}`);
    json[key.name] =
      key.field.scalar !== ScalarType.STRING && /^\d+$/.test(value ?? "") ? Number(value) : value;
  }
  return json;
}
