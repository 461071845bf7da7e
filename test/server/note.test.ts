import { writeFileSync } from "node:fs";
import http2 from "node:http2";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import test from "ava";
import { SECOND_MS } from "../../src/platform/clock.js";
import { sha256 } from "../../src/protocol/sha256.js";
import { createToken } from "../access/machines.js";
import { connect, connectHttp2 } from "../support/listener.js";
import { noteOf } from "../support/notes.js";
import { output, testWith } from "../support/programs.js";
import { startServer, TOKEN } from "../support/server.js";
import { tempDir } from "../support/temp.js";

const NOTE = "/v1/note?project_key=acme/app&file_path=note.md";
const tagOf = (text) => `"${sha256(text)}"`;

async function start(t) {
  const server = await startServer(t);
  const send = (method, body, headers, more = "") =>
    server.http(`${method} ${NOTE}${more}`, body, { headers });
  const statusOf = async (...request) => (await send(...request)).status;
  return { server, send, statusOf, note: noteOf(server.root) };
}

test("PUT sets a note, GET and HEAD read it, and DELETE removes it", async (t) => {
  const { server, send, statusOf, note } = await start(t);
  t.is(await statusOf("GET"), 404);
  t.is(await statusOf("PUT", "Build: red\n"), 201);
  const put = await send("PUT", "Build: green\n", {}, "&source_env=ci");
  t.deepEqual([put.status, put.headers.get("etag")], [204, tagOf("Build: green\n")]);
  t.like((await server.root.sync.getFile(note.ref)).file, { content: "Build: green\n", sourceEnv: "ci" });

  const [get, head] = [await send("GET"), await send("HEAD")];
  t.deepEqual([get.text, head.text], ["Build: green\n", ""]);
  for (const { headers } of [get, head]) {
    t.like(Object.fromEntries(headers), {
      etag: put.headers.get("etag"),
      "content-length": "13",
      "content-type": "text/markdown; charset=utf-8",
      "cache-control": "no-store",
      "x-content-type-options": "nosniff",
      "content-security-policy": "default-src 'none'; sandbox",
    });
  }

  t.deepEqual([await statusOf("DELETE"), await statusOf("GET"), await statusOf("DELETE")], [204, 404, 404]);
  t.deepEqual([await statusOf("PUT", ""), await statusOf("GET")], [201, 200]);
});

test("a named writer's PUT and DELETE act on the note as it is, whoever wrote last", async (t) => {
  const { statusOf, note } = await start(t);
  const asCi = (method, body) => statusOf(method, body, {}, "&source_env=ci");
  await asCi("PUT", "one\n");
  await note.push("another's\n", undefined, { append: true });
  await asCi("PUT", "two\n");
  t.is(await note.read(), "two\n");
  await note.push("another's\n", undefined, { append: true });
  t.deepEqual([await asCi("DELETE"), await statusOf("GET")], [204, 404]);
});

test("conditions are judged as RFC 9110 says, and one that fails changes nothing", async (t) => {
  const { server, statusOf, note } = await start(t);
  const [now, old] = [tagOf("now\n"), tagOf("old\n")];
  const CASES = [
    // The note's text, the headers, and the statuses of GET, PUT and DELETE.
    ["now\n", { "if-match": now }, [200, 204, 204]],
    ["now\n", { "if-match": `${old}, ${now}` }, [200, 204, 204]],
    ["now\n", { "if-match": "*" }, [200, 204, 204]],
    ["now\n", { "if-match": old }, [412, 412, 412]],
    ["now\n", { "if-match": `W/${now}` }, [412, 412, 412]],
    ["now\n", { "if-match": sha256("now\n") }, [400, 400, 400]],
    ["now\n", { "if-match": "" }, [400, 400, 400]],
    ["now\n", { "if-none-match": `${old},W/${now}` }, [304, 412, 412]],
    ["now\n", { "if-none-match": "*" }, [304, 412, 412]],
    ["now\n", { "if-none-match": old }, [200, 204, 204]],
    ["now\n", { "if-match": old, "if-none-match": now }, [412, 412, 412]],
    ["now\n", { "if-unmodified-since": new Date(0).toUTCString() }, [200, 400, 400]],
    [undefined, { "if-match": "*" }, [404, 412, 404]],
    [undefined, { "if-match": now }, [404, 412, 404]],
    [undefined, { "if-none-match": "*" }, [404, 201, 404]],
  ];
  for (const [text, headers, statuses] of CASES) {
    for (const [index, method] of ["GET", "PUT", "DELETE"].entries()) {
      await (text ? note.push(text, undefined, { replace: true }) : note.remove());
      const leaves = server.leaves().length;
      const status = await statusOf(method, method === "PUT" ? "new\n" : undefined, headers);
      t.is(status, statuses[index], `${method} ${JSON.stringify(headers)}`);
      t.is(server.leaves().length - leaves, status === 201 || status === 204 ? 1 : 0);
    }
  }
});

