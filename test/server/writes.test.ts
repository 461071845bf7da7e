import test from "ava";
import { MAX_APPENDED_BYTES } from "../../src/protocol/limits.js";
import { sha256 } from "../../src/protocol/sha256.js";
import { hashed } from "../../src/store/contents.js";
import { setFile } from "../../src/store/files.js";
import { HOST } from "../../src/store/transaction.js";
import { noteOf, projectKey } from "../support/notes.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";

async function start(t) {
  const server = await startServer(t);
  const note = noteOf(server.root);
  const post = async (source_env, content, more = {}) => {
    const body = { project_key: projectKey, file_path: "note.md", source_env, content, ...more };
    t.is((await server.http("POST /sync", body)).status, 200);
  };
  return {
    server,
    note,
    post,
    append: (text, more = {}) => note.push(text, undefined, { append: true, ...more }),
  };
}

test("replace sets a note, and its leaf and an append's stay version 1", async (t) => {
  const { server, note, append } = await start(t);
  await note.push("Build: red\n", undefined, { replace: true });
  t.like(await note.push("Build: green\n", undefined, { replace: true }), {
    merged: false,
    content: undefined,
  });
  await append("Done\n");
  t.is(await note.read(), "Build: green\nDone\n");
  t.like(server.leaves().slice(-2), [
    { v: 1, subject: { base_sha256: sha256("Build: red\n") } },
    {
      v: 1,
      subject: { base_sha256: sha256("Build: green\n"), stored_sha256: sha256("Build: green\nDone\n") },
    },
  ]);
});

test("an append starts a line, and takes the note's line endings", async (t) => {
  const { note, append } = await start(t);
  for (const [before, added, after] of [
    ["a", "b", "a\nb"],
    ["a\n", "a\n", "a\na\n"],
    ["a\r\nb", "c\nd\n", "a\r\nb\r\nc\r\nd\r\n"],
    ["a\n", "\uFEFFb\r\n", "a\nb\n"],
    ["a\rb\r", "c\n", "a\rb\rc\r"],
    ["a", "b\r\n", "a\r\nb\r\n"],
    ["\uFEFF", "a", "\uFEFFa"],
    ["", "\uFEFFa\r\n", "\uFEFFa\r\n"],
    ["a", "", "a"],
  ]) {
    await note.push(before, undefined, { replace: true });
    t.like(await append(added), { content: after, sha256: sha256(after), merged: false });
  }
  await note.remove();
  t.is((await append("fresh")).content, "fresh");
});

test("appends at once all land, and only a push id makes a repeat", async (t) => {
  const { note, append } = await start(t);
  const first = await append("tick\n", { pushId: "one" });
  await Promise.all(Array.from({ length: 19 }, () => append("tick\n")));
  t.is((await append("tick\n", { pushId: "one" })).content, first.content);
  t.is(await note.read(), "tick\n".repeat(20));
  await refused(t, note.push("tick\n", undefined, { pushId: "one", replace: true }), "push_id_reused");
});

test("an append cannot grow a note past what can be sent again", async (t) => {
  const { note, append } = await start(t);
  await append(`${"x".repeat(MAX_APPENDED_BYTES - 2)}\n`);
  await refused(t, append("é"), "too_large");
  await append("y");
  t.is((await note.read()).length, MAX_APPENDED_BYTES);
});

test("fields that contradict each other are refused", async (t) => {
  const { note } = await start(t);
  const { sha256: baseSha256 } = await note.push("a\n");
  for (const fields of [
    { replace: true, append: true },
    { replace: true, deleted: true },
    { append: true, baseSha256 },
    { replace: true, refuseStale: true },
    { historyOnly: true, refuseStale: true },
    { historyOnly: true, renamedFrom: "old.md", baseSha256 },
    { renamedFrom: "old.md" },
    { renamedFrom: "note.md", baseSha256 },
    { renamedFrom: "../old.md", baseSha256 },
  ]) {
    await refused(t, note.push("b\n", undefined, fields), "invalid_argument");
  }
  t.is(await note.read(), "a\n");
});

test("an answer to a merge has the merged text, and so has its repeat", async (t) => {
  const { server, note } = await start(t);
  const { sha256: base } = await note.push("one\n");
  await note.push("zero\none\n", base);
  const push = () => note.push("one\ntwo\n", base, { pushId: "id" });
  const answer = await push();
  t.is(answer.content, "zero\none\ntwo\n");
  await note.push(`${answer.content}three\n`, answer.sha256);
  t.is((await push()).content, answer.content);
  t.like(await note.remove(base), { declined: true, content: "zero\none\ntwo\nthree\n" });
  t.notRegex(server.context.store.db.value("SELECT answer FROM pushes"), /zero/);
});

