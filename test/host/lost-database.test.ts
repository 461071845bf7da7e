import { copyFileSync, existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import test from "ava";
import { DAY_MS, isoTime } from "../../src/platform/clock.js";
import { snapshotPath } from "../../src/server/snapshots.js";
import { hostOf } from "../support/host.js";
import { noteOf, projectKey } from "../support/notes.js";
import { startServer } from "../support/server.js";
import { tempDir } from "../support/temp.js";

const RELEASE_1 = "test/fixtures/release-1-jobs/recall.db";

/** A server with a note and its backups on a second disk. `host` has none of its settings, as in the manual. */
async function setup(t, env = {}) {
  const backups = join(tempDir(t), "second disk");
  const server = await startServer(t, {
    env: { RECALL_BACKUP_DIR: backups, RECALL_BACKUP_INTERVAL_HOURS: "24", RECALL_BACKUP_KEEP: "2", ...env },
  });
  await noteOf(server.root).push("text\n");
  const host = hostOf(t, server);
  const { path: newest } = await host.json("backup");
  return { server, host, backups, newest };
}

for (const [loss, lose] of [
  ["its directory", ({ dir }) => rmSync(dir, { recursive: true })],
  ["its file", ({ dbPath }) => rmSync(dbPath)],
  ["its file's contents", ({ dbPath }) => writeFileSync(dbPath, "")],
] as const) {
  test(`a server that lost ${loss} does not start empty, and names the restore that works`, async (t) => {
    const { server, host, newest } = await setup(t);
    const { message } = await t.throwsAsync(server.restart(() => lose(server)));
    t.true(message.includes(`recall-server --db ${server.dbPath} restore '${newest}'`), message);
    await t.throwsAsync(server.restart(), { message });
    await host.fails(/restore the newest/, "backup");

    await server.restart(() => host.succeeds("restore", newest));
    t.is(await noteOf(server.client({ token: server.token })).read(), "text\n");
  });
}

test("a server that starts afresh takes its own snapshots, and prunes no other", async (t) => {
  const { server, host, backups } = await setup(t);
  await server.restart(() => host.fails(/there is a database/, "start-afresh"));
  const unreadable = snapshotPath(backups, 0);
  writeFileSync(unreadable, "not a database".repeat(99));
  const before = readdirSync(backups);

  await t.throwsAsync(
    server.restart(() => rmSync(server.dir, { recursive: true })),
    { message: /start-afresh/ },
  );
  server.clock.advance(DAY_MS / 2);
  await server.restart(() => host.succeeds("start-afresh"));
  t.is((await server.http("GET /health")).json.last_backup_at, isoTime(server.clock.now()));
  for (let day = 0; day < 3; day++) await server.advance(DAY_MS);

  const own = [DAY_MS, 0].map((ago) => basename(snapshotPath(backups, server.clock.now() - ago)));
  t.deepEqual(readdirSync(backups), [...before, ...own]);
});

test("the first release's snapshots are found, restored, and pruned by their own database", async (t) => {
  const dir = tempDir(t);
  const [dbPath, backups] = [join(dir, "recall.db"), join(dir, "backups")];
  mkdirSync(backups);
  const old = [3, 2, 1].map((days) => snapshotPath(backups, Date.now() - (days + 1) * DAY_MS));
  for (const path of old) copyFileSync(RELEASE_1, path);
  const host = hostOf(t, { dbPath });
  await host.fails(new RegExp(`restore ${old[2]}`));

  await host.succeeds("restore", old[2]);
  await startServer(t, { dir, env: { RECALL_BACKUP_INTERVAL_HOURS: "24", RECALL_BACKUP_KEEP: "2" } });
  t.deepEqual(old.map(existsSync), [false, false, true]);
});

test("host commands use the server's backup folder and count, unless given their own", async (t) => {
  const { server, host, backups, newest } = await setup(t, { RECALL_BACKUP_KEEP: "9" });
  for (let days = 1; days <= 8; days++)
    copyFileSync(newest, snapshotPath(backups, Date.now() - days * DAY_MS));
  t.is((await host.json("backup")).pruned.length, 2);
  t.is(readdirSync(backups).length, 9);
  t.true((await host.json("forget", projectKey, "note.md", "--dry-run")).backups.includes(newest));
  t.true((await host.json("admin", "rename", projectKey, "other", "--yes")).backup.startsWith(backups));

  const usb = tempDir(t);
  await hostOf(t, server, { RECALL_BACKUP_DIR: usb }).succeeds("backup");
  t.is(readdirSync(usb).length, 1);
});

test("a restore does not bring back the settings of its snapshot's day", async (t) => {
  const { server, host, newest } = await setup(t);
  await server.restart(undefined, { RECALL_BACKUP_KEEP: "30" });
  await server.stop();
  await host.succeeds("restore", newest);
  t.deepEqual((await host.json("backup")).pruned, []);
});

test("beside a server that has recorded no settings, a backup prunes nothing", async (t) => {
  const dir = tempDir(t);
  const [dbPath, backups] = [join(dir, "recall.db"), join(dir, "backups")];
  mkdirSync(backups);
  copyFileSync(RELEASE_1, dbPath);
  for (let day = 0; day < 9; day++) copyFileSync(RELEASE_1, snapshotPath(backups, day * DAY_MS));
  t.deepEqual((await hostOf(t, { dbPath }).json("backup")).pruned, []);
});

test("a generated token that RECALL_TOKEN has replaced is neither shown nor rotated", async (t) => {
  const server = await startServer(t, { env: { RECALL_TOKEN: "" } });
  await server.restart(undefined, { RECALL_TOKEN: "chosen" });
  await hostOf(t, server).fails(/RECALL_TOKEN is set/, "token", "--rotate");
});