test("of many writers with one condition, exactly one wins", async (t) => {
  const { statusOf } = await start(t);
  const race = (headers, text) => Promise.all([1, 2, 3, 4].map((n) => statusOf("PUT", text(n), headers)));
  t.deepEqual((await race({ "if-none-match": "*" }, () => "first\n")).sort(), [201, 412, 412, 412]);
  t.deepEqual((await race({ "if-match": tagOf("first\n") }, (n) => `${n}\n`)).sort(), [204, 412, 412, 412]);
});

test("a request that could be misread is refused, and stores nothing", async (t) => {
  const { server, send, statusOf } = await start(t);
  const leaves = server.leaves().length;
  for (const [request, status, cause] of [
    [["PUT", "x", {}, "&append=true"], 400, /"append" is unknown/],
    [["PUT", "x", {}, "&file_path=b.md"], 400, /more than once/],
    [["PUT", "x", {}, "%ff"], 400, /percent-encoded UTF-8/],
    [["PUT", "x", {}, "/../../b.md"], 400, /'\.\.'/],
    [["GET", undefined, {}, "&version=3"], 400, /"version" is unknown/],
    [["GET", undefined, {}, "&wait_seconds=31"], 400, /0 to 30/],
    [["PUT", Buffer.from("caf\xe9", "latin1")], 400, /UTF-8/],
    [["PUT", Buffer.from("\ufeffhi", "utf16le")], 400, /UTF-8/],
    [["PUT", "x", { "content-range": "bytes 5-5/6" }], 400, /whole/],
    [["PUT", gzipSync("x"), { "content-encoding": "gzip" }], 415, /not compressed/],
    [["PUT", "--a--", { "content-type": "multipart/form-data; boundary=a" }], 415, /not a form/],
    [["PUT", "x".repeat(5 * 2 ** 20 + 1)], 413, /5242880/],
    [["DELETE", '{"dry_run": true}'], 400, /no body/],
    [["POST", "x"], 405, /PUT/],
  ]) {
    const answer = await send(...request);
    t.is(answer.status, status, String(cause));
    t.regex(answer.json.error, cause);
  }
  t.is((await server.http("PUT /v1/note?project_key=a", "x")).status, 400);
  const unencoded = connectHttp2(t, server)(`GET ${NOTE}é`, { authorization: `Bearer ${TOKEN}` });
  t.is((await unencoded.answered)[":status"], 400);
  t.is(await statusOf("GET"), 404);
  t.is(server.leaves().length, leaves);
});

for (const code of ["NGHTTP2_CANCEL", "NGHTTP2_NO_ERROR"]) {
  test(`an upload that breaks off with ${code} stores nothing`, async (t) => {
    const { server, statusOf } = await start(t);
    const socket = await openUpload(t, server);
    socket.reset(http2.constants[code]);
    await socket.closed;
    t.is(await statusOf("GET"), 404);
  });
}

