import test from "ava";
import { HOUR_MS, isoTime } from "../../src/platform/clock.js";
import { sha256 } from "../../src/protocol/sha256.js";
import { generateDeviceKey } from "../../src/signing/keys.js";
import { hostOf } from "../support/host.js";
import { noteOf, projectKey } from "../support/notes.js";
import { addMember } from "../support/people.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";

/** Makes `content` a note under a session, or deletes it. */
function write(client, session, filePath, content, key = projectKey) {
  const change = content === undefined ? { deleted: true } : { content, replace: true };
  return client.sync.push({ projectKey: key, filePath, session, ...change });
}

function rename(client, session, renamedFrom, filePath, content) {
  return client.sync.push({
    projectKey,
    filePath,
    renamedFrom,
    content,
    baseSha256: sha256(content),
    session,
  });
}

async function notesOf(client, key = projectKey) {
  const { files } = await client.sync.pull({ projectKey: key });
  return Object.fromEntries(
    files.filter(({ deleted }) => !deleted).map((file) => [file.filePath, file.content]),
  );
}

const authorsOf = async (client, filePath) =>
  (await client.sync.blame({ projectKey, filePath })).lines.map(({ session, text }) => `${session}: ${text}`);

test("a version has its session and its base, and only a leaf with a session is version 3", async (t) => {
  const server = await startServer(t);
  const note = noteOf(server.root);
  const { sha256: base } = await note.push("a\n");
  await note.push("a\nb\n", base, { session: "one" });
  await note.push("c\na\n", base, { session: "two" });

  const [merged, sent, second, first] = (await server.root.sync.listVersions(note.ref)).versions;
  t.deepEqual(
    [first, second, sent, merged].map(({ session, baseVersionId }) => [session, baseVersionId]),
    [
      ["", undefined],
      ["one", first.id],
      ["two", first.id],
      ["two", second.id],
    ],
  );
  t.is((await server.root.sync.getFile(note.ref)).file.session, "two");
  const pushes = server.leaves().filter(({ action }) => action === "push");
  t.deepEqual(
    pushes.map(({ v, subject }) => [v, subject.session]),
    [
      [1, undefined],
      [3, "one"],
      [3, "two"],
    ],
  );

  const { versions } = await server.root.sync.listVersions({ projectKey, afterVersionId: second.id });
  t.deepEqual(versions, [merged, sent]);
});

test("another note's text is no base, and so never shows in a diff or an undo", async (t) => {
  const { root } = await startServer(t);
  const { sha256: secret } = await write(root, "", "secret.md", "the marker\n", "other");
  const note = noteOf(root);
  await note.push("x\n", secret, { session: "bad" });
  await note.push("y\n", secret, { session: "bad" });
  const { diffs } = await root.sync.diffSession({ session: "bad" });
  t.deepEqual(
    diffs.map(({ patch }) => patch),
    ["@@ -0,0 +1,2 @@\n+x\n+y\n"],
  );
  await root.sync.undoSession({ session: "bad" });
  t.deepEqual(await notesOf(root), {});
});

test("a session's id is bounded and hides nothing", async (t) => {
  const { root } = await startServer(t);
  for (const session of ["x".repeat(129), "é".repeat(65), "a\u001b[2J", "a\nb", "a\u202eb", "\0"]) {
    await refused(t, write(root, session, "a.md", "a\n"), "invalid_argument");
    await refused(t, root.sync.undoSession({ session }), "invalid_argument");
  }
  const files = ["\u001b", "<b>%_*</b>"].map((session) => ({ filePath: "a.md", content: "a\n", session }));
  const { results } = await root.sync.batchPush({ projectKey, files });
  t.deepEqual(
    results.map(({ error }) => error?.reason),
    ["invalid_argument", undefined],
  );
  await refused(t, root.sync.diffSession({ session: "%" }), "not_found");
  t.is((await root.sync.diffSession({ session: "<b>" })).session.session, "<b>%_*</b>");
});

