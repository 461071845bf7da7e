import { once } from "node:events";
import { encodeEnvelope } from "@connectrpc/connect/protocol";
import test from "ava";
import { HEARTBEAT_MS } from "../../src/protocol/limits.js";
import { connect, connectHttp2, listenWith } from "../support/listener.js";
import { scrape } from "../support/metrics.js";
import { noteOf, projectKey } from "../support/notes.js";
import { startServer, TOKEN } from "../support/server.js";

// These use bare HTTP, since a client library keeps its own deadline and would hide what the server said.

const SYNC = "/recall.v1.SyncService";
const authorization = `Bearer ${TOKEN}`;
const framed = (message) => encodeEnvelope(0, Buffer.from(JSON.stringify(message)));

async function grpcStatus(t, server, rpc, body, headers) {
  const grpc = { authorization, "content-type": "application/grpc+json", ...headers };
  const { stream } = connectHttp2(t, server)(`POST ${rpc}`, grpc);
  const [trailers] = await once(stream.end(body).resume(), "trailers");
  return trailers["grpc-status"];
}

test("a stream or a long poll that reaches its deadline ends as deadline_exceeded", async (t) => {
  const server = await startServer(t);
  t.is(await grpcStatus(t, server, `${SYNC}/Watch`, framed({ projectKey }), { "grpc-timeout": "50m" }), "4");

  const headers = { "connect-timeout-ms": "50" };
  const asStream = { headers: { ...headers, "content-type": "application/connect+json" } };
  t.regex(
    (await server.http(`POST ${SYNC}/Watch`, framed({ projectKey }), asStream)).text,
    /deadline_exceeded/,
  );

  const { credential } = await server.enroll({ scope: "worker" });
  const claim = { kinds: ["merge"], wait_seconds: 30 };
  const { json } = await server.http("POST /recall.v1.JobService/ClaimJob", claim, { credential, headers });
  t.is(json.code, "deadline_exceeded");
  t.is((await scrape(server))['recall_requests_total{call="Watch",outcome="timeout"}'], 2);
});

test("a deadline too far off for a timer does not pass at once", async (t) => {
  const server = await startServer(t);
  const push = { projectKey, filePath: "a.md", content: "x".repeat(1_000_000) };
  const warnings = [];
  process.on("warning", ({ name }) => warnings.push(name));
  t.is(await grpcStatus(t, server, `${SYNC}/Push`, framed(push), { "grpc-timeout": "99999999H" }), "0");
  const headers = { "connect-timeout-ms": "9999999999" };
  t.is((await server.http(`POST ${SYNC}/Push`, push, { headers })).status, 200);
  t.false(warnings.includes("TimeoutOverflowWarning"));
});

test("no call that fails is counted as ok", async (t) => {
  const server = await startServer(t);
  const [rpc, good] = [`${SYNC}/ListProjects`, framed({})];
  t.is(await grpcStatus(t, server, rpc, framed({ typo: 1 })), "3");
  t.is(await grpcStatus(t, server, rpc, good, { "grpc-timeout": "soon" }), "3");
  t.is(await grpcStatus(t, server, rpc, good, { "grpc-encoding": "zstd" }), "12");
  t.is(await grpcStatus(t, server, rpc, Buffer.concat([good, good])), "12");
  for (const type of ["application/grpc-web+json", "application/connect+json"])
    await server.http(`POST ${SYNC}/Watch`, framed([]), { headers: { "content-type": type } });
  const reflection = "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo";
  t.is(await grpcStatus(t, server, reflection, framed([])), "3");

  const head = `POST /sync HTTP/1.1\r\nHost: x\r\nAuthorization: ${authorization}\r\nContent-Length: 9\r\n\r\n{`;
  const abandoned = connect(t, server, head);
  abandoned.socket.end();
  await abandoned.closed;

  const counts = Object.entries(await scrape(server)).filter(([name]) =>
    name.startsWith("recall_requests_total"),
  );
  t.deepEqual(
    Object.fromEntries(counts.map(([name, count]) => [name.match(/(?<==").+?(?=")/g).join(" "), count])),
    {
      "ListProjects invalid_argument": 3,
      "ListProjects unimplemented": 1,
      "Watch invalid_argument": 2,
      "ServerReflectionInfo invalid_argument": 1,
      "POST /sync cancelled": 1,
    },
  );
});

test("health's Watch says nothing while the status is the same, and is not cut for that", async (t) => {
  const server = await startServer(t);
  const port = await listenWith(t, server, { stallMs: 200 });
  const grpc = { "content-type": "application/grpc+json" };
  const { stream, answered } = connectHttp2(t, port)("POST /grpc.health.v1.Health/Watch", grpc);
  const [messages, ended] = [stream.end(framed({})).toArray(), once(stream, "trailers")];
  await answered;
  await server.advance(HEARTBEAT_MS);
  await noteOf(server.root).push("a commit\n");
  // An idle session that was opened later is closed, so this one's time has come too.
  for (const _ of [1, 2]) await connect(t, port, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n").closed;
  await server.stop();

  t.is((await ended)[0]["grpc-status"], "14");
  t.deepEqual(Buffer.concat(await messages), Buffer.from(framed({ status: "SERVING" })));
});

test("no cache may keep an answer, a refusal included, and a 401 says how to authenticate", async (t) => {
  const server = await startServer(t);
  const { ref } = noteOf(server.root);
  await noteOf(server.root).push("private\n");
  const device = await server.enroll();
  for (const route of [
    `GET ${SYNC}/GetFile?encoding=json&message=${encodeURIComponent(JSON.stringify(ref))}`,
    `GET /sync?project_key=${projectKey}`,
    `GET /v1/note?project_key=${projectKey}&file_path=note.md`,
  ]) {
    const signed = await server.http(route, undefined, device);
    t.deepEqual([signed.status, signed.headers.get("cache-control")], [200, "no-store"]);
    const { status, headers } = await server.http(route, undefined, { credential: null });
    t.deepEqual([status, headers.get("cache-control")], [401, "no-store"]);
    t.regex(headers.get("www-authenticate"), /^Bearer /);
  }
});
