import { readFile } from "node:fs/promises";
import { Refusal } from "../../protocol/refusal.js";
import { sha256 } from "../../protocol/sha256.js";
import type { Gate } from "./gate.js";
import type { Route } from "./rpc.js";

const CLIENT_FILE = new URL("../../../client/recall.mjs", import.meta.url);

/** Hands anyone the `recall` command as one file, and its SHA-256 in the form that `sha256sum -c` reads. */
export function clientRoutes(gate: Gate): [string, Route][] {
  let loaded: ReturnType<typeof loadClient> | undefined;

  const serve = (path: string, contentType: string, part: "code" | "checksum"): [string, Route] => [
    path,
    async (exchange) => {
      exchange.logged.call = `GET ${path}`;
      await gate.count(exchange);
      if (exchange.method !== "GET" && exchange.method !== "HEAD") {
        throw new Refusal("not_found", `no such route; use GET ${path}`);
      }
      // Both come from one reading, so they agree even while an upgrade replaces the file.
      loaded ??= loadClient().catch((error) => {
        loaded = undefined;
        throw error;
      });
      const body = (await loaded)[part];
      exchange.response.setHeader("cache-control", "no-cache");
      exchange.send(200, contentType, body);
    },
  ];

  return [
    serve("/recall.mjs", "text/javascript; charset=utf-8", "code"),
    serve("/recall.mjs.sha256", "text/plain; charset=utf-8", "checksum"),
  ];
}

async function loadClient() {
  const code = await readFile(CLIENT_FILE);
  return { code, checksum: `${sha256(code)}  recall.mjs\n` };
}
