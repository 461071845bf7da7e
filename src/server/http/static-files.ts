import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { sha256 } from "../../protocol/sha256.js";
import type { Route } from "./exchange.js";
import type { Gate } from "./gate.js";

const DIST = new URL("../../../", import.meta.url);
const JAVASCRIPT = "text/javascript; charset=utf-8";

/** The only files that are served, by path: the admin page, and the `recall` command as one file. None holds a secret. */
const FILES = [
  ["/admin", "admin/index.html", "text/html; charset=utf-8"],
  ["/admin/app.js", "admin/app.js", JAVASCRIPT],
  ["/admin/app.css", "admin/app.css", "text/css; charset=utf-8"],
  ["/admin/icon.svg", "admin/icon.svg", "image/svg+xml"],
  ["/recall.mjs", "client/recall.mjs", JAVASCRIPT],
  ["/recall.mjs.sha256", "client/recall.mjs", "text/plain; charset=utf-8"],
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

/** The routes that serve files to anyone, by method and path. */
export function fileRoutes(gate: Gate): Map<string, Route> {
  // A file is read once, so it and its checksum agree even after an upgrade has replaced it on disk.
  const loaded = new Map<string, { bytes: Buffer; hash: string }>();
  function load(file: string) {
    const bytes = readFileSync(new URL(file, DIST));
    const read = { bytes, hash: sha256(bytes) };
    loaded.set(file, read);
    return read;
  }

  const routes = new Map<string, Route>();
  for (const [path, file, type] of FILES) {
    const serve: Route = async (exchange) => {
      exchange.logged.call = `GET ${path}`;
      await gate.count(exchange);
      const { bytes, hash } = loaded.get(file) ?? load(file);
      // A checksum is in the form that `sha256sum -c` reads.
      const body = path.endsWith(".sha256") ? `${hash}  ${basename(file)}\n` : bytes;
      const etag = `"${hash.slice(0, 32)}"`;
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