/** Sends half a note as raw HTTP/2 frames, since Node's client would end the body before it reset the stream. */
async function openUpload(t, server) {
  const frame = (type, flags, stream, payload) =>
    Buffer.concat([Buffer.of(0, 0, payload.length, type, flags, 0, 0, 0, stream), payload]);
  const literal = (text) => Buffer.concat([Buffer.of(text.length), Buffer.from(text)]);
  const fields = {
    ":method": "PUT",
    ":scheme": "http",
    ":authority": "x",
    ":path": NOTE,
    authorization: `Bearer ${TOKEN}`,
  };
  const block = Object.entries(fields).flatMap(([name, value]) => [
    Buffer.of(0),
    literal(name),
    literal(value),
  ]);
  const { socket, closed } = connect(t, server, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
  socket.write(
    Buffer.concat([
      frame(4, 0, 0, Buffer.of()),
      frame(1, 4, 1, Buffer.concat(block)),
      frame(0, 0, 1, Buffer.from("half a")),
    ]),
  );
  await server.http("GET /health");
  return { closed, reset: (code) => socket.end(frame(3, 0, 1, Buffer.of(0, 0, 0, code))) };
}

test("each credential has its usual rights, and a signed write is one that the log can prove", async (t) => {
  const { server, note } = await start(t);
  const statuses = async (credential) => {
    await note.push("text\n", undefined, { replace: true });
    const answers = [];
    for (const [method, body] of [["GET"], ["PUT", "new\n"], ["DELETE"]])
      answers.push((await server.http(`${method} ${NOTE}`, body, { credential })).status);
    return answers;
  };
  const token = async (name, request) => (await createToken(server, { name, ...request })).credential;
  t.deepEqual(await statuses(null), [401, 401, 401]);
  t.deepEqual(await statuses(await token("a", { limits: { readOnly: true } })), [200, 403, 403]);
  t.deepEqual(await statuses(await token("b", { limits: { projects: ["other/*"] } })), [403, 403, 403]);
  t.deepEqual(await statuses(await token("c", { limits: { projects: ["acme/*"] } })), [200, 204, 204]);
  t.deepEqual(await statuses(await token("d", { scope: "worker" })), [403, 403, 403]);
  t.deepEqual(await statuses((await server.enroll()).credential), [200, 204, 204]);
  t.like(server.leaves().slice(-2), [
    { v: 3, action: "push", actor: { kind: "device" } },
    { v: 3, action: "delete", actor: { kind: "device" } },
  ]);
});

test("a GET can wait for the note to change", async (t) => {
  const { server, send, note } = await start(t);
  await note.push("one\n");
  async function wait(text) {
    const { clock } = server;
    const { after } = clock;
    let answer;
    await new Promise((resolve) => {
      clock.after = (ms, run) => {
        if (ms === 30 * SECOND_MS) resolve();
        return after.call(clock, ms, run);
      };
      answer = send("GET", undefined, { "if-none-match": tagOf(text) }, "&wait_seconds=30");
    });
    clock.after = after;
    return { answer };
  }

  const changed = await wait("one\n");
  await noteOf(server.root, "other.md").push("not this one\n");
  await note.push("two\n", sha256("one\n"));
  t.like(await changed.answer, { status: 200, text: "two\n" });

  const unchanged = await wait("two\n");
  await server.advance(30 * SECOND_MS);
  t.is((await unchanged.answer).status, 304);
});

testWith("curl", "curl -T moves a file byte for byte, however it is sent", async (t, curl) => {
  const { server, note } = await start(t);
  const file = join(tempDir(t), "note.md");
  const run = (...args) =>
    output(curl, ["-fsS", "-H", `authorization: Bearer ${TOKEN}`, server.url + NOTE, ...args]);
  for (const [index, args] of [
    [],
    ["-H", "Expect: 100-continue", "--expect100-timeout", "600"],
    ["-H", "Transfer-Encoding: chunked"],
    ["--http2-prior-knowledge"],
    ["--http1.0"],
  ].entries()) {
    const text = `\ufeff# Café ${index}\r\n\r\n${"a line\r\n".repeat(20_000)}no final newline`;
    writeFileSync(file, text);
    await run("-T", file, ...args);
    t.true((await note.read()) === text && (await run()) === text, args.join(" "));
  }
});
