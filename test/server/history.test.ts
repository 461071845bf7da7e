import test from "ava";
import { isoTime } from "../../src/platform/clock.js";
import { sha256 } from "../../src/protocol/sha256.js";
import { hostOf } from "../support/host.js";
import { noteOf, projectKey } from "../support/notes.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";

test("every version can be listed, read and restored, always as a new version", async (t) => {
  const { root } = await startServer(t);
  const note = noteOf(root);
  const { sha256: base } = await note.push("a\n");
  await note.push("a\nb\n", base);
  await note.push("c\na\n", base);

  const { versions } = await root.sync.listVersions(note.ref);
  t.deepEqual(
    versions.map(({ kind }) => kind),
    ["merge", "sent", "write", "write"],
  );
  t.is((await root.sync.getVersion({ projectKey, versionId: versions[1].id })).content, "c\na\n");
  await refused(t, root.sync.getVersion({ projectKey: "other", versionId: versions[1].id }), "not_found");

  t.is((await root.sync.restoreFile(note.ref)).file.content, "a\nb\n");
  t.is((await root.sync.restoreFile({ ...note.ref, versionId: versions[3].id })).file.content, "a\n");
  await note.remove();
  t.is((await root.sync.restoreFile(note.ref)).file.content, "a\n");

  const page = await root.sync.listVersions({ projectKey, pageSize: 5 });
  const rest = await root.sync.listVersions({ projectKey, pageToken: page.nextPageToken });
  t.deepEqual([page.versions.length, rest.versions.length, rest.nextPageToken], [5, 3, ""]);
  await refused(
    t,
    root.sync.restoreFile({ projectKey, filePath: "other.md", versionId: versions[0].id }),
    "not_found",
  );
});

test("a project goes back to a time, and that can be undone too", async (t) => {
  const server = await startServer(t);
  const { sync } = server.root;
  const [same, edited, deleted, added] = ["same", "edited", "deleted", "added"].map((name) =>
    noteOf(server.root, name),
  );
  const state = () => Promise.all([same, edited, deleted, added].map((note) => note.read()));
  const mark = async () => {
    const at = isoTime(server.clock.now());
    await server.advance(1000);
    return at;
  };

  for (const note of [same, edited, deleted]) await note.push("1");
  const before = await mark();
  await Promise.all([edited.push("2", sha256("1")), deleted.remove(), added.push("3")]);
  const after = await mark();

  const expected = { restored: ["deleted", "edited"], deleted: ["added"] };
  t.like(await sync.restoreProject({ projectKey, at: before, dryRun: true }), expected);
  t.deepEqual(await state(), ["1", "2", undefined, "3"]);
  t.like(await sync.restoreProject({ projectKey, at: before }), expected);
  t.deepEqual(await state(), ["1", "1", "1", undefined]);
  await sync.restoreProject({ projectKey, at: after });
  t.deepEqual(await state(), ["1", "2", undefined, "3"]);
  await refused(t, sync.restoreProject({ projectKey, at: "2027-01-15 08:00" }), "invalid_argument");
});

test("a client that lost its state learns which of its hashes are bases", async (t) => {
  const { root } = await startServer(t);
  const { sha256: old } = await noteOf(root).push("old\n");
  await noteOf(root).push("new\n", old);
  const files = [
    { filePath: "note.md", sha256: [sha256("unsent"), old] },
    { filePath: "other.md", sha256: [old] },
  ];
  t.deepEqual((await root.sync.findBases({ projectKey, files })).bases, [old, ""]);
});

test("a time before a project's history is refused, and the time that the refusal names works", async (t) => {
  const server = await startServer(t);
  const restore = (at, more) => server.root.sync.restoreProject({ projectKey, at, ...more });
  const start = server.clock.now();
  await refused(t, restore(isoTime(start)), "not_found");
  await noteOf(server.root).push("first\n");
  await server.advance(1000);
  await noteOf(server.root, "later.md").push("later\n");

  for (const dryRun of [true, false]) {
    const { message } = await refused(t, restore(isoTime(start - 1), { dryRun }), "invalid_argument");
    t.true(message.includes(`begins at ${isoTime(start)};`));
  }
  await hostOf(t, server).succeeds("admin", "rename", projectKey, "acme/shop", "--yes");
  const renamed = { projectKey: "acme/shop" };
  await refused(t, restore(isoTime(start - 1), renamed), "invalid_argument");
  t.like(await restore(isoTime(start), renamed), { restored: [], deleted: ["later.md"] });
});
