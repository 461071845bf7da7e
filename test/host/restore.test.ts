import { copyFileSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import Database from "better-sqlite3";
import { sha256 } from "../../src/protocol/sha256.js";
import { resetPasskeys } from "../../src/store/passkeys.js";
import { HOST } from "../../src/store/transaction.js";
import { hostOf, isOnDisk } from "../support/host.js";
import { noteOf, projectKey } from "../support/notes.js";
import { createVisitor, signInOwner } from "../support/passkey.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";
import { tempDir } from "../support/temp.js";

async function setup(t, options) {
  const server = await startServer(t, options);
  const host = hostOf(t, server);
  const note = noteOf(server.root);
  await note.push("early\n");
  return {
    server,
    host,
    note,
    backUp: async () => (await host.json("backup")).path,
    async restore(snapshot, damage = () => {}) {
      let report;
      await server.restart(async () => {
        damage();
        report = await host.json("restore", snapshot);
      });
      return report;
    },
  };
}

test("a restore brings the snapshot back under the same checkpoint key, and keeps the old database", async (t) => {
  const { server, note, backUp, restore } = await setup(t);
  const snapshot = await backUp();
  const { checkpoint } = await note.push("late\n", sha256("early\n"));
  const report = await restore(snapshot);

  t.is(await note.read(), "early\n");
  const fork = await refused(t, server.root.sync.pull({ projectKey, checkpoint }), "log_forked");
  t.regex(fork.message, /restored backup/);
  const old = await startServer(t, { dir: report.set_aside });
  t.is(await noteOf(old.root).read(), "late\n");
});

test("a restore is refused under a running server, or any other program that has the database open", async (t) => {
  const { server, host, note, backUp } = await setup(t);
  const snapshot = await backUp();
  await note.push("late\n", sha256("early\n"));
  await host.fails(/another recall-server/, "restore", snapshot);

  const other = new Database(server.dbPath);
  other.exec("SELECT count(*) FROM files");
  await server.restart(() => host.fails(/another program/, "restore", snapshot));
  other.close();
  t.is(await note.read(), "late\n");
});

test("a file that is not a sound snapshot is refused, and nothing changes", async (t) => {
  const { server, host, backUp } = await setup(t);
  const snapshot = readFileSync(await backUp());
  await server.stop();
  const [database, names] = [readFileSync(server.dbPath), readdirSync(server.dir)];

  const file = join(tempDir(t), "bad.db");
  await host.fails(/does not exist/, "restore", file);
  for (const [bytes, problem] of [
    ["", /is empty/],
    ["just some text, and long enough to have a header".repeat(9), /not a database/],
    [snapshot.subarray(0, snapshot.length / 2), /malformed/],
    [
      Buffer.from(snapshot.toString("latin1").replace('"action":"push"', '"action":"pusk"'), "latin1"),
      /damaged/,
    ],
  ]) {
    writeFileSync(file, bytes);
    await host.fails(problem, "restore", file);
  }
  t.true(readFileSync(server.dbPath).equals(database));
  t.deepEqual(readdirSync(server.dir), names);
});

test("the write-ahead log of a crashed server never meets the snapshot", async (t) => {
  const { server, note, backUp, restore } = await setup(t);
  const snapshot = await backUp();
  await note.push("late\n", sha256("early\n"));
  const wal = join(tempDir(t), "wal");
  copyFileSync(`${server.dbPath}-wal`, wal);

  const report = await restore(snapshot, () => {
    rmSync(server.dbPath);
    copyFileSync(wal, `${server.dbPath}-wal`);
  });
  t.is(await note.read(), "early\n");
  t.true(existsSync(join(report.set_aside, "recall.db-wal")));
});

test("what was revoked, limited or forgotten after the snapshot stays so", async (t) => {
  const { server, host, backUp, restore } = await setup(t);
  const { enrollment } = server.root;
  const [stolen, limited, kept] = [await server.enroll(), await server.enroll(), await server.enroll()];
  const { token, secret } = await enrollment.createToken({ name: "ci", expiresInDays: 9 });
  const { authkey } = await enrollment.createAuthkey({ tag: "cloud", expiresInDays: 9 });
  const leak = noteOf(server.root, "leak.md");
  await leak.push("hunter2secret\n");
  const snapshot = await backUp();

  await enrollment.revokeDevice({ deviceId: stolen.id });
  await enrollment.revokeDevice({ deviceId: (await server.enroll()).id });
  await enrollment.setLimits({ id: limited.id, limits: { readOnly: true } });
  await enrollment.revokeToken({ tokenId: token.id });
  await enrollment.revokeAuthkey({ authkeyId: authkey.id });
  await host.succeeds("forget", projectKey, "leak.md", "--yes");
  const path = `/sync?project_key=${projectKey}`;
  const headers = server.headersFor(kept.credential, "GET", path);
  const replay = async () =>
    (await server.http(`GET ${path}`, undefined, { credential: null, headers })).status;
  t.is(await replay(), 200);

  const report = await restore(snapshot);
  t.deepEqual(report.applied_again, ["revoke", "limits_set", "token_revoke", "authkey_revoke", "forget"]);
  await refused(t, stolen.sync.pull({ projectKey }), "device_revoked");
  await refused(t, noteOf(limited).push("x"), "read_only");
  await refused(t, server.client({ token: secret }).sync.pull({ projectKey }), "unauthenticated");
  t.truthy((await enrollment.listAuthkeys({})).authkeys[0].revokedAt);
  await refused(t, leak.push("hunter2secret\n"), "forgotten");
  t.false(isOnDisk(server, "hunter2secret"));
  t.is(await replay(), 401);
  await noteOf(kept, "new.md").push("x");
});

test("restoring too old a snapshot first does not lose a revocation", async (t) => {
  const { server, backUp, restore } = await setup(t);
  const tooOld = await backUp();
  const stolen = await server.enroll();
  const right = await backUp();
  await server.root.enrollment.revokeDevice({ deviceId: stolen.id });

  await restore(tooOld);
  await restore(right);
  await refused(t, stolen.sync.pull({ projectKey }), "device_revoked");
});

test("when the replaced database is unreadable, every live credential is listed with a warning", async (t) => {
  const { server, host, backUp } = await setup(t);
  const [laptop, revoked] = [await server.enroll(), await server.enroll()];
  await server.root.enrollment.revokeDevice({ deviceId: revoked.id });
  const { token } = await server.root.enrollment.createToken({ name: "ci", expiresInDays: 9 });
  const snapshot = await backUp();
  await server.stop();
  writeFileSync(server.dbPath, "garbage".repeat(999));

  const { code, stdout, stderr } = await host.run("restore", snapshot);
  t.is(code, 0);
  t.regex(stderr, /Warning: .* not a database/);
  t.deepEqual(stdout.match(/\b(dev|tok)_\w+/g), [laptop.id, token.id]);
});

test("a restore ends admin sessions, and removed passkeys stay removed", async (t) => {
  const { server, backUp, restore } = await setup(t);
  const owner = await signInOwner(server);
  const lost = await owner.addPasskey("lost");
  const snapshot = await backUp();
  await owner.admin.removePasskey({ passkeyId: lost.id });

  await restore(snapshot);
  await refused(t, owner.admin.listPasskeys({}), "unauthenticated");
  await refused(t, createVisitor(server).signIn(lost), "unauthenticated");
  await createVisitor(server).signIn(owner.authenticator);

  await server.context.store.write(HOST, resetPasskeys);
  await restore(snapshot);
  await refused(t, createVisitor(server).signIn(owner.authenticator), "no_passkey");
});

test("a snapshot that was edited behind its log's back is restored only by force", async (t) => {
  const { server, host, backUp } = await setup(t, { check: false });
  const snapshot = await backUp();
  new Database(snapshot).exec("UPDATE contents SET content = 'forged'").close();
  await server.stop();
  await host.fails(/note\.md has a text that was altered.*--force/s, "restore", snapshot);
  await host.succeeds("restore", snapshot, "--force");
});

test("one project can be brought back from the database that a restore set aside", async (t) => {
  const { server, host, backUp, restore } = await setup(t);
  const snapshot = await backUp();
  const late = noteOf(server.root, "late.md");
  await late.push("one\n");
  await late.push("one\ntwo\n", sha256("one\n"));
  const report = await restore(snapshot);

  await host.succeeds("admin", "restore", projectKey, join(report.set_aside, "recall.db"), "--yes");
  await late.push("zero\none\n", sha256("one\n"));
  t.is(await late.read(), "zero\none\ntwo\n");
});

/** Pushes a note to each key, and returns what a pull of a key gives: its notes' texts, or the reason for refusing. */
async function withProjects(server, ...keys) {
  const client = () => server.client({ token: server.token }).sync;
  for (const key of keys) await client().push({ projectKey: key, filePath: "a.md", content: `${key}\n` });
  return (key) =>
    client()
      .pull({ projectKey: key })
      .then(
        ({ files }) => files.map(({ content }) => content),
        ({ reason }) => reason,
      );
}

test("a key that was removed or renamed after the snapshot stays so, and the restore says it", async (t) => {
  const { server, host, backUp } = await setup(t);
  const pull = await withProjects(server, "employer/app", "old");
  const snapshot = await backUp();
  await withProjects(server, "young", "younger");
  await host.succeeds("admin", "remove", "employer/app", "--yes");
  await host.succeeds("admin", "rename", "old", "new", "--yes");
  await host.succeeds("admin", "remove", "young", "--yes");
  await host.succeeds("admin", "rename", "younger", "youngest", "--yes");

  await server.restart(async () =>
    t.regex(
      await host.succeeds("restore", snapshot),
      /employer\/app stays removed.*old stays renamed to new/s,
    ),
  );
  t.deepEqual(await Promise.all(["employer/app", "old", "new", "young", "younger", "youngest"].map(pull)), [
    ...["project_removed", "project_renamed", ["old\n"]],
    ...["project_removed", "project_renamed", []],
  ]);
});

test("a removal that was undone is not repeated, and a reopened key stays open and empty", async (t) => {
  const { server, host, backUp, restore } = await setup(t);
  const pull = await withProjects(server, "undone", "reopened");
  const snapshot = await backUp();
  const { backup } = await host.json("admin", "remove", "undone", "--yes");
  await host.succeeds("admin", "restore", "undone", backup, "--yes");
  await host.succeeds("admin", "remove", "reopened", "--yes");
  await host.succeeds("admin", "reopen", "reopened");

  await restore(snapshot);
  t.deepEqual([await pull("undone"), await pull("reopened")], [["undone\n"], []]);
});

test("however often snapshots are restored, a removal never takes the project that has its key since", async (t) => {
  const { server, host, backUp, restore } = await setup(t);
  const pull = await withProjects(server, "app", "rewrite");
  const before = await backUp();
  await host.succeeds("admin", "remove", "app", "--yes");
  await host.succeeds("admin", "rename", "rewrite", "app", "--yes");
  const after = await backUp();

  for (const snapshot of [before, before, after]) {
    await restore(snapshot);
    t.deepEqual([await pull("app"), await pull("rewrite")], [["rewrite\n"], "project_renamed"]);
  }
});
