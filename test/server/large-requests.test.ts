import { brotliCompressSync, gzipSync } from "node:zlib";
import { encodeEnvelope } from "@connectrpc/connect/protocol";
import test from "ava";
import { sha256 } from "../../src/protocol/sha256.js";
import { connectHttp2 } from "../support/listener.js";
import { noteOf, projectKey } from "../support/notes.js";
import { startServer, TOKEN } from "../support/server.js";

const SYNC = "/recall.v1.SyncService";
const TOO_MANY = /too(%20| )many(%20| )items/;
const repeated = (hex, count = 2_600_000) => Buffer.alloc((count * hex.length) / 2, hex, "hex");
const emptyObjects = Buffer.from(`{"files":[${"{},".repeat(1_000_000)}{}]}`);

test("a small body of millions of items is refused unbuilt, on every protocol", async (t) => {
  const server = await startServer(t);
  const files = repeated("1200");
  const send = (rpc, body, type, more) =>
    server.http(`POST ${rpc}`, body, { headers: { "content-type": `application/${type}`, ...more } });
  const [gzip, zipped] = [{ "content-encoding": "gzip" }, (bytes) => encodeEnvelope(1, gzipSync(bytes))];
  const inQuery = `encoding=proto&base64=1&compression=gzip&message=${gzipSync(files).toString("base64url")}`;
  // One file of FindBases, with a length of 2^21, that holds a million empty hashes.
  const nested = Buffer.concat([Buffer.from("1280808001", "hex"), repeated("1200", 2 ** 20)]);

  for (const [name, answer] of Object.entries({
    gzip: await send(`${SYNC}/BatchPush`, gzipSync(files), "proto", gzip),
    brotli: await send(`${SYNC}/BatchPush`, brotliCompressSync(files, { params: { 1: 1 } }), "proto", {
      "content-encoding": "br",
    }),
    uncompressed: await send(`${SYNC}/BatchPush`, files, "proto"),
    nested: await send(`${SYNC}/FindBases`, nested, "proto"),
    "an unknown field": await send(`${SYNC}/GetFile`, repeated("7800"), "proto"),
    "one field again and again": await send(`${SYNC}/Pull`, repeated("2200"), "proto"),
    JSON: await send(`${SYNC}/BatchPush`, gzipSync(emptyObjects), "json", gzip),
    "nested JSON": await send(`${SYNC}/BatchPush`, "[".repeat(2_000_000), "json"),
    "gRPC-web": await send(`${SYNC}/BatchPush`, zipped(files), "grpc-web", { "grpc-encoding": "gzip" }),
    "a stream": await send(`${SYNC}/Watch`, zipped(repeated("7800")), "connect+proto", {
      "connect-content-encoding": "gzip",
    }),
    GET: await server.http(`GET ${SYNC}/FindBases?${inQuery}`),
    "a plain route": await send("/sync", emptyObjects, "json"),
  })) {
    t.regex(answer.text, TOO_MANY, name);
  }
  t.is((await server.http(`GET ${SYNC}/FindBases?${inQuery}`, undefined, { credential: null })).status, 401);
});

test("items cannot be hidden from the count", async (t) => {
  const server = await startServer(t);
  const send = (body, type) =>
    server.http(`POST ${SYNC}/BatchPush`, body, { headers: { "content-type": `application/${type}` } });
  t.regex((await send(Buffer.from("1000", "hex"), "proto")).text, /files has another type/);
  t.regex((await send(Buffer.from("7b7c", "hex"), "proto")).text, /no groups/);
  const second = Buffer.concat([encodeEnvelope(0, Buffer.of()), encodeEnvelope(0, repeated("1200"))]);
  t.regex((await send(second, "grpc-web")).text, /grpc-status: 12/);
});

test("a number of a million digits is refused unread, but may be a note", async (t) => {
  const server = await startServer(t);
  const digits = "9".repeat(1_000_000);
  const push = (more) =>
    server.http(`POST ${SYNC}/Push`, { projectKey, filePath: "a.md", content: digits, ...more });
  t.regex((await push({ checkpoint: { treeSize: digits } })).json.message, /tree_size is far too long/);
  t.is((await push()).status, 200);
});

test("the largest requests that the API allows are accepted", async (t) => {
  const server = await startServer(t);
  const hashes = Array.from({ length: 32 }, (_, n) => sha256(`${n}`));
  const files = Array.from({ length: 1000 }, (_, n) => ({ filePath: `${n}.md`, sha256: hashes }));
  t.is((await server.root.sync.findBases({ projectKey, files })).bases.length, 1000);
  t.is((await server.http(`POST ${SYNC}/FindBases`, { projectKey, files })).json.bases.length, 1000);

  const content = '\\"{[,\\'.repeat(100_000);
  t.is((await server.http(`POST ${SYNC}/Push`, { projectKey, filePath: "a.md", content })).status, 200);
});

test("a push may be both gzipped and signed", async (t) => {
  const server = await startServer(t);
  const { credential } = await server.enroll();
  const note = noteOf(server.root);
  const body = gzipSync(JSON.stringify({ ...note.ref, content: "zipped\n" }));
  await server.http(`POST ${SYNC}/Push`, body, { credential, headers: { "content-encoding": "gzip" } });
  t.is(await note.read(), "zipped\n");
});

test("GET /sync sends a large project note by note, as it was at its one leaf", async (t) => {
  const server = await startServer(t);
  const files = [];
  for (const name of ["a", "b", "c", "\uffff", "😀"]) {
    const [file_path, content] = [`${name}.md`, `${name} "quoted"\n`.repeat(30_000)];
    const { updatedAt: updated_at } = await noteOf(server.root, file_path).push(content);
    files.push({ file_path, content, source_env: "", updated_at, deleted: false });
  }
  const leaves = server.leaves().length;

  const get = connectHttp2(t, server);
  const { stream, answered } = get(`GET /sync?project_key=${projectKey}`, {
    authorization: `Bearer ${TOKEN}`,
  });
  t.is((await answered)["content-length"], undefined);
  t.is(server.leaves().length, leaves + 1);
  const [, unsent] = /^recall_unsent_bytes (\d+)/m.exec((await server.http("GET /metrics")).text);
  t.true(Number(unsent) < 2 * files[0].content.length);

  await noteOf(server.root, "c.md").remove();
  await noteOf(server.root, "😀.md").push("changed\n", sha256(files[4].content));
  t.true(
    Buffer.concat(await stream.toArray()).toString() === JSON.stringify({ project_key: projectKey, files }),
  );
});
