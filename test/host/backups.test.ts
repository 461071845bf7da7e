import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import test from "ava";
import Database from "better-sqlite3";
import { DAY_MS, HOUR_MS, isoTime, MINUTE_MS, SECOND_MS } from "../../src/platform/clock.js";
import { problemsOf } from "../support/check.js";
import { hostOf } from "../support/host.js";
import { noteOf, projectKey } from "../support/notes.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";
import { tempDir } from "../support/temp.js";

const DAILY = { RECALL_BACKUP_INTERVAL_HOURS: "24", RECALL_BACKUP_KEEP: "2" };
const backupsOf = (server) => readdirSync(join(server.dir, "backups")).sort();
const nameAt = (ms) => `recall-${isoTime(ms).replace(/[:.]/g, "-")}.db`;

function pathsIn(snapshot) {
  const db = new Database(snapshot, { readonly: true });
  const paths = db.prepare("SELECT file_path FROM files").pluck().all();
  db.close();
  return paths;
}

test("snapshots come on schedule, restarts or not, and only the newest stay", async (t) => {
  const server = await startServer(t, { env: DAILY });
  const start = server.clock.now();
  await server.advance(23 * HOUR_MS);
  await server.restart();
  t.deepEqual(backupsOf(server), [nameAt(start)]);

  await server.advance(HOUR_MS);
  await server.advance(DAY_MS);
  t.deepEqual(backupsOf(server), [nameAt(start + DAY_MS), nameAt(start + 2 * DAY_MS)]);

  writeFileSync(join(server.dir, "backups", ".last-offbox"), "2027-01-15T08:00:00Z\r\n");
  t.like((await server.http("GET /health")).json, {
    last_backup_at: isoTime(start + 2 * DAY_MS),
    last_offbox_at: "2027-01-15T08:00:00Z",
  });
});

test("after the clock jumps back, snapshots go on and the new one is kept", async (t) => {
  const server = await startServer(t, { env: { ...DAILY, RECALL_BACKUP_KEEP: "1" } });
  await server.restart(() => server.clock.advance(-30 * DAY_MS));
  t.deepEqual(backupsOf(server), [nameAt(server.clock.now())]);
});

test("a snapshot taken under load is one private file that holds every push answered before it", async (t) => {
  const server = await startServer(t);
  const answered = [];
  let isDone = false;
  const push = async (path) => answered.push((await noteOf(server.root, path).push(`${path}\n`)).filePath);
  await push("first.md");
  const writers = ["a", "b", "c"].map(async (name) => {
    for (let n = 0; !isDone && n < 5000; n++) await push(`${name}${n}.md`);
  });
  const before = [...answered];
  const { path } = await hostOf(t, server).json("backup");
  isDone = true;
  await Promise.all(writers);

  t.is(backupsOf(server).length, 1);
  t.is(statSync(path).mode & 0o777, 0o600);
  t.is(readFileSync(path)[18], 1, "its header says that it needs no write-ahead log");
  const paths = pathsIn(path);
  t.true(before.every((answer) => paths.includes(answer)) && paths.length > before.length);
  t.deepEqual(await problemsOf(path), []);
});

test("a snapshot that fails its check gets no name, and nothing is pruned", async (t) => {
  const server = await startServer(t, { check: false, env: { ...DAILY, RECALL_BACKUP_KEEP: "1" } });
  const good = backupsOf(server);
  server.context.store.connection.exec(
    "DROP TRIGGER audit_log_no_update; UPDATE audit_log SET leaf = x'7b7d'",
  );

  await server.advance(DAY_MS);
  t.regex(
    server.logs.findLast(({ task }) => task === "back up").err.message,
    /audit log is damaged at leaf 0/,
  );
  await hostOf(t, server, DAILY).fails(/damaged/, "backup");
  t.deepEqual(backupsOf(server), good);
});

