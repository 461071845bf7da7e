import { copyFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import test from "ava";
import { generateDeviceKey, sha256, verifyConsistency } from "../../src/sdk/index.js";
import { hostOf } from "../support/host.js";
import { noteOf, projectKey } from "../support/notes.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";
import { tempDir } from "../support/temp.js";
import { fileRow, jobRow, leafRows, oldDatabase, THEN } from "./old-database.js";

/** Imports into a server that has been started once, and has nothing yet. */
async function importInto(t, source, options) {
  const server = await startServer(t, options);
  let report;
  await server.restart(async () => {
    report = await hostOf(t, server).json("import", source);
  });
  return { server, report };
}

const folderOf = (path) =>
  readdirSync(dirname(path)).map((name) => [name, sha256(readFileSync(join(dirname(path), name)))]);

/** What a server that was killed leaves: the file and its write-ahead log, with nobody holding them. */
function crashed(t, path) {
  const copy = join(tempDir(t), "recall.db");
  for (const suffix of ["", "-wal"]) copyFileSync(path + suffix, copy + suffix);
  return copy;
}

const deviceRow = (id, name, public_key, more = {}) => ({
  id,
  name,
  public_key,
  scope: "sync",
  created_at: THEN,
  ...more,
});

/** A server with one device. Over the plain routes, it writes the same leaves as the one whose database is imported. */
async function startOldServer(t) {
  const old = await startServer(t);
  const { privateKey, publicKey } = generateDeviceKey();
  const { json } = await old.http("POST /v1/devices/enroll", { name: "laptop", public_key: publicKey });
  await old.http("POST /v1/devices/approve", { user_code: json.user_code });
  return { old, publicKey, credential: { deviceId: old.leaves().at(-1).subject.device_id, privateKey } };
}

test("devices keep signing, and their saved checkpoints still verify", async (t) => {
  const { old, credential, publicKey } = await startOldServer(t);
  const note = { project_key: projectKey, file_path: "note.md", content: "one\n" };
  await old.http("POST /sync", note, { credential });
  const saved = (await old.http("GET /v1/audit/checkpoint")).json;
  const entries = `GET /v1/audit/entries?start=0&end=${saved.tree_size}`;
  const leaves = (await old.http(entries)).json.entries;
  t.deepEqual(
    old.leaves().map(({ v, action }) => `${v} ${action}`),
    ["1 start", "1 approve", "1 push"],
  );

  const source = oldDatabase(t, {
    memory_files: [fileRow("note.md", "one\n")],
    devices: [deviceRow(credential.deviceId, "laptop", publicKey)],
    audit_log: leafRows(leaves),
  });
  const { server, report } = await importInto(t, source);
  t.like(report, { imported: { leaves: 3, notes: 1, devices: 1 }, problems: [] });
  t.deepEqual((await server.http(entries)).json.entries, leaves);

  const held = { treeSize: BigInt(saved.tree_size), rootHash: Buffer.from(saved.root_hash, "base64") };
  const { checkpoint, proof } = await noteOf(server.client(credential)).push("two\n", sha256("one\n"), {
    checkpoint: held,
  });
  t.true(
    verifyConsistency({
      first: held.treeSize,
      second: checkpoint.treeSize,
      firstRoot: held.rootHash,
      secondRoot: checkpoint.rootHash,
      proof,
    }),
  );
});

test("notes, tombstones and credentials come across from a write-ahead log, and the source is untouched", async (t) => {
  const revoked = generateDeviceKey();
  const key = `recall-ak-${"a".repeat(52)}`;
  const text = "\uFEFFcafé\r\nno final newline";
  const tables = {
    memory_files: [
      fileRow("note.md", text, { source_env: "laptop" }),
      fileRow("gone.md", "last\n", { deleted: 1 }),
    ],
    devices: [deviceRow("dev_old", "old", revoked.publicKey, { revoked_at: THEN })],
    authkeys: [
      {
        id: "ak_cloud",
        key_sha256: sha256(key),
        tag: "cloud",
        created_at: THEN,
        expires_at: "2999-01-01T00:00:00.000Z",
      },
    ],
    admin_credentials: [{ id: "a" }],
    evaluations: [{ id: "a" }, { id: "b" }],
  };
  const source = crashed(t, oldDatabase(t, tables, { journal: "wal" }));
  const before = folderOf(source);
  const { server, report } = await importInto(t, source);
  t.deepEqual(folderOf(source), before);
  t.deepEqual(report.left_behind, { passkeys: 1, evaluations: 2, invalid_rows: [] });

  t.like((await server.root.sync.pull({ projectKey })).files, [
    { filePath: "note.md", content: text, sourceEnv: "laptop", updatedAt: THEN },
    { filePath: "gone.md", deleted: true },
  ]);
  t.is((await server.root.sync.restoreFile({ projectKey, filePath: "gone.md" })).file.content, "last\n");
  await refused(
    t,
    server.client({ deviceId: "dev_old", ...revoked }).sync.pull({ projectKey }),
    "device_revoked",
  );
  await server.root.enrollment.enroll({
    name: "cloud",
    publicKey: generateDeviceKey().publicKey,
    authkey: key,
  });
  t.is(server.leaves().at(-1).action, "enroll");
});

test("every edit that an open or failed job holds is merged into its note, though a file had several", async (t) => {
  const source = oldDatabase(t, {
    memory_files: [fileRow("note.md", "top\nthird\n"), fileRow("hard.md", "new\n")],
    jobs: [
      {
        ...jobRow("job_a", "leased", "note.md", "top\nfirst\n", "top\nsecond\n"),
        attempt: 1,
        lease_id: "lse_a",
      },
      jobRow("job_b", "queued", "note.md", "top\nsecond\n", "top\nthird\n"),
      { ...jobRow("job_c", "failed", "hard.md", "displaced\n", "new\n"), attempt: 4, error: "no" },
      { ...jobRow("job_d", "done", "hard.md", "", ""), payload: "{}" },
      { ...jobRow("job_e", "queued", "", "", ""), kind: "evaluate" },
    ],
  });
  const { server, report } = await importInto(t, source);
  t.deepEqual([report.imported.jobs, report.left_behind.invalid_rows], [3, []]);

  const lines = async (path) => (await noteOf(server.root, path).read()).trim().split("\n").sort();
  t.deepEqual(await lines("note.md"), ["first", "second", "third", "top"]);
  t.deepEqual(await lines("hard.md"), ["displaced", "new"]);
  t.like((await server.root.jobs.retryJob({ jobId: "job_c" })).job, { state: "done" });
  await refused(t, server.root.sync.restoreFile({ projectKey, filePath: "hard.md" }), "not_found");
  t.deepEqual(await lines("hard.md"), ["displaced", "new"]);
});

test("a one-table database comes across, except the rows with invalid names, which are reported", async (t) => {
  const rows = [
    fileRow("note.md", "text\n"),
    fileRow("C:\\x.md", "x"),
    fileRow("\\x.md", "x"),
    fileRow("a".repeat(5000), "x"),
    fileRow(null, "x"),
  ];
  const columns = {
    memory_files: "project_key TEXT, file_path TEXT, content TEXT, source_env TEXT, updated_at TEXT",
  };
  const { server, report } = await importInto(t, oldDatabase(t, { memory_files: rows }, { columns }));
  t.is(await noteOf(server.root).read(), "text\n");
  t.is(report.left_behind.invalid_rows.length, 4);
  t.like(report.left_behind.invalid_rows[0], {
    name: "C:\\x.md (acme/app)",
    reason: "file_path is absolute or starts with a drive",
  });
});

test("a source that is damaged or of another kind is refused, and leaves no database", async (t) => {
  const dir = tempDir(t);
  const host = hostOf(t, { dbPath: join(dir, "recall.db") });
  const text = join(tempDir(t), "notes.txt");
  writeFileSync(text, "not a database\n".repeat(99));
  const tampered = leafRows(["{}"]).map((row) => ({ ...row, leaf: Buffer.from("[]") }));

  await host.fails(/no file at/, "import", "typo.db");
  await host.fails(/not a database/, "import", text);
  await host.fails(/not a pimlabs\/recall database/, "import", oldDatabase(t, { devices: [] }));
  await host.fails(/damaged at leaf 0/, "import", oldDatabase(t, { memory_files: [], audit_log: tampered }));
  t.deepEqual(readdirSync(dir), ["recall.db-lock"]);
});

test("an import never displaces notes, a running server or its own source", async (t) => {
  const source = oldDatabase(t, { memory_files: [fileRow("note.md", "theirs\n")] });
  const server = await startServer(t);
  const host = hostOf(t, server);
  await host.fails(/another recall-server/, "import", source);
  await noteOf(server.root).push("ours\n");
  await server.restart(() => host.fails(/not an empty Recall database/, "import", source));
  t.is(await noteOf(server.root).read(), "ours\n");
  await host.fails(/not an empty Recall database/, "import", source, "--db", source);
});

for (const journal of ["delete", "wal"]) {
  test(`a server pointed at such a file (${journal}) names the import command, and changes nothing in it`, async (t) => {
    const live = oldDatabase(t, { memory_files: [fileRow("note.md", "text\n")] }, { journal });
    const dbPath = journal === "wal" ? crashed(t, live) : live;
    const before = folderOf(dbPath);
    await hostOf(t, { dbPath }, { RECALL_PORT: "0" }).fails(/recall-server import/);
    t.deepEqual(
      folderOf(dbPath).filter(([name]) => !/-(lock|shm)$/.test(name)),
      before,
    );
  });
}

test("a device that is older than the log passes the check, unless its leaves were signed by another key", async (t) => {
  const { old, credential, publicKey } = await startOldServer(t);
  await old.http(`GET /sync?project_key=${projectKey}`, undefined, { credential });
  const audit_log = leafRows([JSON.stringify({ ...old.leaves().at(-1), seq: 0 })]);

  async function problemsWith(key) {
    const source = oldDatabase(t, {
      memory_files: [],
      devices: [deviceRow(credential.deviceId, "laptop", key)],
      audit_log,
    });
    return (await hostOf(t, { dbPath: join(tempDir(t), "recall.db") }).json("import", source)).problems;
  }
  t.deepEqual(await problemsWith(publicKey), []);
  t.regex((await problemsWith(generateDeviceKey().publicKey))[0], /leaf 0: .*signature/);
});

test("an imported project cannot be restored to before its import, when newer notes would seem absent", async (t) => {
  const memory_files = [
    fileRow("old.md", "old\n"),
    fileRow("edited.md", "edited\n", { updated_at: "2026-03-01T00:00:00.000Z" }),
  ];
  const { server } = await importInto(t, oldDatabase(t, { memory_files }));
  const restore = (at) => server.root.sync.restoreProject({ projectKey, at });
  const { message } = await refused(t, restore("2026-02-01T00:00:00Z"), "invalid_argument");
  t.deepEqual((await restore(/begins at (\S+);/.exec(message)[1])).deleted, []);
});
