import { randomBytes } from "node:crypto";
import test from "ava";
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
