import test from "ava";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";

const from = (address) => ({ headers: { "x-forwarded-for": address } });
const statusFrom = async (server, address) =>
  (await server.http("GET /admin/stats", undefined, from(address))).status;

test("one bucket counts every protocol, and health stays out of it", async (t) => {
  const server = await startServer(t, { env: { RECALL_RATE_LIMIT_MAX: "3" } });
  const grpc = server.client({ token: server.token }, { protocol: "grpc" });
  await grpc.status.getStats({});
  await server.http("GET /nowhere");
  await server.http("GET /admin/stats", undefined, { credential: { token: "wrong" } });

  const { status, headers, json } = await server.http("GET /admin/stats");
  t.deepEqual([status, headers.get("retry-after")], [429, "60"]);
  t.regex(json.error, /RECALL_RATE_LIMIT_MAX/);
  await refused(t, grpc.status.getStats({}), "rate_limited");
  await refused(t, server.root.status.getStats({}), "rate_limited");
  t.is((await server.http("GET /health")).status, 200);
  t.is((await server.http("GET /.well-known/recall")).status, 200);
});

test("a forwarded address counts for nothing unless its header is trusted", async (t) => {
  const server = await startServer(t, { env: { RECALL_RATE_LIMIT_MAX: "1" } });
  t.is(await statusFrom(server, "192.0.2.1"), 200);
  t.is(await statusFrom(server, "192.0.2.2"), 429);
});

test("behind a proxy the last address counts, and an IPv6 network counts as one", async (t) => {
  const env = { RECALL_RATE_LIMIT_MAX: "1", RECALL_TRUSTED_IP_HEADER: "X-Forwarded-For" };
  const server = await startServer(t, { env });
  for (const [address, status] of [
    ["192.0.2.1", 200],
    ["192.0.2.2", 200],
    ["192.0.2.3, 192.0.2.1", 429],
    ["::ffff:192.0.2.2", 429],
    ["2001:db8::1", 200],
    ["2001:db8::2", 429],
    ["2001:db8:0:1::1", 200],
  ]) {
    t.is(await statusFrom(server, address), status, address);
  }
});
