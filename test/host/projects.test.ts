import { existsSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { sha256 } from "../../src/protocol/sha256.js";
import { claim, queueJob, settle, TEXTS } from "../jobs/queue.js";
import { problemsOf } from "../support/check.js";
import { hostOf } from "../support/host.js";
import { noteOf, openStream, projectKey } from "../support/notes.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";

async function setup(t) {
  const server = await startServer(t);
  const host = hostOf(t, server);
  const note = noteOf(server.root);
  await note.push("one\n", undefined, { remote: "corp/acme/app" });
  await note.push("one\ntwo\n", sha256("one\n"));
  await noteOf(server.root, "gone.md").push("gone\n");
  await noteOf(server.root, "gone.md").remove();

  /** A project's files by path, with null for a tombstone. */
  async function contents(key, cursor = 0n) {
    const { files } = await server.root.sync.pull({ projectKey: key, cursor });
    return Object.fromEntries(files.map((file) => [file.filePath, file.content ?? null]));
  }
  return { server, host, note, contents, admin: (...args) => host.json("admin", ...args, "--yes") };
}

test("a rename moves notes, history, remotes and search, and tells clients the new key", async (t) => {
  const { server, host, note, contents, admin } = await setup(t);
  const { sync } = server.root;
  const next = openStream(t, (options) => sync.watch({ projectKey }, options));
  await next();
  const { backup } = await admin("rename", projectKey, "acme/shop");
  t.true(existsSync(backup));

  t.regex((await refused(t, note.push("x"), "project_renamed")).message, /"acme\/shop"/);
  await refused(t, next(), "project_renamed");
  t.is((await server.http(`GET /sync?project_key=${projectKey}`)).status, 410);
  t.deepEqual(await contents("acme/shop"), { "note.md": "one\ntwo\n", "gone.md": null });
  t.is((await sync.search({ text: "two" })).matches[0].projectKey, "acme/shop");
  await note.push("zero\none\n", sha256("one\n"), { projectKey: "acme/shop" });
  t.is((await contents("acme/shop"))["note.md"], "zero\none\ntwo\n");
  t.like(await host.json("admin", "list"), {
    projects: [{ project_key: "acme/shop", file_count: 1, remotes: ["corp/acme/app"] }],
    retired: [{ project_key: projectKey, renamed_to: "acme/shop" }],
  });
});

test("a client with a cursor from a key's earlier life gets every note that moves in", async (t) => {
  const { server, contents, admin } = await setup(t);
  await noteOf(server.root).push("other\n", undefined, { projectKey: "acme/other" });
  const { cursor } = await server.root.sync.pull({ projectKey: "acme/other" });
  await admin("remove", "acme/other");
  await admin("rename", projectKey, "acme/other");
  t.deepEqual(await contents("acme/other", cursor), { "note.md": "one\ntwo\n", "gone.md": null });
});

test("an open job moves with a rename, and its result reaches the note under the new key", async (t) => {
  const { server, contents, admin } = await setup(t);
  const worker = await server.enroll({ scope: "worker" });
  await queueJob(server, "tests.md");
  const job = await claim(worker);
  await admin("rename", projectKey, "acme/shop");
  await settle(worker, job, TEXTS.merged);
  t.is((await contents("acme/shop"))["tests.md"], TEXTS.merged);
});

test("a removed project is refused, and its snapshot brings it back with its history", async (t) => {
  const { server, note, contents, admin } = await setup(t);
  await noteOf(server.root).push("one\n", undefined, { projectKey: "acme/other" });
  await note.push("zero\none\n", sha256("one\n"));
  const { backup } = await admin("remove", projectKey);

  await refused(t, note.push("x"), "project_removed");
  await refused(t, contents(projectKey), "project_removed");
  t.deepEqual((await server.root.sync.search({ text: "two" })).matches, []);
  t.deepEqual(await contents("acme/other"), { "note.md": "one\n" });
  t.deepEqual(await problemsOf(server.dbPath), []);

  t.deepEqual((await admin("restore", projectKey, backup)).added, ["note.md"]);
  t.deepEqual(await contents(projectKey), { "note.md": "zero\none\ntwo\n", "gone.md": null });
  const files = [{ filePath: "note.md", sha256: [sha256("one\ntwo\n")] }];
  t.deepEqual((await server.root.sync.findBases({ projectKey, files })).bases, files[0].sha256);
  t.is((await server.root.sync.search({ text: "two" })).matches.length, 1);
});

test("restoring a project overwrites by a new version, deletes nothing, and revives nothing forgotten", async (t) => {
  const { server, host, note, contents, admin } = await setup(t);
  await noteOf(server.root, "leak.md").push("secret\n");
  const { path } = await host.json("backup");
  await note.push("spoiled\n", sha256("one\ntwo\n"));
  await noteOf(server.root, "new.md").push("new\n");
  await host.succeeds("forget", projectKey, "leak.md", "--yes");

  t.like(await admin("restore", projectKey, path), { overwritten: ["note.md"], skipped: ["leak.md"] });
  t.deepEqual(await contents(projectKey), {
    "note.md": "one\ntwo\n",
    "new.md": "new\n",
    "gone.md": null,
    "leak.md": null,
  });
  t.is((await server.root.sync.restoreFile(note.ref)).file.content, "spoiled\n");
});

test("a reopened key starts empty", async (t) => {
  const { note, contents, admin } = await setup(t);
  await admin("remove", projectKey);
  await admin("reopen", projectKey);
  await note.push("afresh\n");
  t.deepEqual(await contents(projectKey), { "note.md": "afresh\n" });
});

test("a dry run, a missing yes or a mistake changes nothing and takes no snapshot", async (t) => {
  const { server, host, admin } = await setup(t);
  await noteOf(server.root).push("other\n", undefined, { projectKey: "acme/other" });
  const before = [await host.json("admin", "list"), server.leaves()];

  t.like(await admin("remove", projectKey, "--dry-run"), { dry_run: true, files: 2, versions: 4 });
  t.like(await admin("rename", projectKey, "acme/shop", "--dry-run"), { dry_run: true, files: 2 });
  await Promise.all([
    host.fails(/--yes/, "admin", "remove", projectKey),
    host.fails(/no project acme\/typo/, "admin", "remove", "acme/typo", "--yes"),
    host.fails(/already has notes/, "admin", "rename", projectKey, "acme/other", "--yes"),
    host.fails(/project_key is required/, "admin", "rename", projectKey, "", "--yes"),
    host.fails(/does not exist/, "admin", "restore", projectKey, "typo.db", "--yes"),
    host.fails(/not retired/, "admin", "reopen", projectKey),
  ]);
  await server.advance(1000);
  t.deepEqual([await host.json("admin", "list"), server.leaves()], before);
  t.false(existsSync(join(server.dir, "backups")));
});
