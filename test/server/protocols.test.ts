import { resolve } from "node:path";
import { createClient } from "@connectrpc/connect";
import {
  createConnectTransport,
  createGrpcTransport,
  createGrpcWebTransport,
} from "@connectrpc/connect-node";
import test from "ava";
import { Health, HealthCheckResponse_ServingStatus as Status } from "../../gen/health/v1/health_pb.js";
import { SyncService } from "../../gen/recall/v1/sync_service_pb.js";
import { output, testWith } from "../support/programs.js";
import { startServer, TOKEN } from "../support/server.js";
import { tempDir } from "../support/temp.js";

const AUTHORIZATION = `authorization: Bearer ${TOKEN}`;
const NOTE = JSON.stringify({ project_key: "app", file_path: "a.md", content: "café\n" });

const TRANSPORTS = {
  "Connect JSON on HTTP/1.1": [createConnectTransport, { httpVersion: "1.1", useBinaryFormat: false }],
  "Connect binary on HTTP/1.1": [createConnectTransport, { httpVersion: "1.1" }],
  "Connect GET on HTTP/2": [createConnectTransport, { httpVersion: "2", useHttpGet: true }],
  gRPC: [createGrpcTransport, {}],
  "gRPC-web on HTTP/1.1": [createGrpcWebTransport, { httpVersion: "1.1" }],
  "gRPC-web on HTTP/2": [createGrpcWebTransport, { httpVersion: "2" }],
};

for (const [name, [createTransport, options]] of Object.entries(TRANSPORTS)) {
  test(`the one port answers calls, streams and refusals in ${name}`, async (t) => {
    const server = await startServer(t);
    const sync = createClient(SyncService, createTransport({ baseUrl: server.url, ...options }));
    const abort = new AbortController();
    t.teardown(() => abort.abort());
    const call = { headers: { authorization: `Bearer ${TOKEN}` }, signal: abort.signal };
    const file = { projectKey: "app", filePath: "a.md" };

    const changes = sync.watch(file, call)[Symbol.asyncIterator]();
    await changes.next();
    await sync.push({ ...file, content: "café\n" }, call);

    t.is((await changes.next()).value.files[0].content, "café\n");
    t.is((await sync.getFile(file, call)).file.content, "café\n");
    await t.throwsAsync(sync.getFile(file), { message: /unauthenticated.*no credential/ });
  });
}

test("gRPC health needs no credential, and knows each service", async (t) => {
  const server = await startServer(t);
  const health = createClient(Health, createGrpcTransport({ baseUrl: server.url }));

  t.is((await health.check({})).status, Status.SERVING);
  t.is((await health.list({})).statuses["recall.v1.SyncService"].status, Status.SERVING);
  await t.throwsAsync(health.check({ service: "other" }), { message: /not_found/ });

  const updates = health.watch({})[Symbol.asyncIterator]();
  t.is((await updates.next()).value.status, Status.SERVING);
  await server.stop();
  await t.throwsAsync(updates.next(), { message: /unavailable.*stopping/ });
});

testWith("curl", "curl pushes a note, and is told what a mistaken call lacks", async (t, curl) => {
  const { url } = await startServer(t);
  const call = (method, ...args) =>
    output(curl, ["-sS", `${url}/recall.v1.SyncService/${method}`, "-H", AUTHORIZATION, ...args]);
  const asJson = ["-H", "content-type: application/json", "-d", NOTE];

  t.like(JSON.parse(await call("Push", ...asJson)), { file_path: "a.md" });
  t.like(JSON.parse(await call("Push", "--http2-prior-knowledge", ...asJson)), { file_path: "a.md" });
  t.regex(await call("Push", "-d", NOTE), /Content-Type: application\/json/);
  t.regex(await call("Push"), /send a POST/);
  t.regex(await call("Watch", ...asJson), /is a stream/);
  t.regex(await output(curl, ["-sS", "--head", `${url}/health`]), /^HTTP\/1.1 200/);
});

testWith("grpcurl", "grpcurl finds every service by reflection, and calls one", async (t, grpcurl) => {
  const { host } = new URL((await startServer(t)).url);
  const run = (...args) => output(grpcurl, ["-plaintext", ...args]);

  t.regex(await run(host, "describe"), /service SyncService/);
  t.regex(await run(host, "grpc.health.v1.Health/Check"), /"SERVING"/);
  t.regex(await run("-H", AUTHORIZATION, "-d", NOTE, host, "recall.v1.SyncService/Push"), /"a.md"/);
});

for (const version of ["grpc-v1", "grpc-v1alpha"]) {
  test(`buf curl calls by ${version} reflection`, async (t) => {
    const { url } = await startServer(t);
    const args = ["curl", "--http2-prior-knowledge", "--reflect-protocol", version, "-H", AUTHORIZATION];
    const printed = await output(
      process.execPath,
      [resolve("node_modules/.bin/buf"), ...args, "-d", NOTE, `${url}/recall.v1.SyncService/Push`],
      { env: { HOME: tempDir(t) } },
    );
    t.regex(printed, /"a.md"/);
  });
}

test("a write gets the same answers whether or not Connect's own handler serves it", async (t) => {
  const server = await startServer(t);
  async function answers(project_key, headers) {
    const push = { project_key, file_path: "a.md", content: "one\n", push_id: "once" };
    const bodies = [push, push, { ...push, file_path: "../a.md" }, { ...push, deleted: "yes" }, "{"];
    const results = [];
    for (const body of bodies) {
      const { status, json } = await server.http("POST /recall.v1.SyncService/Push", body, { headers });
      results.push({ status, ...json, project_key: "", checkpoint: Object.keys(json.checkpoint ?? {}) });
    }
    return results;
  }
  const direct = await answers("direct", {});
  t.deepEqual(
    direct.map(({ status }) => status),
    [200, 200, 400, 400, 400],
  );
  t.deepEqual(await answers("handled", { "content-type": "application/json; charset=utf-8" }), direct);
});