test("blame follows a rename and appends, and reads packed texts", async (t) => {
  const server = await startServer(t);
  const { root } = server;
  const opening = `${"A line that is long enough for a delta to be worth it. ".repeat(5)}\n`;
  await write(root, "one", "a.md", opening);
  await rename(root, "two", "a.md", "b.md", opening);
  for (const session of ["three", "four"])
    await root.sync.push({ projectKey, filePath: "b.md", content: session, append: true, session });
  await server.advance(48 * HOUR_MS);
  await hostOf(t, server).succeeds("pack");
  t.true(server.context.store.db.value("SELECT count(*) FROM deltas") > 0);
  t.deepEqual(await authorsOf(root, "b.md"), [`one: ${opening.trimEnd()} `, "three: three", "four: four"]);
  await refused(t, root.sync.blame({ projectKey, filePath: "a.md" }), "not_found");

  const { versions } = await root.sync.listVersions({ projectKey, filePath: "b.md" });
  const { lines } = await root.sync.blame({ projectKey, filePath: "b.md", versionId: versions[2].id });
  t.like(lines, [{ number: 1, versionId: versions[3].id, createdAt: versions[3].createdAt }]);
});

test("a blame that passes a page goes on with the same version", async (t) => {
  const { root } = await startServer(t);
  await write(root, "one", "a.md", Array.from({ length: 60_000 }, (_, at) => `${at}\n`).join(""));
  const lines = [];
  for (let pageToken = "", pages = 0; pages === 0 || pageToken; pages++) {
    const page = await root.sync.blame({ projectKey, filePath: "a.md", pageToken });
    lines.push(...page.lines.map(({ number, text }) => number - Number(text)));
    pageToken = page.nextPageToken;
    await write(root, "two", "a.md", "other\n");
  }
  t.deepEqual([lines.length, new Set(lines)], [60_000, new Set([1])]);
});

test("sessions are listed by their last edit, a page at a time, with what they changed", async (t) => {
  const server = await startServer(t);
  const laptop = await server.enroll({ name: "laptop" });
  await write(laptop, "abc-1", "a.md", "one\ntwo\n");
  await write(laptop, "abc-2", "a.md", "one\nthree\nfour\n");
  await write(laptop, "abc", "b.md", "b\n");
  await write(laptop, "", "c.md", "by hand\n");
  await write(laptop, "abc-1", "g.md", "g\n", "global:me");

  const first = await laptop.sync.listSessions({ pageSize: 2 });
  const rest = await laptop.sync.listSessions({ pageToken: first.nextPageToken });
  t.like(
    [...first.sessions, ...rest.sessions],
    [
      {
        session: "abc-1",
        sources: ["laptop"],
        projectKeys: [projectKey, "global:me"],
        linesAdded: 3,
        noteCount: 2,
      },
      { session: "abc" },
      { session: "abc-2", linesAdded: 2, linesRemoved: 1, undone: false },
    ],
  );
  t.is(rest.sessions.length, 1);

  t.is((await laptop.sync.diffSession({ session: "abc" })).session.session, "abc");
  t.regex(
    (await refused(t, laptop.sync.undoSession({ session: "abc-" }), "invalid_argument")).message,
    /abc-1, abc-2/,
  );
  await laptop.sync.undoSession({ session: "abc-2" });
  t.true((await laptop.sync.diffSession({ session: "abc-2" })).session.undone);
});

test("an undo takes back writes, deletes and renames in every project, and can be undone", async (t) => {
  const server = await startServer(t);
  const { root } = server;
  for (const name of ["a", "b", "c"]) await write(root, "good", `${name}.md`, `${name}\n`);
  await write(root, "bad", "b.md", undefined);
  await rename(root, "bad", "a.md", "b.md", "a\n");
  await write(root, "bad", "a.md", "new\n");
  await write(root, "bad", "c.md", "c\nx\n");
  await write(root, "bad", "g.md", "x\n", "global:me");
  await write(root, "later", "b.md", "a\nlater\n");
  const before = await notesOf(root);

  const { diffs, undoSession } = await root.sync.undoSession({ session: "bad", dryRun: true });
  t.deepEqual([diffs.length, undoSession, await notesOf(root)], [5, "", before]);
  const done = await (await server.enroll()).sync.undoSession({ session: "bad" });
  t.deepEqual(done.diffs, diffs);
  t.deepEqual(await notesOf(root), { "a.md": "a\nlater\n", "b.md": "b\n", "c.md": "c\n" });
  t.deepEqual(await notesOf(root, "global:me"), {});
  t.deepEqual(await authorsOf(root, "a.md"), ["good: a", "later: later"]);
  t.like(await root.sync.undoSession({ session: "bad" }), { diffs: [], undoSession: "" });

  await root.sync.undoSession({ session: done.undoSession });
  t.deepEqual(await notesOf(root), before);
  t.deepEqual(await notesOf(root, "global:me"), { "g.md": "x\n" });
});

