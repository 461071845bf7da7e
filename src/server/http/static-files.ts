import { readFileSync } from "node:fs";
import { OPENAPI } from "../../../gen/openapi.js";
import { sha256 } from "../../protocol/sha256.js";
import type { Route } from "./exchange.js";
import type { Gate } from "./gate.js";
import { readPreconditions } from "./preconditions.js";

const DIST = new URL("../../../", import.meta.url);
const JAVASCRIPT = "text/javascript; charset=utf-8";

const once = <T>(make: () => T) => {
  let made: T | undefined;
  return () => (made ??= make());
};

/** The only files that are served, by path: the admin page, the `recall` command and the API's description. */
function listFiles(): [path: string, type: string, read: () => Buffer | string][] {
  // A file is read once, so it and its checksum agree even after an upgrade has replaced it on disk.
  const file = (name: string) => once(() => readFileSync(new URL(name, DIST)));
  const client = file("client/recall.mjs");
  return [
    ["/admin", "text/html; charset=utf-8", file("admin/index.html")],
    ["/admin/app.js", JAVASCRIPT, file("admin/app.js")],
    ["/admin/app.css", "text/css; charset=utf-8", file("admin/app.css")],
    ["/admin/icon.svg", "image/svg+xml", file("admin/icon.svg")],
    ["/recall.mjs", JAVASCRIPT, client],
    // In the form that `sha256sum -c` reads.
    ["/recall.mjs.sha256", "text/plain; charset=utf-8", once(() => `${sha256(client())}  recall.mjs\n`)],
    ["/openapi.json", "application/json", once(() => JSON.stringify(OPENAPI))],
  ];
}

/** Nothing inline, nothing from elsewhere, no framing, and no way to turn a string into markup. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join("; ");

const HEADERS = {
  "content-security-policy": POLICY,
  "cross-origin-opener-policy": "same-origin",
  "referrer-policy": "no-referrer",
  // Asked for again each time, so that an upgrade shows at once.
  "cache-control": "no-cache",
};

/** The routes that serve files to anyone, by method and path. */
export function fileRoutes(gate: Gate): Map<string, Route> {
  const routes = new Map<string, Route>();
  for (const [path, type, read] of listFiles()) {
    const etag = once(() => `"${sha256(read()).slice(0, 32)}"`);
    const serve: Route = async (exchange) => {
      exchange.logged.call = `GET ${path}`;
      await gate.count(exchange);
      const isUnchanged = readPreconditions(exchange)(etag()) === "If-None-Match";
      exchange.setHeaders({ ...HEADERS, etag: etag() });
      if (isUnchanged) exchange.sendEmpty(304);
      else exchange.send(200, type, read());
    };
    routes.set(`GET ${path}`, serve).set(`HEAD ${path}`, serve);
  }
  return routes.set("GET /admin/", async (exchange) => {
    await gate.count(exchange);
    // Relative, so that it holds behind a proxy that adds a prefix.
    exchange.response.setHeader("location", "../admin");
    exchange.send(308, "text/plain", "");
  });
}
