import { copyFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { sha256 } from "../../src/protocol/sha256.js";
import { hostOf, isOnDisk } from "../support/host.js";
import { noteOf, openStream, projectKey } from "../support/notes.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";
import { tempDir } from "../support/temp.js";

const CLEAN = "# Memory\n";
const LEAK = `${CLEAN}key: xq7zleakedkey42\n`;
const EDIT = `${LEAK}an edit that was never sent\n`;

/** A note that was clean, got a secret and was forgotten, with a snapshot from each time. */
async function setup(t) {
  const server = await startServer(t);
  const [host, note, { sync }] = [hostOf(t, server), noteOf(server.root), server.root];
  await noteOf(server.root, "other.md").push("other\n");
  const withoutNote = (await host.json("backup")).path;
  await note.push(CLEAN);
  const { checkpoint: before } = await note.push(LEAK, sha256(CLEAN));
  const withSecret = (await host.json("backup")).path;
  await host.json("forget", projectKey, "note.md", "--yes");
  await server.advance(1000);

  const forgottenAtOf = async (ref = {}) => (await sync.getFile({ ...note.ref, ...ref })).file.forgottenAt;
  return {
    ...{ server, host, note, sync, before, withoutNote, withSecret, forgottenAtOf },
    forgottenAt: await forgottenAtOf(),
    checkpoint: async () => (await sync.pull({ projectKey })).checkpoint,
    admin: (...args) => host.json("admin", ...args, "--yes"),
    async restore(path) {
      let report;
      await server.restart(async () => {
        report = await host.json("restore", path);
      });
      return report;
    },
  };
}

test("a writer that says what it has learned is judged by that alone", async (t) => {
  const { note, sync, forgottenAt, forgottenAtOf } = await setup(t);
  const stale = [{}, { replace: true }, { append: true }, { historyOnly: true }, { deleted: true }];
  const files = stale.map((how) => ({ filePath: "note.md", content: "x\n", forgottenAt: "", ...how }));
  files.push({
    filePath: "new.md",
    content: EDIT,
    baseSha256: sha256(LEAK),
    renamedFrom: "note.md",
    forgottenAt: "",
  });
  for (const { error } of (await sync.batchPush({ projectKey, files })).results)
    t.like(error, { reason: "forgotten", forgottenAt });
  await refused(t, note.push("x\n", undefined, { forgottenAt: "2020-01-01T00:00:00.000Z" }), "forgotten");

  await note.push(CLEAN, sha256(LEAK), { forgottenAt });
  await note.push("more\n", sha256(LEAK), { forgottenAt });
  t.is(await note.read(), `${CLEAN}more\n`);
  t.is(await forgottenAtOf(), forgottenAt);
});

test("a writer that does not say is refused what evidently comes from before", async (t) => {
  const { server, note, before, checkpoint } = await setup(t);
  const after = await checkpoint();
  await refused(t, note.push(EDIT, sha256(LEAK), { checkpoint: after }), "forgotten");
  await refused(t, note.push(EDIT, sha256(LEAK), { historyOnly: true }), "forgotten");
  await refused(
    t,
    noteOf(server.root, "new.md").push(EDIT, sha256(LEAK), { renamedFrom: "note.md" }),
    "forgotten",
  );
  await refused(t, note.push(EDIT, undefined, { checkpoint: before }), "forgotten");
  await refused(t, note.push(LEAK), "forgotten");
  await refused(t, note.push(LEAK, sha256("")), "forgotten");
  t.false(isOnDisk(server, "xq7zleakedkey42"));

  await note.push(CLEAN, undefined, { checkpoint: after });
  await note.push(`${CLEAN}more\n`, sha256(CLEAN));
  await refused(t, note.push(EDIT, sha256(LEAK)), "forgotten");
  await note.push(LEAK, undefined, { replace: true });
  t.is(await note.read(), LEAK);
});

test("the ban touches no other note or project, and what they write opens nothing", async (t) => {
  const { server, note, sync, before, admin } = await setup(t);
  await noteOf(server.root, "new.md").push(CLEAN, undefined, { checkpoint: before });
  const theirs = { projectKey: "acme/shop", filePath: "note.md" };
  await sync.push({ ...theirs, content: CLEAN });
  await sync.push({ ...theirs, content: LEAK, baseSha256: sha256(CLEAN), forgottenAt: "" });
  await refused(t, note.push(EDIT, sha256(LEAK)), "forgotten");

  const { backup } = await admin("remove", "acme/shop");
  t.like(await admin("restore", "acme/shop", backup), { added: ["note.md"], skipped: [] });
  await admin("remove", projectKey);
  await admin("rename", "acme/shop", projectKey);
  await note.push(EDIT, sha256(LEAK), { forgottenAt: "" });
  t.is(await note.read(), EDIT);
});

test("every way to fetch shows the ban, also of a note that was deleted before", async (t) => {
  const { server, host, sync } = await setup(t);
  await noteOf(server.root, "other.md").remove();
  const { cursor } = await sync.pull({ projectKey });
  const next = openStream(t, (options) => sync.watch({ projectKey, cursor }, options));
  await next();
  await host.json("forget", projectKey, "other.md", "--yes");
  await server.advance(1000);

  const { forgottenAt } = (await sync.getFile({ projectKey, filePath: "other.md" })).file;
  t.truthy(forgottenAt);
  const { projects } = await sync.listChanges({ projects: [{ projectKey, cursor }] });
  for (const { files } of [await next(), await sync.pull({ projectKey, cursor }), projects[0]])
    t.like(files, [{ filePath: "other.md", forgottenAt }]);
});

test("the ban stays when the note is renamed, and when its project is renamed, or removed and reopened", async (t) => {
  const { server, host, note, sync, forgottenAt, forgottenAtOf, admin } = await setup(t);
  await note.push(CLEAN, undefined, { forgottenAt });
  await noteOf(server.root, "new.md").push(CLEAN, sha256(CLEAN), { renamedFrom: "note.md", forgottenAt });
  await admin("rename", projectKey, "acme/shop");
  const shop = { projectKey: "acme/shop", filePath: "note.md" };
  for (const filePath of ["note.md", "new.md"]) t.is(await forgottenAtOf({ ...shop, filePath }), forgottenAt);
  await refused(t, sync.push({ ...shop, content: EDIT, baseSha256: sha256(LEAK) }), "forgotten");

  await admin("remove", "acme/shop");
  await host.json("admin", "reopen", "acme/shop");
  t.is(await forgottenAtOf(shop), forgottenAt);
  await refused(t, sync.push({ ...shop, content: EDIT, forgottenAt: "" }), "forgotten");
});

for (const snapshot of ["withSecret", "withoutNote"]) {
  test(`the ban is the same after each restore (${snapshot})`, async (t) => {
    const { server, note, forgottenAt, forgottenAtOf, restore, checkpoint, ...paths } = await setup(t);
    for (const path of [paths[snapshot], paths.withSecret]) {
      t.deepEqual((await restore(path)).applied_again, ["forget"]);
      t.is(await forgottenAtOf(), forgottenAt);
      await refused(t, note.push(EDIT, undefined, { forgottenAt: "" }), "forgotten");
      await refused(t, note.push(EDIT, sha256(LEAK)), "forgotten");
      // A restore makes a client start over, so it has the new log without having dropped its copy.
      await refused(t, note.push(LEAK, undefined, { checkpoint: await checkpoint() }), "forgotten");
      t.false(isOnDisk(server, "xq7zleakedkey42"));
    }
    await note.push(CLEAN, undefined, { forgottenAt });
  });
}

test("going back to the database that a restore replaced keeps what was written after the forget", async (t) => {
  const { note, withSecret, forgottenAt, restore } = await setup(t);
  await note.push(CLEAN, undefined, { forgottenAt });
  const { set_aside: aside } = await restore(withSecret);
  t.deepEqual((await restore(join(aside, "recall.db"))).applied_again, []);
  t.is(await note.read(), CLEAN);
});

test("a restore follows a project's rename to the note that was forgotten", async (t) => {
  const { server, withSecret, forgottenAt, forgottenAtOf, admin, restore } = await setup(t);
  await admin("rename", projectKey, "acme/shop");
  await restore(withSecret);
  t.is(await forgottenAtOf({ projectKey: "acme/shop" }), forgottenAt);
  t.false(isOnDisk(server, "xq7zleakedkey42"));
});

test("restoring a project from before the forget brings no text back, though the server has it again", async (t) => {
  const { server, note, sync, withSecret, forgottenAt, forgottenAtOf, admin } = await setup(t);
  await sync.push({ projectKey: "acme/shop", filePath: "a.md", content: CLEAN });
  await admin("remove", projectKey);
  t.deepEqual((await admin("restore", projectKey, withSecret)).skipped, ["note.md"]);
  t.is(await forgottenAtOf(), forgottenAt);
  const { versions } = await sync.listVersions(note.ref);
  await refused(t, sync.getVersion({ projectKey, versionId: versions.at(-1).id }), "forgotten");
  t.false(isOnDisk(server, "xq7zleakedkey42"));
});

test("a forget by the first release becomes a ban on its note, and on no other", async (t) => {
  const dir = tempDir(t);
  copyFileSync("test/fixtures/first-release-forgets.db", join(dir, "recall.db"));
  const server = await startServer(t, { dir });
  const [leak, deleted, kept] = server.leaves().filter(({ action }) => action === "forget");
  const { files } = await server.root.sync.listFiles({ projectKey });
  t.deepEqual(Object.fromEntries(files.map((file) => [file.filePath, file.forgottenAt])), {
    "note.md": leak.at,
    "copy.md": leak.at,
    "once-a-copy.md": undefined,
    "deleted.md": deleted.at,
    "kept.md": kept.at,
    "twin.md": undefined,
  });
  await refused(t, noteOf(server.root).push(EDIT, sha256(LEAK)), "forgotten");
  await noteOf(server.root, "new.md").push(CLEAN);
  const { versions } = await server.root.sync.listVersions(noteOf(server.root).ref);
  await refused(t, server.root.sync.getVersion({ projectKey, versionId: versions.at(-1).id }), "forgotten");
});

test("search finds the notes that the first release skipped after a removal", async (t) => {
  const dir = tempDir(t);
  copyFileSync("test/fixtures/first-release-forgets.db", join(dir, "recall.db"));
  const server = await startServer(t, { dir });
  t.like((await server.root.sync.search({ text: "overlooked" })).matches, [{ projectKey: "acme/late" }]);
});