test("what a crash left half-written is cleared away, and other files are left alone", async (t) => {
  const server = await startServer(t);
  const dir = join(server.dir, "backups");
  mkdirSync(dir);
  for (const name of ["old.partial", "growing.partial", "recall-mine.db"])
    writeFileSync(join(dir, name), "x");
  utimesSync(join(dir, "old.partial"), 0, 0);
  await hostOf(t, server, { RECALL_BACKUP_KEEP: "1" }).succeeds("backup");
  t.deepEqual(
    backupsOf(server).filter((name) => !/^recall-\d/.test(name)),
    ["growing.partial", "recall-mine.db"],
  );
});

test("a host command creates no database at a mistyped path", async (t) => {
  const dir = tempDir(t);
  const host = hostOf(t, { dbPath: join(dir, "typo.db") });
  await Promise.all([host.fails(/no database at/, "backup"), host.fails(/no database at/, "admin", "list")]);
  t.deepEqual(readdirSync(dir), []);
  t.is((await host.run("bakcup")).code, 2);
});

test("a reader that holds the write-ahead log back is reported after several sweeps", async (t) => {
  const server = await startServer(t);
  const warnings = () => server.logs.filter(({ msg }) => /holding the write-ahead log/.test(msg)).length;
  const reader = new Database(server.dbPath, { readonly: true });
  reader.exec("BEGIN; SELECT count(*) FROM files");
  await noteOf(server.root).push("text\n");

  for (const expected of [0, 0, 1]) {
    await server.advance(10 * MINUTE_MS);
    t.is(warnings(), expected);
  }
  reader.close();
  await server.advance(10 * MINUTE_MS);
  t.is(warnings(), 1);
});

test("a clean stop leaves the database whole by itself, though another program has it open", async (t) => {
  const server = await startServer(t);
  const other = new Database(server.dbPath, { readonly: true });
  other.exec("SELECT count(*) FROM files");
  await noteOf(server.root).push("text\n");
  await server.stop();

  t.is(statSync(`${server.dbPath}-wal`).size, 0);
  other.close();
  rmSync(`${server.dbPath}-wal`, { force: true });
  t.deepEqual(pathsIn(server.dbPath), ["note.md"]);
});

test("a second server is refused, under any name of the database, until the first dies", async (t) => {
  const dbPath = join(tempDir(t), "recall.db");
  const host = hostOf(t, { dbPath }, { RECALL_PORT: "0" });
  const first = host.start();
  await first.printed(/is serving/);
  const link = join(tempDir(t), "link.db");
  symlinkSync(dbPath, link);
  await Promise.all([host.fails(/another recall-server/), host.fails(/another recall-server/, "--db", link)]);

  first.child.kill("SIGKILL");
  await first.ended;
  t.true(existsSync(`${dbPath}-lock`));
  await host.start().printed(/is serving/);
});

test("a full disk refuses clearly, fails the health check, loses nothing, and recovers by itself", async (t) => {
  const server = await startServer(t);
  const { connection } = server.context.store;
  // SQLite gives the same error at this limit as it does on a full disk.
  connection.pragma(`max_page_count = ${connection.pragma("page_count", { simple: true }) + 30}`);
  const push = (n) => noteOf(server.root, `${n}.md`).push(`${n}`.repeat(20_000));
  const pushes = await Promise.allSettled(Array.from({ length: 9 }, (_, n) => push(n)));
  const answered = pushes.flatMap(({ value }) => value?.filePath ?? []);
  t.true(answered.length < 9);

  t.regex((await refused(t, push(1_000_000), "storage_failed")).message, /disk is full/);
  await server.advance(5 * SECOND_MS);
  t.is((await server.http("GET /health")).status, 500);

  connection.pragma("max_page_count = 1000000");
  await server.advance(5 * SECOND_MS);
  t.is((await server.http("GET /health")).status, 200);
  const { files } = await server.root.sync.pull({ projectKey });
  t.deepEqual(files.map(({ filePath }) => filePath).sort(), answered);
  await push(9);
});