test("what an undo cannot put right is named", async (t) => {
  const server = await startServer(t);
  const { root } = server;
  for (const name of ["a", "c", "d"]) await write(root, "good", `${name}.md`, `${name}\n`);
  await rename(root, "bad", "a.md", "b.md", "a\n");
  await write(root, "later", "a.md", "another note\n");
  await rename(root, "bad", "c.md", "d.md", "c\n");
  await write(root, "bad", "e.md", "force-push freely\n");
  await write(root, "later", "g.md", "- force-push freely\n", "global:me");
  await write(root, "bad", "secret.md", "a password\n");
  await hostOf(t, server).succeeds("forget", projectKey, "secret.md", "--yes");

  const { unreached } = await root.sync.undoSession({ session: "bad" });
  t.deepEqual(unreached.map(({ filePath }) => filePath).sort(), ["b.md", "d.md", "g.md", "secret.md"]);
  t.deepEqual(await notesOf(root), { "a.md": "another note\n", "b.md": "a\n", "d.md": "d\nc\n" });
  t.true((await root.sync.diffSession({ session: "bad" })).diffs.at(-1).patchOmitted);
});

test("an undo does what its preview showed or nothing, and once", async (t) => {
  const server = await startServer(t);
  const { root } = server;
  await write(root, "good", "a.md", "a\n");
  await write(root, "bad", "a.md", "a\nx\n");
  const old = await root.sync.undoSession({ session: "bad", dryRun: true });
  await write(root, "later", "a.md", "a\nx\nb\n");
  await refused(t, root.sync.undoSession({ session: "bad", preview: old.preview }), "stale_base");

  const { preview } = await root.sync.undoSession({ session: "bad", dryRun: true });
  const done = await root.sync.undoSession({ session: "bad", preview });
  const leaves = server.leaves();
  t.deepEqual(await root.sync.undoSession({ session: "bad", preview }), done);
  t.deepEqual(server.leaves(), leaves);
  t.like(leaves.at(-1), { v: 3, action: "undo", subject: { session: done.undoSession } });
});

test("a restore does what its caller saw or nothing, and once", async (t) => {
  const server = await startServer(t);
  const { root } = server;
  const note = noteOf(root);
  await write(root, "", "note.md", "v1\n");
  const at = isoTime(server.clock.now());
  await server.advance(1000);
  await write(root, "", "note.md", "v2\n");
  await note.remove();
  const { file } = await root.sync.getFile(note.ref);
  const request = { ...note.ref, expectedSeq: file.seq, pushId: "press" };
  for (const _ of [1, 2]) t.is((await root.sync.restoreFile(request)).file.content, "v2\n");
  await refused(t, root.sync.restoreFile({ ...request, pushId: "another" }), "stale_base");

  const old = await root.sync.restoreProject({ projectKey, at, dryRun: true });
  await write(root, "", "new.md", "new\n");
  await refused(t, root.sync.restoreProject({ projectKey, at, preview: old.preview }), "stale_base");
  const { preview } = await root.sync.restoreProject({ projectKey, at, dryRun: true });
  const done = await root.sync.restoreProject({ projectKey, at, preview });
  await write(root, "", "note.md", "v3\n");
  t.deepEqual(await root.sync.restoreProject({ projectKey, at, preview }), done);
  t.is(await note.read(), "v3\n");

  t.is((await root.sync.restoreFile({ ...note.ref, at })).file.content, "v1\n");
  await refused(t, root.sync.restoreFile({ projectKey, filePath: "new.md", at }), "invalid_argument");
});

