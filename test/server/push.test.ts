import { once } from "node:events";
import { request } from "node:http";
import { json } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import test from "ava";
import { sha256 } from "../../src/protocol/sha256.js";
import { noteOf, projectKey } from "../support/notes.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";

async function start(t, options) {
  const server = await startServer(t, options);
  return { server, note: noteOf(server.root) };
}

test("content comes back byte for byte, on Connect and gRPC", async (t) => {
  const server = await startServer(t);
  for (const protocol of ["connect", "grpc"]) {
    const client = server.client({ token: server.token }, { protocol });
    for (const [index, content] of ["", "\uFEFFa\r\nb", "nul\0inside", "é e\u0301 😀\n\n"].entries()) {
      const note = noteOf(client, `${protocol}-${index}.md`);
      t.is((await note.push(content)).sha256, sha256(content));
      t.is(await note.read(), content);
    }
  }
});

test("two stale pushes at once both survive", async (t) => {
  const { note } = await start(t);
  const { sha256: base } = await note.push("one\n");
  await note.push("one\ntwo\n", base);
  const answers = await Promise.all([note.push("one\nthree\n", base), note.push("four\none\n", base)]);
  t.deepEqual(
    answers.map(({ merged }) => merged),
    [true, true],
  );
  t.is(await note.read(), "four\none\ntwo\nthree\n");
});

test("what was sent and merged on arrival is a base for the next push", async (t) => {
  const { note } = await start(t);
  const { sha256: base } = await note.push("one\n");
  await note.push("zero\none\n", base);
  await note.push("one\ndraft\n", base);
  await note.push("one\n", sha256("one\ndraft\n"));
  t.is(await note.read(), "zero\none\n");
});

test("a base counts only among the versions of its own file", async (t) => {
  const { server, note } = await start(t);
  const { sha256: foreign } = await noteOf(server.root, "other.md").push("kept\n");
  await note.push("kept\nmore\n");
  await note.push("new\n", foreign);
  t.is(await note.read(), "kept\nmore\nnew\n");
});

test("a repeated push_id gets its first answer, and revives nothing", async (t) => {
  const { server, note } = await start(t);
  const first = await note.push("a\nb\n", undefined, { pushId: "once" });
  await note.push("a\n", first.sha256);
  await server.restart();
  const size = server.leaves().length;
  const again = await note.push("a\nb\n", undefined, { pushId: "once" });
  t.deepEqual([again.sha256, again.updatedAt], [first.sha256, first.updatedAt]);
  t.is(await note.read(), "a\n");
  await refused(t, note.push("other\n", undefined, { pushId: "once" }), "push_id_reused");
  t.is(server.leaves().length, size);
});

test("a program can have a refusal instead of a merge", async (t) => {
  const { server, note } = await start(t);
  const strict = { refuseStale: true };
  const { sha256: base } = await note.push("1\n", undefined, strict);
  await note.push("2\n", base, strict);
  const size = server.leaves().length;
  await refused(t, note.push("3\n", base, strict), "stale_base");
  await refused(t, note.push("3\n", undefined, strict), "stale_base");
  await refused(t, note.remove(base, strict), "stale_base");
  t.deepEqual([await note.read(), server.leaves().length], ["2\n", size]);
});

test("a delete loses to an edit that it did not see, in either order", async (t) => {
  const { note } = await start(t);
  const { sha256: base } = await note.push("a\n");
  const { sha256: edited } = await note.push("a\nb\n", base);
  t.like(await note.remove(base), { declined: true, deleted: false });
  t.like(await note.remove(edited), { declined: false, deleted: true });
  t.is(await note.read(), undefined);
  await note.push("a\nb\nc\n", edited);
  t.is(await note.read(), "a\nb\nc\n");
});

test("a clash is flagged until an edit removes its marker", async (t) => {
  const { server, note } = await start(t);
  const { sha256: base } = await note.push("retries: 2\n");
  await note.push("retries: 3\n", base);
  const clashed = await note.push("retries: 5\n", base);
  t.true(clashed.clash);
  t.is((await server.root.sync.listProjects({})).projects[0].clashCount, 1);
  t.false((await note.push("retries: 5\n", clashed.sha256)).clash);
});

