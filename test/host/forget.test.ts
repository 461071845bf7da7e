import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import Database from "better-sqlite3";
import { sha256 } from "../../src/protocol/sha256.js";
import { claim, fail } from "../jobs/queue.js";
import { hostOf, isOnDisk } from "../support/host.js";
import { noteOf, openStream, projectKey } from "../support/notes.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";

const SECRET = "xq7zleakedkey42";
const LEAK = `key: ${SECRET}\n`;

async function setup(t) {
  const server = await startServer(t);
  const host = hostOf(t, server);
  const forget = (...args) => host.json("forget", projectKey, "note.md", "--yes", ...args);
  return { server, host, forget, note: noteOf(server.root) };
}

test("no byte of a forgotten note is left in any version, job, index, free page or log", async (t) => {
  const { server, note, forget } = await setup(t);
  const search = async (text) => (await server.root.sync.search({ text })).matches.length;
  let base;
  for (let round = 0; round < 12; round++) {
    const files = Array.from({ length: 20 }, (_, n) => ({
      filePath: `${n}.md`,
      content: `filler ${round} ${n}\n`.repeat(9),
    }));
    await server.root.sync.batchPush({ projectKey, files });
    base = (await note.push(LEAK + `line ${round}\n`.repeat(round * 90), base)).sha256;
    t.is(await search(SECRET), 1);
  }
  const worker = await server.enroll({ scope: "worker" });
  await note.push(`${LEAK}one\n`, base);
  const { mergeJob } = await note.push(`${LEAK}other\n`, base);
  await fail(worker, await claim(worker), `cannot merge ${SECRET}`);
  t.true(isOnDisk(server, SECRET));

  const report = await forget();
  t.deepEqual([report.erased.length, report.jobs_closed], [15, [mergeJob]]);
  // The index stores a word without the start that it shares with the one before.
  t.false(isOnDisk(server, SECRET.slice(3)));
  t.deepEqual([await search(SECRET), await search("filler")], [0, 20]);
  t.true((await server.root.sync.getFile(note.ref)).file.deleted);

  const { versions } = await server.root.sync.listVersions(note.ref);
  t.true(versions.some((version) => version.sha256 === base));
  await refused(t, server.root.sync.getVersion({ projectKey, versionId: versions[1].id }), "forgotten");
  await refused(t, server.root.sync.restoreFile(note.ref), "forgotten");
});

test("no delta holds a forgotten text, and a text that was made from one stays", async (t) => {
  const { server, host, note, forget } = await setup(t);
  const filler = Array.from({ length: 50 }, (_, n) => `${sha256(`${n}`)}\n`).join("");
  const texts = [
    filler,
    ...["one", "two", "three"].map((line) => `${filler}${LEAK}${line}\n`),
    `${filler}end\n`,
  ];
  for (const text of texts) await note.push(text, undefined, { replace: true });
  await host.json("pack");
  const { path } = await host.json("backup");
  const other = noteOf(server.root, "other.md");
  await other.push(filler);
  await other.push("moved on\n", sha256(filler));

  t.deepEqual((await forget("--copies", "keep")).backups, [path]);
  const { db } = server.context.store;
  t.deepEqual(db.values("SELECT sha256 FROM deltas"), []);
  t.false(isOnDisk(server, SECRET));
  t.is((await server.root.sync.restoreFile(other.ref)).file.content, filler);
});

test("it follows a note through its renames, and leaves a note that has taken an old name", async (t) => {
  const { server, note, forget } = await setup(t);
  const [first, second] = ["first.md", "second.md"].map((path) => noteOf(server.root, path));
  await first.push(LEAK);
  await second.push(`${LEAK}two\n`, sha256(LEAK), { renamedFrom: "first.md" });
  await note.push("three\n", sha256(`${LEAK}two\n`), { renamedFrom: "second.md" });
  await first.push("another note\n");

  t.is((await forget()).erased.length, 3);
  t.false(isOnDisk(server, SECRET));
  const { files } = await server.root.sync.listFiles({ projectKey });
  t.deepEqual(
    files.map(({ filePath, deleted, forgottenAt }) => [filePath, deleted, forgottenAt !== undefined]),
    [
      ["first.md", false, false],
      ["note.md", true, true],
      ["second.md", true, true],
    ],
  );
  await refused(t, first.push(`${LEAK}edit\n`, sha256(LEAK), { forgottenAt: "" }), "forgotten");
  await first.push("another note\nedited\n", sha256("another note\n"), { forgottenAt: "" });
});

test("a forgotten version stays unreadable when its text is written again, until that is forgotten too", async (t) => {
  const { server, note, forget } = await setup(t);
  const { sync } = server.root;
  await note.push("clean\n");
  await note.push(LEAK, sha256("clean\n"));
  await forget();
  await note.push("clean\n", undefined, { replace: true });
  const { versions } = await sync.listVersions(note.ref);
  const [again, erased] = [versions[0], versions.at(-1)].map(({ id }) => ({ ...note.ref, versionId: id }));
  t.is((await sync.getVersion(again)).content, "clean\n");
  await refused(t, sync.getVersion(erased), "forgotten");
  await refused(t, sync.restoreFile(erased), "forgotten");

  const before = (await sync.getFile(note.ref)).file.forgottenAt;
  await forget();
  await refused(t, sync.getVersion(again), "forgotten");
  t.true((await sync.getFile(note.ref)).file.forgottenAt > before);
});