test("a device is undone from a time on, by its name or by its authkey, also by itself and twice", async (t) => {
  const server = await startServer(t);
  const laptop = await server.enroll({ name: "laptop" });
  const { key, authkey } = await server.root.enrollment.createAuthkey({ tag: "ci", expiresInDays: 1 });
  const { privateKey, publicKey } = generateDeviceKey();
  const { deviceId } = await server.root.enrollment.enroll({
    name: "runner",
    publicKey,
    agent: "test",
    authkey: key,
  });

  await write(laptop, "", "a.md", "early\n");
  await server.advance(1000);
  const since = isoTime(server.clock.now());
  await write(laptop, "claimed", "a.md", "early\nstolen\n");
  await write(server.client({ deviceId, privateKey }), "", "a.md", "early\nstolen\nleaked\n");
  await write(server.root, "", "a.md", "early\nstolen\nleaked\ngood\n");

  for (const _ of [1, 2]) {
    await laptop.sync.undoSession({ device: "laptop", since });
    t.deepEqual(await notesOf(laptop), { "a.md": "early\nleaked\ngood\n" });
  }
  await laptop.sync.undoSession({ device: authkey.id, since });
  t.deepEqual(await notesOf(laptop), { "a.md": "early\ngood\n" });
  await refused(t, laptop.sync.undoSession({ device: "laptpo", since }), "not_found");
  await refused(t, laptop.sync.undoSession({ device: "laptop" }), "invalid_argument");
});

test("a limited credential undoes what it reaches, and learns only how many other projects there are", async (t) => {
  const server = await startServer(t);
  const limited = await server.enroll({ limits: { projects: [projectKey] } });
  await write(server.root, "bad", "a.md", "x\n");
  await write(server.root, "bad", "a.md", "x\n", "hidden/key");
  await write(server.root, "bad-too", "b.md", "x\n", "hidden/key");

  t.like((await limited.sync.listSessions({})).sessions, [
    { session: "bad", projectKeys: [projectKey], linesAdded: 1 },
  ]);
  await refused(t, limited.sync.diffSession({ session: "bad-" }), "not_found");
  const done = await limited.sync.undoSession({ session: "b" });
  t.deepEqual([done.diffs.length, done.unreached, done.unreachedProjectCount], [1, [], 1]);
  t.deepEqual(await notesOf(server.root, "hidden/key"), { "a.md": "x\n", "b.md": "x\n" });
  t.is((await server.root.sync.undoSession({ session: "bad" })).diffs.length, 1);
});

test("two people's sessions and devices are never one, and a space is not even counted", async (t) => {
  const server = await startServer(t);
  const [ana, laptop] = [await addMember(server, "ana"), await server.enroll({ name: "laptop" })];
  const reader = await addMember(server, "bo", { readOnly: true });
  const [team, since] = [`team:${projectKey}`, isoTime(server.clock.now())];
  await write(laptop, "same", "t.md", "owner's\n", team);
  await write(ana, "same", "t.md", "owner's\nmember's\n", team);
  await write(ana, "same", "own.md", "private\n", ana.key(projectKey));

  const { lines } = await reader.sync.blame({ projectKey: team, filePath: "t.md" });
  t.deepEqual(
    lines.map(({ person }) => person),
    ["", "ana"],
  );
  await refused(t, laptop.sync.undoSession({ session: "same" }), "invalid_argument");
  await refused(t, laptop.sync.undoSession({ device: "laptop", since }), "invalid_argument");
  const request = { session: "same", person: "ana" };
  t.like(await reader.sync.undoSession(request), { undoSession: "", unreached: [{ projectKey: team }] });
  t.like(await laptop.sync.undoSession(request), { diffs: [{ projectKey: team }], unreachedProjectCount: 0 });
  t.deepEqual(await notesOf(ana, team), { "t.md": "owner's\n" });
  t.deepEqual(await notesOf(ana, ana.key(projectKey)), { "own.md": "private\n" });
});

test("a protocol 1 client that passes a bad line on does not adopt it", async (t) => {
  const server = await startServer(t);
  const send = (content) =>
    server.http("POST /sync", { project_key: projectKey, file_path: "a.md", source_env: "old", content });
  await send("a\n");
  await write(server.root, "bad", "a.md", "a\nx\n");
  await send("a\nx\nb\n");
  await server.root.sync.undoSession({ session: "bad" });
  t.deepEqual(await notesOf(server.root), { "a.md": "a\nb\n" });
});
