import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { Worker } from "node:worker_threads";
import test from "ava";
import { createRecallClient } from "../../src/sdk/index.js";
import { noteOf, projectKey } from "../support/notes.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";
import { answerWith, startRelay } from "./relay.js";

test("a signed push or batch goes gzipped once it is over 1 KiB, and no other call does", async (t) => {
  const server = await startServer(t);
  const { url, seen } = await startRelay(t, server.url);
  const client = await server.enroll({ url });
  const content = "\ufeffCone 6, held for an hour.\r\n".repeat(200);

  await noteOf(client, "small.md").push("Cone 6.\n");
  await noteOf(client, "one.md").push(content);
  await client.sync.batchPush({ projectKey, files: [{ filePath: "two.md", content }] });
  await client.sync.findBases({ projectKey, files: Array(99).fill({ filePath: "a-long-name.md" }) });

  t.deepEqual(
    seen.map((headers) => headers["content-encoding"]),
    [undefined, "gzip", "gzip", undefined],
  );
  t.true(seen[1]["content-length"] < 1024);
  for (const path of ["one.md", "two.md"]) t.is(await noteOf(server.root, path).read(), content);
});

const json = { "content-type": "application/json" };
const REFUSALS = {
  "a page": answerWith(413, { "content-type": "text/html" }, "<h1>Request Entity Too Large</h1>"),
  "no body": answerWith(413, { connection: "close", "retry-after": 1 }),
  "JSON of its own": answerWith(413, json, '{"code":"unavailable","message":"no"}'),
  "broken gzip": answerWith(413, { "content-encoding": "gzip" }, "junk"),
  "a cut connection": (response) =>
    response.writeHead(413, { "content-length": 99 }).write("Too", () => response.destroy()),
};

for (const [name, refusal] of Object.entries(REFUSALS)) {
  test(`a proxy's 413 with ${name} is too_large, and is not repeated`, async (t) => {
    const server = await startServer(t);
    const { url, seen } = await startRelay(t, server.url, [refusal]);
    const client = await server.enroll({ url, retries: 3 });
    const push = noteOf(client).push(randomBytes(3_500_000).toString("base64"));
    t.regex((await refused(t, push, "too_large")).message, /raise the proxy's limit/);
    t.is(seen.length, 1);
  });
}

/** On a thread of its own, so that it can hang up in the middle of one of the client's writes. */
const HASTY_PROXY = `
const proxy = require("node:net").createServer((socket) => {
  socket.on("error", () => {});
  socket.once("data", () => socket.write("HTTP/1.1 413 Too Large\\r\\n\\r\\n", () => socket.destroy()));
});
proxy.listen(0, "127.0.0.1", () => require("node:worker_threads").parentPort.postMessage(proxy.address().port));
`;

test("a 413 is heard even when the write that it interrupts fails first", async (t) => {
  const proxy = new Worker(HASTY_PROXY, { eval: true });
  t.teardown(() => proxy.terminate());
  const [port] = await once(proxy, "message");
  const client = createRecallClient({ url: `http://127.0.0.1:${port}`, retries: 0 });
  const content = randomBytes(3_500_000).toString("base64");
  for (let round = 0; round < 10; round++) await refused(t, noteOf(client).push(content), "too_large");
});
