import { join } from "node:path";
import test from "ava";
import { readLeaves } from "../../src/store/audit-log.js";
import { checkDatabase } from "../../src/store/check.js";
import { hashed } from "../../src/store/contents.js";
import { IN_MEMORY } from "../../src/store/database.js";
import { findFile, writeFile } from "../../src/store/files.js";
import { Store } from "../../src/store/store.js";
import { HOST, SERVER } from "../../src/store/transaction.js";
import { requireSound } from "../support/check.js";
import { createTestClock } from "../support/clock.js";
import { outcomes } from "../support/refusal.js";
import { tempDir } from "../support/temp.js";

const START = { action: "start", subject: { version: "test" } };
const ref = (filePath) => ({ projectKey: "p", filePath });

function open(t, path = IN_MEMORY, clock = createTestClock()) {
  const store = Store.open(path, clock);
  t.teardown(() => {
    if (!store.connection.open) return;
    const { problems } = checkDatabase(store.db);
    store.close();
    requireSound(problems);
  });
  return store;
}

function put(path, content = path) {
  const text = hashed(content);
  const subject = { project_key: "p", file_path: path, deleted: false, stored_sha256: text.sha256 };
  return (tx) =>
    writeFile(tx, ref(path), "write", text, {
      sourceEnv: "",
      seq: tx.record({ action: "file_set", subject }, HOST),
    });
}

const leavesOf = (store) => readLeaves(store.db, 0, 1e9, 1e9).map((leaf) => JSON.parse(leaf));

test("waiting writes share one commit, and the tree learns of them only then", async (t) => {
  const store = open(t);
  const commits = [];
  store.onCommit(({ writes }) => commits.push(writes));
  const sizes = await Promise.all(
    [1, 2, 3].map(() => store.write(SERVER, (tx) => [tx.record(START), store.tree.size])),
  );
  t.deepEqual(sizes, [
    [0, 0],
    [1, 0],
    [2, 0],
  ]);
  t.is(store.tree.size, 3);
  t.is(
    commits.reduce((a, b) => a + b),
    3,
  );
  t.true(commits.length < 3);
});

test("a write that throws leaves no row and no leaf, and spares its group", async (t) => {
  const store = open(t);
  const failing = (tx) => {
    put("b")(tx);
    throw Object.assign(new Error("no"), { reason: "refused" });
  };
  t.deepEqual(await outcomes([put("a"), failing, put("c")].map((run) => store.write(SERVER, run))), [
    "ok",
    "ok",
    "refused",
  ]);
  t.deepEqual(
    ["a", "b", "c"].map((path) => findFile(store.db, ref(path))?.seq),
    [0, undefined, 1],
  );
  t.deepEqual(
    leavesOf(store).map(({ seq }) => seq),
    [0, 1],
  );
});

test("`at` never falls, across a restart too, and is the row's updated_at", async (t) => {
  const [path, clock] = [join(tempDir(t), "recall.db"), createTestClock()];
  const first = open(t, path, clock);
  await first.write(SERVER, put("a"));
  clock.advance(-60_000);
  await first.write(SERVER, put("b"));
  first.close();
  const second = open(t, path, clock);
  await second.write(SERVER, put("c"));
  const { updatedAt } = findFile(second.db, ref("c"));
  t.deepEqual(
    leavesOf(second).map(({ at }) => at),
    [updatedAt, updatedAt, updatedAt],
  );
});

test("the log cannot be changed, cut, replaced or skipped", async (t) => {
  const store = open(t);
  await store.write(SERVER, put("a"));
  for (const sql of [
    "UPDATE audit_log SET leaf = x'00'",
    "DELETE FROM audit_log",
    "INSERT OR REPLACE INTO audit_log VALUES (0, x'00', x'00')",
    "INSERT INTO audit_log VALUES (2, x'00', x'00')",
  ]) {
    t.throws(() => store.connection.exec(sql), { any: true, message: /append-only/ });
  }
});

test("leaves from another connection are read in before the next append", async (t) => {
  const path = join(tempDir(t), "recall.db");
  const [server, host] = [open(t, path), open(t, path)];
  await server.write(SERVER, (tx) => tx.record(START));
  await host.write(HOST, put("b"));
  await server.write(SERVER, (tx) => tx.record(START));
  host.refresh();
  t.deepEqual(
    leavesOf(server).map(({ actor }) => actor.kind),
    ["server", "host", "server"],
  );
  t.deepEqual(server.tree.root(), host.tree.root());
});

test("a tree loaded from saved tiles is the same tree", async (t) => {
  const path = join(tempDir(t), "recall.db");
  const store = open(t, path);
  await store.write(SERVER, (tx) => Array.from({ length: 2100 }, () => tx.record(START)));
  await store.write(SERVER, put("a"));
  t.is(store.db.value("SELECT count(*) FROM audit_tiles"), 2);
  const reopened = open(t, path);
  t.deepEqual(reopened.tree.root(), store.tree.root());
  t.deepEqual(reopened.tree.consistencyProof(7, 2101), store.tree.consistencyProof(7, 2101));
});

test("a full disk acknowledges only what it kept, and the store recovers with room", async (t) => {
  const store = open(t, join(tempDir(t), "recall.db"));
  store.connection.pragma(`max_page_count = ${store.connection.pragma("page_count", { simple: true }) + 5}`);
  const paths = ["small", "huge", "after"];
  const results = await Promise.allSettled(
    paths.map((path) => store.write(SERVER, put(path, path.repeat(path === "huge" ? 1e5 : 1)))),
  );
  t.is(results[1].reason.reason, "storage_failed");
  t.deepEqual(
    paths.map((path) => findFile(store.db, ref(path)) !== undefined),
    results.map(({ status }) => status === "fulfilled"),
  );
  t.is(leavesOf(store).length, store.tree.size);
  t.truthy(store.failure);

  store.connection.pragma("max_page_count = 100000");
  await store.write(SERVER, put("later"));
  t.is(store.failure, undefined);
});

test("the same text is stored once", async (t) => {
  const store = open(t);
  await Promise.all(["a", "b", "a"].map((path) => store.write(SERVER, put(path, "same"))));
  t.deepEqual(
    [store.db.value("SELECT count(*) FROM versions"), store.db.value("SELECT count(*) FROM contents")],
    [3, 1],
  );
});
