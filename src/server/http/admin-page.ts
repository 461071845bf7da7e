import { readFile } from "node:fs/promises";
import { sha256 } from "../../protocol/sha256.js";
import type { Gate } from "./gate.js";
import type { Route } from "./rpc.js";

const BUNDLE = new URL("../../../admin/", import.meta.url);

/** The only files that are served, by path. */
const FILES = [
  ["/admin", "index.html", "text/html; charset=utf-8"],
  ["/admin/app.js", "app.js", "text/javascript; charset=utf-8"],
  ["/admin/app.css", "app.css", "text/css; charset=utf-8"],
  ["/admin/icon.svg", "icon.svg", "image/svg+xml"],
] as const;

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
  "x-content-type-options": "nosniff",
  // Asked for again each time, so that an upgrade shows at once.
  "cache-control": "no-cache",
};

/** The routes that serve the admin page, by method and path. The page itself holds no secret. */
export function adminPageRoutes(gate: Gate): Map<string, Route> {
  const routes = new Map<string, Route>();
  for (const [path, file, type] of FILES) {
    let loaded: { body: Buffer; etag: string } | undefined;
    const serve: Route = async (exchange) => {
      exchange.logged.call = `GET ${path}`;
      await gate.count(exchange);
      const { body, etag } = loaded ?? (await load(file));
      loaded = { body, etag };
      for (const [name, value] of Object.entries({ ...HEADERS, etag }))
        exchange.response.setHeader(name, value);
      exchange.send(exchange.header("if-none-match") === etag ? 304 : 200, type, body);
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

async function load(file: string) {
  const body = await readFile(new URL(file, BUNDLE));
  return { body, etag: `"${sha256(body).slice(0, 32)}"` };
}
