import { once } from "node:events";
import { finished } from "node:stream/promises";
import { encodeEnvelope } from "@connectrpc/connect/protocol";
import test from "ava";
import { MINUTE_MS } from "../../src/platform/clock.js";
import { MAX_UNSENT_BYTES } from "../../src/server/http/exchange.js";
import { connect, connectHttp2, listenWith } from "../support/listener.js";
import { scrape } from "../support/metrics.js";
import { startServer, TOKEN } from "../support/server.js";

const MIB = 1024 * 1024;
const ROOT = { authorization: `Bearer ${TOKEN}` };
const BIG = { projectKey: "big", filePath: "big.md", content: "x".repeat(4 * MIB) };
const SMALL = { projectKey: "app", filePath: "a.md", content: "still served" };

const head = (route, ...headers) =>
  [`${route} HTTP/1.1`, "host: recall", `authorization: Bearer ${TOKEN}`, ...headers, "", ""].join("\r\n");

function watch(request, projectKey) {
  const type = { "content-type": "application/connect+json" };
  const call = request("POST /recall.v1.SyncService/Watch", { ...ROOT, ...type });
  call.stream.end(encodeEnvelope(0, Buffer.from(JSON.stringify({ projectKey }))));
  return call;
}

// Alone, since other tests could keep this process from reading the first bytes until their time was up.
test.serial("a connection that is silent, or stops inside its headers, is closed", async (t) => {
  const listener = await listenWith(t, await startServer(t), { headersMs: 1000 });
  const [silent, begun, inHeaders] = await Promise.all(
    ["", "GE", "GET /health HTTP/1.1\r\nhost:"].map((text) => connect(t, listener, text).closed),
  );
  t.deepEqual([silent, begun], ["", ""]);
  t.regex(inHeaders, /^HTTP\/1.1 408/);
});

