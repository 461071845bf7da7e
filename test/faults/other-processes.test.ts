import { statSync } from "node:fs";
import test from "ava";
import Database from "better-sqlite3";
import { MINUTE_MS } from "../../src/platform/clock.js";
import { hashed } from "../../src/store/contents.js";
import { MAX_IDLE_WAL_BYTES } from "../../src/store/database.js";
import { writeFile } from "../../src/store/files.js";
import { Store } from "../../src/store/store.js";
import { HOST } from "../../src/store/transaction.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";
import { rounds } from "../support/soak.js";
import { createAuthors } from "./authors.js";
import { createHost } from "./server-process.js";

/** Opens a transaction as `sqlite3` would, and returns a function that lets go of it. */
function hold(t, { dbPath }, begin) {
  const db = new Database(dbPath);
  t.teardown(() => db.close());
  db.exec(`${begin}; SELECT count(*) FROM audit_log`);
  return () => db.close();
}

test("a second process that writes all the while shares one log with the server", async (t) => {
  const server = await createHost(t).serve();
  const authors = await createAuthors(server);
  const store = Store.open(server.dbPath);
  const count = rounds(40, 5000);
  const text = hashed("from the host");

  let written = 0;
  const pushing = authors.pushUntil(server, () => written === count);
  for (; written < count; written++) {
    const ref = { projectKey: "host", filePath: `${written}.md` };
    const subject = {
      project_key: "host",
      file_path: ref.filePath,
      deleted: false,
      stored_sha256: text.sha256,
    };
    await store.write(HOST, (tx) =>
      writeFile(tx, ref, "write", text, { sourceEnv: "", seq: tx.record({ action: "file_set", subject }) }),
    );
    t.is((await server.root.sync.getFile(ref)).file.content, "from the host");
  }
  t.deepEqual(await pushing, []);
  store.close();
  await authors.requireKept(t, server);
});

test("host commands run, and a second server is turned away, under concurrent pushes", async (t) => {
  const host = createHost(t);
  const server = await host.serve();
  const authors = await createAuthors(server);
  await server.root.sync.push({ projectKey: "other", filePath: "secret.md", content: "a secret" });

  let done = false;
  const pushing = authors.pushUntil(server, () => done);
  const commands = [["forget", "other", "secret.md", "--yes"], ["backup"], ["check"], []];
  const results = await Promise.all(commands.map((args) => host.run(...args)));
  done = true;
  t.deepEqual(
    results.map(({ code }) => code),
    [0, 0, 0, 1],
    results.map(({ stderr }) => stderr).join(""),
  );
  t.deepEqual(await pushing, []);
  await authors.requireKept(t, server);
});

test("while another process holds the write lock, reads go on and writes wait, up to a limit", async (t) => {
  const server = await createHost(t).serve();
  const authors = await createAuthors(server);
  const other = { projectKey: "other", filePath: "a.md" };
  const push = (content) => server.root.sync.push({ ...other, content });
  const read = async () => (await server.root.sync.getFile(other)).file.content;
  await push("before");

  let release = hold(t, server, "BEGIN IMMEDIATE");
  const waiting = push("waited");
  t.is(await read(), "before");
  release();
  await waiting;

  release = hold(t, server, "BEGIN IMMEDIATE");
  const error = await refused(t, push("refused"), "storage_failed");
  t.regex(error.message, /another process holds its lock/);
  t.is(await read(), "before\nwaited");
  await refused(t, server.root.status.getHealth({}), "storage_failed");
  release();

  await authors.requireKept(t, server);
  t.is((await server.root.status.getHealth({})).status, "ok");
});

test("a reader that never lets go stops no write, is reported, and costs disk only while it lasts", async (t) => {
  const server = await startServer(t);
  const walBytes = () => statSync(`${server.dbPath}-wal`).size;
  const warnings = () => server.logs.filter(({ msg }) => /a reader is holding/.test(msg)).length;
  const sweep = () => server.advance(10 * MINUTE_MS);
  const authors = await createAuthors(server);

  const release = hold(t, server, "BEGIN");
  for (let n = 0; walBytes() <= rounds(1, 16) * MAX_IDLE_WAL_BYTES; n++) {
    await server.root.sync.push({ projectKey: "big", filePath: "a.md", content: `${n}`.padEnd(2 ** 22) });
    t.deepEqual(await authors.pushUntil(server, () => true), []);
  }
  for (let n = 0; n < 3; n++) await sweep();
  t.is(warnings(), 1);

  release();
  await sweep();
  await authors.requireKept(t, server);
  t.is(warnings(), 1);
  t.true(walBytes() <= MAX_IDLE_WAL_BYTES);
});

test("a reader cannot hold up a stop, and the next start has every write", async (t) => {
  const host = createHost(t);
  const server = await host.serve();
  hold(t, server, "BEGIN");
  const authors = await createAuthors(server);
  t.deepEqual(await authors.pushUntil(server, () => true), []);

  const { code, stdout } = await server.stop();
  t.is(code, 0);
  t.regex(stdout, /left commits in the -wal file/);
  await authors.requireKept(t, await host.serve());
});