test("a batch says where it left content out", async (t) => {
  const { server, append } = await start(t);
  await append("x".repeat(1.5 * 2 ** 20));
  const files = [
    ...Array(3).fill({ filePath: "note.md", content: "y", append: true }),
    { filePath: "b", content: "" },
  ];
  async function shown(omitContent) {
    const { results } = await server.root.sync.batchPush({ projectKey, files, omitContent });
    return results.map(({ content, contentOmitted }) => `${content !== undefined} ${contentOmitted}`);
  }
  t.deepEqual(await shown(false), ["true false", "true false", "false true", "false false"]);
  t.deepEqual(await shown(true), ["false true", "false true", "false true", "false false"]);
});

test("on POST /sync, a write with no base edits what its writer last sent", async (t) => {
  const { server, note, post, append } = await start(t);
  await post("ci", "port: 80\n");
  await post("laptop", "The VPN is needed\n");
  await append("Appended\n", { sourceEnv: "ci" });
  await note.push("port: 1\n", undefined, { sourceEnv: "ci", historyOnly: true });
  await post("ci", "port: 8080\n");
  await post("ci", "port: 9090\n");
  t.is(await note.read(), "port: 9090\nThe VPN is needed\nAppended\n");
  await post("laptop", "");
  t.is(await note.read(), "port: 9090\nAppended\n");
  t.is(server.leaves().at(-1).v, 1);
});

test("that rule needs a name and that route, and ends with the writer's delete", async (t) => {
  const { note, post } = await start(t);
  await post("", "apples\n");
  await post("", "Use the VPN\n");
  await note.push("third one\n", undefined, { sourceEnv: "rpc" });
  await note.push("Number four\n", undefined, { sourceEnv: "rpc" });
  t.is(await note.read(), "apples\nUse the VPN\nthird one\nNumber four\n");
  await post("ci", "mine\n");
  await post("ci", undefined, { deleted: true });
  await post("laptop", "Another start\n");
  await post("ci", "mine\n");
  t.is(await note.read(), "Another start\nmine\n");
});

test("that rule follows a rename, unless the writer made it", async (t) => {
  const { server, note, post } = await start(t);
  const moved = noteOf(server.root, "moved.md");
  await post("ci", "port: 80\n");
  await moved.push("port: 80\n", sha256("port: 80\n"), { renamedFrom: "note.md", sourceEnv: "laptop" });
  await post("ci", "port: 8080\n");
  await post("laptop", "Another note\n");
  t.deepEqual([await moved.read(), await note.read()], ["port: 8080\n", "Another note\n"]);
});

test("a path that no disk can hold is refused, and a note that has one can be read, renamed and deleted", async (t) => {
  const { server } = await start(t);
  for (const path of ["a//b.md", "./a.md", "a/", "a/./b.md", "a/.", ".", ".\\a.md", "a\\/b.md"]) {
    await refused(t, noteOf(server.root, path).push("x"), "invalid_argument");
    await refused(t, noteOf(server.root, path).remove(), "invalid_argument");
  }
  const [odd, other] = ["a//b.md", "./c.md"].map((path) => noteOf(server.root, path));
  for (const { ref } of [odd, other])
    await server.context.store.write(HOST, (tx) => setFile(tx, ref, "write", hashed("old\n"), "laptop"));
  t.is(await odd.read(), "old\n");
  t.true((await odd.remove()).deleted);
  await refused(t, server.root.sync.restoreFile(odd.ref), "invalid_argument");
  await noteOf(server.root, "c.md").push("old\n", sha256("old\n"), { renamedFrom: "./c.md" });
  t.is(await other.read(), undefined);
});

test("a text for the history alone changes no file, and can be restored", async (t) => {
  const { server, note } = await start(t);
  const { sync } = server.root;
  await refused(t, note.push("loser\n", undefined, { historyOnly: true }), "not_found");
  await note.push("winner\n");
  const { cursor } = await sync.pull({ projectKey });
  t.like(await note.push("loser\n", undefined, { historyOnly: true }), { sha256: sha256("winner\n") });
  t.is(server.leaves().at(-1).v, 3);
  t.deepEqual((await sync.pull({ projectKey, cursor })).files, []);
  const [kept] = (await sync.listVersions(note.ref)).versions;
  t.is(kept.kind, "sent");
  t.is((await sync.restoreFile({ ...note.ref, versionId: kept.id })).file.content, "loser\n");
});

test("FindBases takes 1,024 hashes for a file and 32,000 in all, and gives the first that is a version", async (t) => {
  const { server, note } = await start(t);
  for (const text of ["1", "2"]) await note.push(text, undefined, { replace: true });
  await server.root.sync.push({ projectKey: "other", filePath: "note.md", content: "3" });
  const hashes = (count) => Array.from({ length: count }, (_, n) => sha256(`${count - n}`));
  const find = (files, count) =>
    server.root.sync.findBases({
      projectKey,
      files: Array(files).fill({ filePath: "note.md", sha256: hashes(count) }),
    });
  t.deepEqual((await find(31, 1024)).bases, Array(31).fill(sha256("2")));
  await refused(t, find(1, 1025), "invalid_argument");
  await refused(t, find(32, 1024), "invalid_argument");
});