test("with merging off the last write wins, and the other stays in the history", async (t) => {
  const { server, note } = await start(t, { env: { RECALL_MERGE_ENABLED: "false" } });
  await note.push("a\n");
  t.false((await note.push("b\n")).merged);
  t.is(await note.read(), "b\n");
  t.is((await server.root.sync.listVersions(note.ref)).versions.length, 2);
});

test("a batch of a thousand has a result for each, and a bad one spoils no other", async (t) => {
  const server = await startServer(t);
  const device = await server.enroll();
  const files = Array.from({ length: 1000 }, (_, n) => ({
    filePath: n === 500 ? "../x" : `${n}.md`,
    content: `${n}`,
  }));
  const { results } = await device.sync.batchPush({ projectKey, files });
  t.deepEqual(
    results.map(({ error }) => error?.reason),
    files.map((_, n) => (n === 500 ? "invalid_argument" : undefined)),
  );

  const [first, ...later] = server.leaves().filter(({ action }) => action === "push");
  t.truthy(first.request.signature);
  t.deepEqual(
    later.map(({ request }) => request),
    Array(998).fill({ first_seq: first.seq }),
  );
  await refused(t, device.sync.batchPush({ projectKey, files: [...files, files[0]] }), "invalid_argument");
});

test("a checkpoint that the log does not extend is refused before anything is written", async (t) => {
  const { server, note } = await start(t);
  const { checkpoint } = await note.push("a\n");
  const size = server.leaves().length;
  for (const wrong of [
    { rootHash: Buffer.alloc(32) },
    { treeSize: 2n ** 64n - 1n },
    { verifierKey: "other" },
  ]) {
    const error = await refused(
      t,
      note.push("b\n", undefined, { checkpoint: { ...checkpoint, ...wrong } }),
      "log_forked",
    );
    t.is(error.checkpoint.verifierKey, checkpoint.verifierKey);
  }
  t.is(server.leaves().length, size);
});

test("a project key belongs to the first repository, until another is linked", async (t) => {
  const { server, note } = await start(t);
  await note.push("a\n", undefined, { remote: "corp/a/acme/app" });
  const other = { projectKey, remote: "corp/b/acme/app" };
  await refused(t, server.root.sync.pull(other), "remote_mismatch");
  await refused(t, note.push("b\n", undefined, other), "remote_mismatch");
  await server.root.sync.linkProject(other);
  t.is((await server.root.sync.pull(other)).files[0].content, "a\n");
});

test("a push honours its caller's timeout, and one that is out of time writes nothing", async (t) => {
  const server = await startServer(t);
  const body = { project_key: projectKey, file_path: "note.md", content: "text\n" };
  const push = (timeout) =>
    server.http("POST /recall.v1.SyncService/Push", body, { headers: { "connect-timeout-ms": timeout } });
  t.is((await push("0")).json.code, "deadline_exceeded");
  t.is((await push("soon")).json.code, "invalid_argument");
  await refused(t, noteOf(server.root).read(), "not_found");
  t.is((await push("60000")).status, 200);
});

test("the time that a body takes to arrive counts against the timeout", async (t) => {
  const server = await startServer(t);
  const headers = { ...server.headersFor({ token: server.token }), "content-type": "application/json" };
  const push = request(`${server.url}/recall.v1.SyncService/Push`, {
    method: "POST",
    headers: { ...headers, expect: "100-continue", "connect-timeout-ms": "5000" },
  });
  await once(push, "continue");
  await server.advance(5000);
  push.end(JSON.stringify({ project_key: projectKey, file_path: "note.md", content: "text\n" }));
  const [response] = await once(push, "response");
  t.is((await json(response)).code, "deadline_exceeded");
  await refused(t, noteOf(server.root).read(), "not_found");
});

test("a push may be compressed, and a large answer to one is", async (t) => {
  const server = await startServer(t);
  const note = JSON.stringify({ project_key: projectKey, file_path: "note.md", content: "text\n" });
  await server.http("POST /recall.v1.SyncService/Push", gzipSync(note), {
    headers: { "content-encoding": "gzip" },
  });
  t.is(await noteOf(server.root).read(), "text\n");

  const files = Array.from({ length: 1000 }, (_, n) => ({ file_path: `${n}.md`, content: "" }));
  const batch = { project_key: projectKey, files };
  const { headers } = await server.http("POST /recall.v1.SyncService/BatchPush", batch, {
    headers: { "accept-encoding": "gzip" },
  });
  t.is(headers.get("content-encoding"), "gzip");
});
