import { copyFileSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import test from "ava";
import Database from "better-sqlite3";
import { hasClash } from "../../src/merge/index.js";
import { openDatabase, readDatabase } from "../../src/store/database.js";
import { takeServerLock } from "../../src/store/database-files.js";
import { MIGRATIONS } from "../../src/store/migrations/index.js";
import { createHost } from "../faults/server-process.js";
import { problemsOf } from "../support/check.js";
import { createTestClock } from "../support/clock.js";
import { hostOf } from "../support/host.js";
import { noteOf, projectKey } from "../support/notes.js";
import { testWith } from "../support/programs.js";
import { startServer } from "../support/server.js";
import { tempDir } from "../support/temp.js";

/**
 * The first release wrote this database, with a worker enrolled. In each note but clash.md, a push of "cloud" hid
 * the line "laptop" in a job, and the note's name says what became of that job.
 */
const FIXTURE = "test/fixtures/release-1-jobs/recall.db";
/** The jobs of done.md and carried.md were open then. They finished a second later. */
const WHILE_HIDDEN = "2026-06-01T08:00:00.000Z";
/** Someone had seen "laptop" in carried.md by then, and removed it. */
const AFTER_REMOVAL = "2026-06-01T08:00:02.000Z";
/** Every other job was still open or failed. */
const LAST_WRITE = "2026-06-01T09:12:03.000Z";

const BOTH = "laptop\nbase\ncloud\n";
const WHOLE = {
  "queued.md": BOTH,
  "failed.md": `${BOTH}newer\n`,
  "follow-up.md": `${BOTH}newer\n`,
  "both.md": `laptop\nphone\nbase\ncloud\ndesk\n`,
  "done.md": BOTH,
  "carried.md": "base\ncloud\nnewer\nlast\n",
};

function copyFixture(t, fixture = FIXTURE) {
  const dir = tempDir(t);
  copyFileSync(fixture, join(dir, "recall.db"));
  return { dir, dbPath: join(dir, "recall.db") };
}

async function assertWhole(t, server) {
  const { files } = await server.client({ token: server.token }).sync.pull({ projectKey });
  const { "clash.md": clash, ...others } = Object.fromEntries(
    files.map((file) => [file.filePath, file.content]),
  );
  t.deepEqual(others, WHOLE);
  t.true(hasClash(clash) && clash.includes("Linux") && clash.includes("macOS"));
}

for (const enabled of ["true", "false"]) {
  test(`an upgrade takes a snapshot and merges each hidden edit once (merging ${enabled})`, async (t) => {
    const server = await startServer(t, { ...copyFixture(t), env: { RECALL_MERGE_ENABLED: enabled } });
    await assertWhole(t, server);
    const { versions } = await server.root.sync.listVersions({ projectKey });
    for (const { id } of (await server.root.jobs.listJobs({ state: "failed" })).jobs) {
      t.like((await server.root.jobs.retryJob({ jobId: id })).job, { state: "done" });
    }
    await server.restart();
    t.deepEqual(
      (await server.client({ token: server.token }).sync.listVersions({ projectKey })).versions,
      versions,
    );

    t.is(server.logs.filter(({ msg }) => /^upgraded the database.*backups.admin/.test(msg)).length, 1);
    const folder = join(server.dir, "backups/admin");
    const [snapshot, ...more] = readdirSync(folder).map((name) => join(folder, name));
    t.deepEqual([await readDatabase(snapshot, (db) => db.value("PRAGMA user_version")), more], [1, []]);
    t.deepEqual(await problemsOf(snapshot), []);
  });
}

test("a crash between the migration and the merge leaves a sound database, which the next start finishes", async (t) => {
  const copy = copyFixture(t);
  openDatabase(copy.dbPath).close();
  t.deepEqual(await problemsOf(copy.dbPath), []);
  await assertWhole(t, await startServer(t, copy));
});

testWith(
  "strace",
  "whichever sync of an upgrade a kill comes before, the next start finishes it",
  async (t, strace) => {
    const formats = new Set();
    for (let [nth, isKilled] = [1, true]; isKilled; nth++) {
      for (const calls of ["fsync,fdatasync", "pwrite64"]) {
        const host = createHost(t);
        mkdirSync(dirname(host.dbPath));
        copyFileSync(FIXTURE, host.dbPath);
        const kill = `inject=${calls}:signal=KILL:when=${calls === "pwrite64" ? nth * nth * 4 : nth}`;
        const first = await host
          .serve([strace, "-D", "-f", "-o", "/dev/null", "-e", `trace=${calls}`, "-e", kill])
          .catch(() => {});
        await first?.stop("SIGKILL");
        if (calls !== "pwrite64") isKilled = !first;
        if (first) continue;
        formats.add(await formatOf(host.dbPath));
        await assertWhole(t, await startServer(t, { dir: dirname(host.dbPath) }));
      }
    }
    t.deepEqual([...formats].sort(), [1, MIGRATIONS.length]);
  },
);

test("an upgrade names each of its steps", async (t) => {
  const { logs } = await startServer(t, copyFixture(t));
  const told = logs.flatMap(({ msg }) => /^upgrading the database: (.*) \(0 s so far\)/.exec(msg)?.[1] ?? []);
  const formats = MIGRATIONS.map((_, at) => `migrating to format ${at + 1} of ${MIGRATIONS.length}`);
  t.deepEqual(told, ["taking a snapshot", ...formats.slice(1)]);
});

for (const command of [
  ["restore", FIXTURE],
  ["admin", "restore", projectKey, FIXTURE, "--yes"],
]) {
  test(`'${command.slice(0, -1).join(" ")}' merges the edits that a format 1 snapshot hides`, async (t) => {
    const server = await startServer(t);
    const args = command.map((word) => (word === FIXTURE ? copyFixture(t).dbPath : word));
    await server.restart(() => hostOf(t, server).succeeds(...args));
    await assertWhole(t, server);
  });
}

test("a restore to a moment when the first release hid an edit has that edit, and revives no other", async (t) => {
  const server = await startServer(t, copyFixture(t));
  const { sync } = server.root;
  const read = (path) => noteOf(server.root, path).read();
  t.like(await sync.restoreProject({ projectKey, at: LAST_WRITE }), { restored: [], deleted: [] });
  await sync.restoreProject({ projectKey, at: WHILE_HIDDEN });
  t.deepEqual([await read("done.md"), await read("carried.md")], [BOTH, `${BOTH}newer\n`]);
  await sync.restoreProject({ projectKey, at: AFTER_REMOVAL });
  t.is(await read("carried.md"), "base\ncloud\nnewer\n");
});

test("restoring a note never goes back to a text from which a job hid an edit", async (t) => {
  const { root } = await startServer(t, copyFixture(t));
  for (const filePath of ["done.md", "queued.md"]) {
    const note = { projectKey, filePath };
    const [, lacking] = (await root.sync.listVersions(note)).versions;
    t.is((await root.sync.restoreFile(note)).file.content, "laptop\nbase\n");
    t.is((await root.sync.restoreFile({ ...note, versionId: lacking.id })).file.content, BOTH);
  }
});

test("a host command upgrades only to make a change, and only while no server runs", async (t) => {
  const copy = copyFixture(t);
  const host = hostOf(t, copy);
  await host.succeeds("admin", "list");
  await host.succeeds("admin", "remove", projectKey, "--dry-run");
  const unlock = takeServerLock(copy.dbPath);
  await host.fails(/another recall-server/, "reset-passkeys");
  unlock();
  t.deepEqual(readFileSync(copy.dbPath), readFileSync(FIXTURE));

  await host.succeeds("reset-passkeys");
  t.is(await readDatabase(copy.dbPath, (db) => db.value("PRAGMA user_version")), MIGRATIONS.length);
  await assertWhole(t, await startServer(t, copy));
});

/**
 * The first release wrote this one too. In acme/app, a failed job hides the line "laptop" in each note, and the name
 * says what was done about that line afterwards. acme/imported came with open jobs that hid "A", and they finished.
 */
const LATER = "test/fixtures/release-1-jobs/later.db";
const JUST_IMPORTED = "2026-12-29T10:27:36.356Z";

async function notesOf({ root }, key) {
  const { files } = await root.sync.pull({ projectKey: key });
  return Object.fromEntries(files.map(({ filePath, content }) => [filePath, content]));
}

test("an upgrade brings back no hidden line that someone had seen and taken out", async (t) => {
  const rest = "one\ntwo\ncloud 3\n";
  t.deepEqual(await notesOf(await startServer(t, copyFixture(t, LATER)), "acme/app"), {
    "untouched.md": `laptop\n${rest}`,
    "kept.md": "laptop\none\nmore\ntwo\ncloud 3\n",
    "retyped.md": rest,
    "removed.md": rest,
    "reworded.md": `desk machine\n${rest}`,
    "recreated.md": "new\n",
  });
});

test("a restore to just after the first release's import has the edits that its jobs hid", async (t) => {
  const server = await startServer(t, {
    ...copyFixture(t, LATER),
    clock: createTestClock(Date.parse(JUST_IMPORTED) + 60_000),
  });
  await server.root.sync.push({ projectKey: "acme/imported", filePath: "q.md", deleted: true });
  await server.root.sync.restoreProject({ projectKey: "acme/imported", at: JUST_IMPORTED });
  const lines = Object.entries(await notesOf(server, "acme/imported")).map(([path, text]) => [
    path,
    text.split("\n").sort().join(""),
  ]);
  t.deepEqual(Object.fromEntries(lines), { "q.md": "ABx", "l.md": "ABx", "two.md": "ABCx" });
});

/** A database that stopped at `format`, with no rows. */
function createAtFormat(t, format) {
  const dir = tempDir(t);
  const dbPath = join(dir, "recall.db");
  const db = new Database(dbPath);
  db.pragma(`application_id = ${Buffer.from("RCLL").readUInt32BE()}`);
  db.exec(`${MIGRATIONS.slice(0, format).join("\n")}; PRAGMA user_version = ${format}`).close();
  return { dir, dbPath };
}

const formatOf = (path) => readDatabase(path, (db) => db.value("PRAGMA user_version"));

test("every older format is saved as it is before it is migrated", async (t) => {
  for (let format = 1; format < MIGRATIONS.length; format++) {
    const { dir } = await startServer(t, createAtFormat(t, format));
    const folder = join(dir, "backups/admin");
    t.deepEqual(await Promise.all(readdirSync(folder).map((name) => formatOf(join(folder, name)))), [format]);
  }
});

test("nothing is migrated while its snapshot cannot be taken", async (t) => {
  const copy = copyFixture(t);
  await t.throwsAsync(startServer(t, { ...copy, env: { RECALL_BACKUP_DIR: join(copy.dbPath, "backups") } }));
  t.deepEqual(readFileSync(copy.dbPath), readFileSync(FIXTURE));
});

test("a migration that fails at every start piles up no snapshots", async (t) => {
  const copy = copyFixture(t);
  new Database(copy.dbPath).exec("DROP INDEX one_open_job_per_file").close();
  await t.throwsAsync(startServer(t, copy), { message: /no such index/ });
  t.deepEqual([await formatOf(copy.dbPath), readdirSync(join(copy.dir, "backups/admin"))], [1, []]);
});
