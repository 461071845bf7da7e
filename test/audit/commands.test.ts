import { copyFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import test from "ava";
import { systemClock } from "../../src/platform/clock.js";
import { SERVER } from "../../src/store/transaction.js";
import { createMachine } from "../support/cli.js";
import { noteOf } from "../support/notes.js";
import { startServer } from "../support/server.js";
import { tempDir } from "../support/temp.js";

async function setup(t, options = {}) {
  const server = await startServer(t, { clock: systemClock, ...options });
  const laptop = await server.enroll({ name: "laptop" });
  await noteOf(laptop, "a.md").push("one\n");
  await server.root.sync.push({ projectKey: "other", filePath: "b\u001b[2J\n.md", content: "two\n" });
  return {
    server,
    laptop,
    machine: createMachine(t, { RECALL_URL: server.url, RECALL_TOKEN: server.token }),
  };
}

test("log prints a line for each leaf, and keeps a name from driving the terminal", async (t) => {
  const { machine } = await setup(t);
  const lines = (await machine.recall("audit", "log")).trimEnd().split("\n");
  t.is(lines.length, 4);
  t.regex(lines[2], /^ +2 {2}\S+Z {2}device laptop +push +acme\/app a\.md sha256=2c8b08da$/);
  t.true(lines[3].includes(String.raw`other "b\u001b[2J\n.md"`));
});

test("log filters by project, device, action and time, across pages", async (t) => {
  const { server, machine } = await setup(t);
  await server.context.store.write(SERVER, (tx) => {
    for (let n = 0; n < 1100; n++) tx.record({ action: "start", subject: { version: "test" } });
  });
  const seqs = async (...args) =>
    (await machine.recall("audit", "log", "--json", ...args))
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line).seq);
  t.deepEqual(await seqs("--project", "other", "--since", "1h"), [3]);
  t.deepEqual(await seqs("--device", "laptop"), [1, 2]);
  t.deepEqual(await seqs("--action", "approve", "push", "-n", "2"), [2, 3]);
  t.deepEqual(await seqs("--until", "1h"), []);
  t.deepEqual(await seqs("--since", "2999-01-01"), []);
  t.is((await machine.run(["audit", "log", "--action", "psuh"])).code, 2);
});

test("log --follow prints each new leaf that matches", async (t) => {
  const { server, laptop, machine } = await setup(t);
  const follower = machine.start(["audit", "log", "--follow", "--device", "laptop"]);
  await follower.printed(/a\.md/);
  await noteOf(server.root, "root.md").push("three\n");
  await noteOf(laptop, "new.md").push("three\n");
  await follower.printed(/new\.md/);
  follower.child.kill();
  t.notRegex((await follower.ended).stdout, /root\.md/);
});

test("an export verifies without the server, and a tampered one names its leaf", async (t) => {
  const { server, machine } = await setup(t);
  const online = await machine.recall("audit", "verify");
  t.regex(online, /sound: 4 leaves and 1 device signature\./);
  const [, checkpoint, key] = /Checkpoint: (\S+)\nSigned by: +(\S+)/.exec(online);
  await machine.recall("audit", "export", "-o", "log.jsonl");
  await machine.recall("audit", "export", "-o", "log.txt", "--format", "1");
  await server.stop();

  const verify = (...args) => machine.run(["audit", "verify", ...args]);
  t.like(await verify("log.jsonl", "--checkpoint", checkpoint, "--key", key), { code: 0, stdout: online });
  t.is((await verify("log.txt", "--checkpoint", checkpoint)).code, 0);
  t.is((await verify("log.txt", "--checkpoint", checkpoint.replace("4:", "3:"))).code, 1);

  const path = join(machine.home, "log.jsonl");
  writeFileSync(path, readFileSync(path, "utf8").replace("SyncService/Push", "SyncService/Pull"));
  const { code, stdout } = await verify(path, "--json");
  t.is(code, 1);
  t.like(JSON.parse(stdout), { ok: false, seq: 2 });
  t.is((await verify("missing.jsonl")).code, 2);
  t.is((await verify(path, "--checkpoint", "4")).code, 2);
});

test("verify holds the server to what this machine saw, until the owner accepts the restored log", async (t) => {
  const { server, machine } = await setup(t);
  const [backup, dir] = [join(machine.home, "backup.db"), tempDir(t)];
  const sync = () => machine.run(["sync", "--dir", dir, "--project", "acme/app"]);
  await server.restart(() => copyFileSync(server.dbPath, backup));
  await sync();
  await machine.recall("audit", "verify");

  await server.restart(() => copyFileSync(backup, server.dbPath));
  const { code, stdout, stderr } = await machine.run(["audit", "verify"]);
  t.is(code, 1);
  t.regex(stdout + stderr, /cut off.*recall audit reset/s);
  await sync();
  t.is((await machine.run(["audit", "verify"])).code, 1);
  await machine.recall("audit", "reset", "--yes");
  t.is((await machine.run(["audit", "verify"])).code, 0);
});

test("an export that fails leaves the earlier one as it was", async (t) => {
  const { server, machine } = await setup(t);
  const { secret } = await server.root.enrollment.createToken({ name: "ci", expiresInDays: 1 });
  writeFileSync(join(machine.home, "log.jsonl"), "earlier");
  const { code, stderr } = await machine.run(["audit", "export", "-o", "log.jsonl"], {
    env: { RECALL_TOKEN: secret },
  });
  t.is(code, 1);
  t.regex(stderr, /admin scope/);
  t.deepEqual(readdirSync(machine.home), ["log.jsonl"]);
  t.is(readFileSync(join(machine.home, "log.jsonl"), "utf8"), "earlier");
});

test("recall-server check runs beside the server, and exits 1 once a row is edited", async (t) => {
  const { server, machine } = await setup(t, { check: false });
  const program = resolve("dist/src/cli/recall-server.js");
  const check = (...args) => machine.run(["check", ...args], { program });
  const sound = await check("--db", server.dbPath);
  t.is(sound.code, 0);
  const [, checkpoint] = /Checkpoint: (\S+)/.exec(sound.stdout);
  t.regex((await check(server.dbPath, "--checkpoint", checkpoint.replace("4:", "5:"))).stdout, /cut off/);

  server.context.store.connection.exec("UPDATE devices SET scope = 'admin'");
  const { code, stdout } = await check(server.dbPath, "--json");
  t.is(code, 1);
  t.regex(JSON.parse(stdout).problems.join(), /has scope "admin"/);
});
