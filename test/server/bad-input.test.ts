import { brotliCompressSync, gzipSync } from "node:zlib";
import test from "ava";
import { startServer } from "../support/server.js";

const RPC = "POST /recall.v1.SyncService/Push";
const good = { project_key: "p", file_path: "a.md", content: "x" };
const huge = JSON.stringify({ ...good, content: "x".repeat(5 * 2 ** 20) });

const CASES = [
  ["malformed JSON", '{"project_key":', /JSON/],
  [
    "malformed UTF-8",
    Buffer.from('{"project_key":"p","file_path":"a.md","content":"\xff"}', "latin1"),
    /utf-8/i,
  ],
  ["a lone surrogate", '{"project_key":"p","file_path":"a.md","content":"\\ud800"}', /surrogate|UTF-?8/i],
  ["a path that escapes", { ...good, file_path: "a/../../b" }, /'\.\.'/],
  ["NUL in a name", { ...good, project_key: "a\0b" }, /NUL/],
  ["no content", { ...good, content: undefined }, /content is required/],
  ["a wrong type", { ...good, content: 5 }, /content/],
  ["a list", "[]", /JSON/],
  ["a bad base", { ...good, base_sha256: "abc" }, /64 hex/],
  ["a body over 5 MiB", huge, /5242880/, 413],
];

for (const route of ["POST /sync", RPC]) {
  test(`${route} names the cause of bad input, and stores nothing`, async (t) => {
    const server = await startServer(t);
    const size = server.leaves().length;
    for (const [name, body, cause, expected = 400] of CASES) {
      const { status, json } = await server.http(route, body);
      t.is(status, expected, name);
      t.regex(json.error ?? json.message, cause, name);
    }
    t.is(server.leaves().length, size);
  });
}

test("a compressed body is read, unless it grows past 5 MiB", async (t) => {
  const server = await startServer(t);
  const quickBrotli = (text) => brotliCompressSync(text, { params: { 1: 1 } });
  for (const [encoding, compress] of [
    ["gzip", gzipSync],
    ["br", quickBrotli],
  ]) {
    const send = (text) => server.http(RPC, compress(text), { headers: { "content-encoding": encoding } });
    t.is((await send(JSON.stringify(good))).status, 200);
    const { status, json } = await send(huge);
    t.is(status, 413);
    t.regex(json.message, /5242880/);
  }
});

test("a binary message that is cut short or not UTF-8 is the caller's fault", async (t) => {
  const server = await startServer(t);
  for (const hex of ["0a05", "0a01701201611a01ff"]) {
    const { status, json } = await server.http(RPC, Buffer.from(hex, "hex"), {
      headers: { "content-type": "application/proto" },
    });
    t.deepEqual([status, json.code], [400, "invalid_argument"]);
  }
});

test("a bad query is refused", async (t) => {
  const server = await startServer(t);
  for (const query of ["", "?project_key=", "?project_key=a&project_key=b", "?project_key=%ff"]) {
    t.is((await server.http(`GET /sync${query}`)).status, 400, query);
  }
});

test("the log holds no note text, name or secret", async (t) => {
  const server = await startServer(t);
  await server.http("POST /sync", { ...good, content: "private words" });
  await server.http("GET /sync?project_key=private");
  await server.http("POST /private", "private words");
  await server.stop();
  t.like(
    server.logs.find(({ call }) => call === "POST /sync"),
    { actor: "operator", status: 200 },
  );
  t.notRegex(JSON.stringify(server.logs), new RegExp(`private|${server.token}`));
});
