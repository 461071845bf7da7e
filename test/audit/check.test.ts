import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import Database from "better-sqlite3";
import { sha256 } from "../../src/protocol/sha256.js";
import { SERVER } from "../../src/store/transaction.js";
import { problemsOf } from "../support/check.js";
import { noteOf } from "../support/notes.js";
import { startServer } from "../support/server.js";
import { tempDir } from "../support/temp.js";
import { doEverything, withServerOnce } from "./logs.js";

const sound = await withServerOnce(async (server) => {
  await doEverything(server);
  await server.stop();
  return readFileSync(server.dbPath);
});

/** The problems of a database after someone has run `sql` on it. */
function problemsAfter(t, sql, bytes = sound) {
  const path = join(tempDir(t), "recall.db");
  writeFileSync(path, bytes);
  new Database(path)
    .exec(`DROP TRIGGER audit_log_no_update; DROP TRIGGER audit_log_no_delete; ${sql}`)
    .close();
  return problemsOf(path);
}

test("what the server may change without a leaf is no problem", async (t) => {
  const sql =
    "DELETE FROM jobs WHERE state = 'done'; DELETE FROM sessions; UPDATE devices SET last_seen = NULL";
  t.deepEqual(await problemsAfter(t, sql), []);
});

const ONE = sha256("one\n");

// biome-ignore format: a table
for (const [edit, sql, problem] of [
  ["a note's text", `UPDATE contents SET content = 'evil' WHERE sha256 = '${sha256("café\n")}'`, /note plain.md has a text that was altered/],
  ["a note pointed at another text", `UPDATE files SET sha256 = '${ONE}' WHERE file_path = 'plain.md'`, /note plain.md has sha256/],
  ["a text erased", `UPDATE contents SET content = NULL WHERE sha256 = '${ONE}'`, /erased without a leaf/],
  ["a text dropped", `DELETE FROM contents WHERE sha256 = '${ONE}'`, /note a.md lacks a text/],
  ["a deleted note revived", "UPDATE files SET deleted = 0", /note c.md has deleted false/],
  ["a note dropped", "DELETE FROM files WHERE file_path = 'a.md'", /note a.md is in the log, but not/],
  ["a note moved", "UPDATE files SET project_key = 'x' WHERE file_path = 'a.md'", /x: note a.md is in the database, but not/],
  ["a note hidden from cursors", "UPDATE files SET seq = 0 WHERE file_path = 'a.md'", /note a.md has seq 0/],
  ["a version dropped", "DELETE FROM versions WHERE file_path = 'c.md' AND kind = 'write'", /c.md has 1 of the 2 versions/],
  ["a version rewritten", `UPDATE versions SET sha256 = '${ONE}' WHERE file_path = 'plain.md'`, /plain.md has a version that is not/],
  ["a remote changed", "UPDATE project_remotes SET remote = 'evil'", /remote evil is in the database/],
  ["a project retired", "INSERT INTO retired_projects VALUES ('acme/app', NULL, '')", /retired project acme\/app is in the database/],
  ["a device promoted", "UPDATE devices SET scope = 'admin' WHERE name = 'laptop'", /device dev_\w+ has scope "admin", but the log says "sync"/],
  ["a device's key swapped", "UPDATE devices SET public_key = 'x' WHERE name = 'desk'", /has public_key "x"/],
  ["a device unrevoked", "UPDATE devices SET revoked_at = NULL", /device dev_\w+ has revoked false/],
  ["a device's limits lifted", "UPDATE devices SET limits = NULL", /has limits none/],
  ["a device planted", "UPDATE devices SET id = 'dev_planted' WHERE name = 'phone'", /dev_planted is in the database/],
  ["an authkey widened", "UPDATE authkeys SET max_devices = 99", /authkey ak_\w+ has max_devices 99/],
  ["a token prolonged", "UPDATE tokens SET expires_at = '2999'", /token tok_\w+ has expires_at/],
  ["a passkey dropped", "DELETE FROM passkeys WHERE name = 'spare'", /passkey \S+ is in the log, but not/],
  ["an open job dropped", "DELETE FROM jobs", /job job_\w+ is in the log, but not/],
  ["an open job closed", "UPDATE jobs SET state = 'done'", /has state "done", but the log says "queued"/],
  ["a finished job reopened", "UPDATE jobs SET state = 'failed' WHERE state = 'done'", /is not done, but the log/],
  ["a job's stored side swapped", "UPDATE jobs SET stored = incoming", /job job_\w+ has texts/],
  ["a leaf rewritten", "UPDATE audit_log SET leaf = replace(leaf, 'laptop', 'other')", /leaf 1: it does not have its stored hash/],
  ["a leaf dropped", "DELETE FROM audit_log WHERE seq = 5", /leaf 5: it is missing/],
  ["the log's end cut off", "DELETE FROM audit_log WHERE seq > 5", /note a.md is in the database, but not/],
  ["a column that is no longer JSON", "UPDATE devices SET limits = '{'", /JSON/],
  ["a table dropped", "DROP TABLE tokens", /no such table: tokens/],
]) {
  test(`${edit} behind the log's back is named`, async (t) => {
    t.regex((await problemsAfter(t, sql)).join("\n"), problem);
  });
}

test("a damaged page is reported as SQLite's", async (t) => {
  const path = join(tempDir(t), "recall.db");
  writeFileSync(path, Buffer.from(sound).fill(0xff, sound.length - 4096));
  t.regex((await problemsOf(path))[0], /^SQLite: /);
});

test("a saved tile that would give the server another tree is named", async (t) => {
  const server = await startServer(t);
  await server.context.store.write(SERVER, (tx) => {
    for (let n = 0; n < 1024; n++) tx.record({ action: "start", subject: { version: "test" } });
  });
  await noteOf(server.root).push("one\n");
  await server.stop();
  const after = async (sql) => (await problemsAfter(t, sql, readFileSync(server.dbPath))).join();
  t.regex(await after("UPDATE audit_tiles SET hashes = zeroblob(65536)"), /leaves 0 to 1023 .* saved tile/);
  t.regex(await after("DELETE FROM audit_log WHERE seq > 1000"), /cut off/);
});
