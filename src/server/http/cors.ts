import { cors } from "@connectrpc/connect";
import { Refusal } from "../../protocol/refusal.js";
import { discardBody } from "./body.js";
import type { Exchange, Route } from "./exchange.js";
import type { Gate } from "./gate.js";

// No answer has `Access-Control-Allow-Credentials`, and the admin page's CSRF header is not allowed. So a page from
// another origin can use a token or a key of its own, and never the owner's session.

const PREFLIGHT_HEADERS = {
  "access-control-allow-methods": [...cors.allowedMethods, "HEAD", "PUT", "DELETE"].join(", "),
  "access-control-allow-headers": [
    ...cors.allowedHeaders,
    ...["Authorization", "Signature", "Signature-Input", "Content-Digest"],
    ...["Recall-Protocol", "User-Agent", "Cache-Control", "If-Match", "If-None-Match"],
  ].join(", "),
  // In seconds. Chromium keeps a preflight no longer than this.
  "access-control-max-age": "7200",
};

const EXPOSED_HEADERS = [
  ...cors.exposedHeaders,
  ...["Date", "ETag", "Retry-After", "WWW-Authenticate", "Recall-Audit-Checkpoint"],
].join(", ");

/** Lets pages from the named origins call the server. */
export function createCors(origins: string[], gate: Gate) {
  const isAllowed = (exchange: Exchange) => origins.includes(exchange.header("origin") ?? "");

  const preflight: Route = async (exchange) => {
    exchange.logged.call = "preflight";
    // A page cannot read why a preflight failed. So it is the call that meets the rate limit, and gets the reason.
    await gate.count(exchange, { isProbe: true });
    if (!isAllowed(exchange)) {
      throw new Refusal("forbidden", "this origin may not call the server; add it to RECALL_CORS_ORIGINS");
    }
    discardBody(exchange);
    exchange.setHeaders(PREFLIGHT_HEADERS);
    exchange.sendEmpty(204);
  };

  return {
    /** Call it before routing, so that a page can read refusals too. */
    addHeaders(exchange: Exchange): void {
      if (origins.length > 0) exchange.setHeaders({ vary: "Origin" });
      if (!isAllowed(exchange)) return;
      exchange.setHeaders({
        "access-control-allow-origin": exchange.header("origin"),
        "access-control-expose-headers": EXPOSED_HEADERS,
      });
    },

    findPreflight: ({ method, header }: Exchange): Route | undefined =>
      method === "OPTIONS" && header("access-control-request-method") ? preflight : undefined,
  };
}
