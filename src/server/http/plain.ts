import type { Message } from "@bufbuild/protobuf";
import { invalid } from "../../protocol/refusal.js";
import type { Operation } from "../operation.js";
import type { Exchange } from "./exchange.js";
import type { Gate } from "./gate.js";
import { PLAIN_ROUTES, type PlainRoute } from "./plain-routes.js";
import { parseShape, readQuery, readShape, writeShape } from "./plain-shape.js";
import type { Route } from "./rpc.js";

/** A byte order mark is kept, and so refused as JSON: the log must hold a signed body exactly as it parses. */
const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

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

function compile(gate: Gate, { route, rpc, noStore, ...shapes }: PlainRoute, operation: Operation) {
  const segmentName = /\{(\w+)\}/.exec(route)?.[1];
  const requestShape = parseShape(rpc.input, `${shapes.request ?? ""} ${segmentName ?? ""}`);
  const responseShape = parseShape(rpc.output, shapes.response);
  const queryShape = parseShape(rpc.input, shapes.request ?? "");

  function decode(exchange: Exchange, body: Buffer, segment: string | undefined): Message {
    const json =
      exchange.method === "GET"
        ? readQuery(queryShape, checkQuery(exchange.query))
        : parseJson(exchange, body);
    const request = readShape(rpc.input, queryShape, json);
    if (segmentName === undefined) return request;
    return readShape(rpc.input, requestShape, { ...(json as object), [segmentName]: segment });
  }

  async function serve(exchange: Exchange, segment: string | undefined): Promise<void> {
    exchange.logged.call = route;
    if (noStore) exchange.response.setHeader("cache-control", "no-store");
    const admission = await gate.admit(exchange, operation, true);
    const response = await admission.settle(() => admission.run(decode(exchange, admission.body, segment)));
    exchange.sendJson(200, writeShape(responseShape, response as Record<string, unknown>));
  }

  return { pattern: new RegExp(`^${route.replaceAll(".", "\\.").replace(/\{\w+\}/, "([^/]+)")}$`), serve };
}

/** URLSearchParams would turn bad UTF-8 into U+FFFD, and so name a different project. */
function checkQuery(query: string): string {
  try {
    decodeURIComponent(query);
    return query;
  } catch {
    throw invalid("the query is not percent-encoded UTF-8; encode its values");
  }
}

function parseJson(exchange: Exchange, body: Buffer): unknown {
  if ((exchange.header("content-encoding") ?? "identity") !== "identity") {
    throw invalid("this route takes no Content-Encoding; send the JSON uncompressed");
  }
  let text: string;
  try {
    text = utf8.decode(body);
  } catch {
    throw invalid("the body is not valid UTF-8; send JSON encoded as UTF-8");
  }
  try {
    return /^[ \t\r\n]*$/.test(text) ? {} : JSON.parse(text);
  } catch {
    const hint = text.startsWith("\uFEFF") ? "remove its byte order mark" : "check its quoting";
    throw invalid(`the body is not valid JSON; ${hint}`);
  }
}