test("a second run changes nothing, though another note has one of the texts by then", async (t) => {
  const { server, note, forget } = await setup(t);
  await note.push("# Notes\n");
  await forget();
  const other = noteOf(server.root, "other.md");
  await other.push("# Notes\n");
  const leaves = server.leaves();
  await forget();
  await server.advance(1000);
  t.deepEqual(server.leaves(), leaves);
  t.is(await other.read(), "# Notes\n");
});

test("it names the backups that still hold the text, and takes none", async (t) => {
  const { host, note, forget } = await setup(t);
  await host.json("backup");
  await note.push(LEAK);
  const { path } = await host.json("backup");
  t.deepEqual((await forget()).backups, [path]);
});

test("nothing is erased in a dry run, without a yes, or for a note that does not exist", async (t) => {
  const { server, host, note, forget } = await setup(t);
  await note.push(LEAK);
  const leaves = server.leaves();
  t.deepEqual((await forget("--dry-run")).erased, [sha256(LEAK)]);
  await host.fails(/--yes/, "forget", projectKey, "note.md");
  await host.fails(/there is no note/, "forget", projectKey, "nope.md", "--yes");
  t.is(await note.read(), LEAK);
  t.deepEqual(server.leaves(), leaves);
});

test("a text that another note has too is erased or kept only as the owner says", async (t) => {
  const { server, host, note, forget } = await setup(t);
  const other = noteOf(server.root, "other.md");
  await other.push("# Notes\n");
  await note.push("# Notes\n");
  await note.push(LEAK, sha256("# Notes\n"));
  await host.fails(/also in other\.md.*--copies/, "forget", projectKey, "note.md", "--yes");

  t.deepEqual((await forget("--copies", "keep")).erased, [sha256(LEAK)]);
  t.is(await other.read(), "# Notes\n");
  await forget("--copies", "erase");
  t.true((await server.root.sync.getFile(other.ref)).file.deleted);
  await refused(t, other.push("# Notes\nedit\n", undefined, { forgottenAt: "" }), "forgotten");
});

test("a note that only once had an erased text loses that version, and is not banned", async (t) => {
  const { server, note, forget } = await setup(t);
  const other = noteOf(server.root, "other.md");
  await other.push(LEAK);
  await other.push("clean\n", sha256(LEAK));
  await note.push(LEAK);
  await forget("--copies", "erase");

  t.like((await server.root.sync.getFile(other.ref)).file, { content: "clean\n", forgottenAt: undefined });
  await refused(t, other.push(`${LEAK}edit\n`, sha256(LEAK), { forgottenAt: "" }), "forgotten");
  await other.push("clean\nedit\n", sha256("clean\n"), { forgottenAt: "" });
});

test("it fails while a reader keeps the bytes alive, and a second run finishes", async (t) => {
  const { server, host, note, forget } = await setup(t);
  await note.push(LEAK);
  const reader = new Database(server.dbPath, { readonly: true });
  reader.exec("BEGIN; SELECT count(*) FROM files");
  await host.fails(/may linger.*run this again/, "forget", projectKey, "note.md", "--yes");
  reader.close();
  await forget();
  t.false(isOnDisk(server, SECRET));
});

test("the generated token can be shown, and rotated under a running server", async (t) => {
  const server = await startServer(t, { env: { RECALL_TOKEN: "" } });
  const host = hostOf(t, server);
  const token = (await host.succeeds("token")).trim();
  t.is(`${token}\n`, readFileSync(join(server.dir, "recall.token"), "utf8"));
  const old = server.client({ token });
  const next = openStream(t, (options) => old.sync.watch({ projectKey }, options));
  await next();

  const rotated = await host.json("token", "--rotate");
  await refused(t, old.sync.listProjects({}), "unauthenticated");
  await refused(t, next(), "unauthenticated");
  await server.client(rotated).sync.listProjects({});
  t.like(server.leaves().at(-1), { action: "root_token_rotate", actor: { kind: "host" } });
  await hostOf(t, server, { RECALL_TOKEN: "mine" }).fails(/RECALL_TOKEN is set/, "token", "--rotate");
});

test("with no record of the server's backup folder, forget does not say that no backup holds the text", async (t) => {
  const server = await startServer(t);
  await noteOf(server.root).push("secret\n");
  await server.stop();
  rmSync(`${server.dbPath}-settings.json`);
  const said = await hostOf(t, server).succeeds("forget", projectKey, "note.md", "--yes");
  t.regex(said, /Only \S+backups was searched/);
  t.notRegex(said, /No backup/);
});
