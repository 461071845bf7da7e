import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import Database from "better-sqlite3";
import { openDatabase } from "../../src/store/database.js";
import { writeSetting } from "../../src/store/settings.js";
import { Store } from "../../src/store/store.js";
import { SERVER } from "../../src/store/transaction.js";
import { tempDir } from "../support/temp.js";

function prepared(t, sql, { ours = false } = {}) {
  const path = join(tempDir(t), "recall.db");
  if (ours) openDatabase(path).close();
  new Database(path).exec(sql).close();
  return path;
}

test("a database in the rollback journal opens in WAL, with every commit synced, for its owner alone", (t) => {
  const path = prepared(t, "PRAGMA journal_mode = DELETE", { ours: true });
  const db = openDatabase(path);
  t.deepEqual(
    ["journal_mode", "synchronous"].map((name) => db.pragma(name, { simple: true })),
    ["wal", 2],
  );
  t.is(statSync(path).mode & 0o777, 0o600);
  db.close();
});

for (const [kind, sql, options, message] of [
  ["a newer format", "PRAGMA user_version = 99", { ours: true }, /format 99.*upgrade/],
  ["another program's database", "CREATE TABLE other (x)", {}, /not a Recall database/],
  ["a pimlabs/recall database", "CREATE TABLE memory_files (x)", {}, /recall-server import/],
]) {
  test(`${kind} is refused and left as it was`, (t) => {
    const path = prepared(t, sql, options);
    const before = readFileSync(path);
    t.throws(() => openDatabase(path), { message });
    t.deepEqual(readFileSync(path), before);
  });
}

test("a file that is no database is refused by name", (t) => {
  const path = join(tempDir(t), "recall.db");
  writeFileSync(path, "not SQLite at all, but long enough to have a header");
  t.throws(() => openDatabase(path), { message: /cannot open .*recall\.db/ });
});

test("a reader holds a WAL flush back, and a clean close leaves the one file whole", async (t) => {
  const path = join(tempDir(t), "recall.db");
  const store = Store.open(path);
  const reader = new Database(path);
  reader.exec("BEGIN; SELECT * FROM settings");
  await store.write(SERVER, (tx) => writeSetting(tx, "last_probe", "x"));
  t.false(store.flushWal("PASSIVE"));
  reader.exec("COMMIT");
  t.true(store.close());
  t.true(!existsSync(`${path}-wal`) || statSync(`${path}-wal`).size === 0);
  reader.close();
});