test("a connection or stream on which nothing moves is cut", async (t) => {
  const listener = await listenWith(t, await startServer(t), { stallMs: 50 });
  await connect(t, listener, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n").closed;
  t.is(await connect(t, listener, `${head("POST /sync", "content-length: 9")}{`).closed, "");
  t.is(await connectHttp2(t, listener)("POST /sync", ROOT).answered, undefined);
});

test("a body that takes over a minute is refused, and others are served meanwhile", async (t) => {
  const server = await startServer(t);
  const { socket } = connect(t, server, head("POST /sync", "content-length: 9", "expect: 100-continue"));
  await once(socket, "data");
  await server.root.sync.push(SMALL);

  const answer = once(socket, "data");
  await server.advance(MINUTE_MS);
  t.regex(`${await answer}`, /^HTTP\/1.1 400.*over a minute/s);
});

test("a large body may take longer, for as long as it keeps up 10 KB/s", async (t) => {
  const server = await startServer(t);
  async function upload(finishAfterMs) {
    const { stream, answered } = connectHttp2(t, server)("PUT /v1/note?project_key=a&file_path=a.md", ROOT);
    // Flow control lets this write finish only once the server has read most of it.
    await new Promise((resolve) => stream.write("x".repeat(MIB), resolve));
    await server.advance(MINUTE_MS);
    await server.advance(finishAfterMs);
    await server.advance(finishAfterMs / 2);
    stream.end("the rest");
    return (await answered)[":status"];
  }
  t.is(await upload(MINUTE_MS), 201);
  t.is(await upload(2 * MINUTE_MS), 400);
});

test("oversized headers and bodies are refused before their end", async (t) => {
  const server = await startServer(t);
  const firstAnswer = async (text) => `${await once(connect(t, server, text).socket, "data")}`;
  t.regex(await firstAnswer(head("GET /health", `x: ${"x".repeat(20_000)}`)), /^HTTP\/1.1 431/);
  t.regex(await firstAnswer(head("POST /sync", "content-length: 99999999999")), /^HTTP\/1.1 413/);
  t.regex(await firstAnswer(head("GET /health", "content-length: 2000")), /^HTTP\/1.1 413/);

  const endless = connectHttp2(t, server)("POST /sync", ROOT);
  endless.stream.write(Buffer.alloc(6 * MIB));
  t.is((await endless.answered)[":status"], 413);
});

test.serial("stalled uploads share 128 MiB, past which small calls are still served", async (t) => {
  const server = await startServer(t);
  const body = Buffer.alloc(5 * MIB - 1);
  const uploads = Array.from({ length: 27 }, () => {
    const { socket } = connect(t, server, head("POST /sync", `content-length: ${5 * MIB}`));
    socket.write(body);
    return new Promise((resolve) => socket.once("data", resolve));
  });
  t.regex(`${await Promise.race(uploads)}`, /^HTTP\/1.1 503.*too many uploads/s);
  await t.notThrowsAsync(server.root.sync.push(SMALL));
});

for (const [name, open] of Object.entries({
  streams: (request) => watch(request, "big"),
  answers: (request) => request("GET /sync?project_key=big", ROOT),
})) {
  test.serial(
    `${name} that nobody reads are cut, oldest first, and their connection still serves`,
    async (t) => {
      const server = await startServer(t);
      await server.root.sync.push(BIG);
      const request = connectHttp2(t, server);
      const unread = Array.from({ length: 36 }, () => open(request));
      await Promise.all(unread.map(({ answered }) => answered));

      const { recall_unsent_bytes: unsent } = await scrape(server);
      t.true(unsent > MAX_UNSENT_BYTES - 5 * MIB && unsent <= MAX_UNSENT_BYTES, `${unsent} bytes unsent`);
      await t.throwsAsync(finished(unread[0].stream.resume()), { message: /INTERNAL_ERROR/ });
      t.is((await request("GET /health").answered)[":status"], 200);
      t.is((await server.root.sync.getFile(BIG)).file.content.length, 4 * MIB);
    },
  );
}

test.serial("a stream that nobody reads holds one message, however much changes", async (t) => {
  const server = await startServer(t);
  await watch(connectHttp2(t, server), "big").answered;
  for (let n = 0; n < 8; n++) {
    await server.root.sync.push({ ...BIG, filePath: `${n}.md`, content: `${n}`.repeat(MIB) });
  }
  t.is(Math.round((await scrape(server)).recall_unsent_bytes / MIB), 1);
});

test.serial("an address has a limit on open requests, which other addresses do not feel", async (t) => {
  const env = { RECALL_RATE_LIMIT_MAX: "1", RECALL_TRUSTED_IP_HEADER: "x-forwarded-for" };
  const request = connectHttp2(t, await startServer(t, { env }));
  const from = (address) => ({ "x-forwarded-for": address, "content-type": "application/json" });
  const health = async (address) => (await request("GET /health", from(address)).answered)[":status"];
  await health("192.0.2.1");
  const stalled = Array.from({ length: 600 }, () =>
    request("POST /recall.v1.StatusService/GetHealth", from("192.0.2.1")),
  );

  t.is(await health("192.0.2.1"), 429);
  t.is(await health("192.0.2.2"), 200);
  await Promise.all(stalled.map(({ stream }) => finished(stream.end("{}").resume())));
  t.is(await health("192.0.2.1"), 200);
});

test("pipelined requests are answered in turn, up to a limit", async (t) => {
  const server = await startServer(t);
  const answers = async (count) => {
    const text = head("GET /health").repeat(count - 1) + head("GET /health", "connection: close");
    return (await connect(t, server, text).closed).split("HTTP/1.1 200").length - 1;
  };
  t.is(await answers(10), 10);
  t.true((await answers(200)) < 200);
});

test("a stop lets a request under way finish, and cuts one that never does", async (t) => {
  const listener = await listenWith(t, await startServer(t), { stopMs: 1500 });
  const body = JSON.stringify({ project_key: "app", file_path: "a.md", content: "" });
  const start = head("POST /sync", `content-length: ${body.length}`, "expect: 100-continue");
  const [finishing, stalled] = [connect(t, listener, start), connect(t, listener, start)];
  await Promise.all([once(finishing.socket, "data"), once(stalled.socket, "data")]);

  const stopped = listener.close();
  finishing.socket.write(body);
  t.regex(await finishing.closed, /HTTP\/1.1 200/);
  t.notRegex(await stalled.closed, /HTTP\/1.1 200/);
  await stopped;
});
