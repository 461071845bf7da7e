import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { hasClash } from "../../../src/merge/index.js";
import { createRecallClient, generateDeviceKey } from "../../../src/sdk/index.js";
import { RECALL } from "../../support/cli.js";
import { hostOf } from "../../support/host.js";
import { tempDir } from "../../support/temp.js";
import { firstRelease } from "./first-release.js";
import { install, projectKey, syncInTurn } from "./installation.js";

const old = firstRelease();
const token = "test-root-token";

async function serve(host, port) {
  const { child, ended, printed } = host.start("--port", port);
  const [, url] = await printed(/serving at (\S+),/);
  return { url, token, stop: () => child.kill("SIGTERM") && ended };
}

/** A worker that asks for a job once. From then on the first release hides a stale push's rival in a job. */
async function enrollIdleWorker(t, url) {
  const root = createRecallClient({ url, credential: { token } });
  const { privateKey, publicKey } = generateDeviceKey();
  const { userCode } = await root.enrollment.enroll({ name: "worker", publicKey });
  const { device } = await root.enrollment.approveEnrollment({ userCode, scope: "worker" });
  const worker = createRecallClient({ url, credential: { deviceId: device.id, privateKey } });
  t.teardown(() => [root.close(), worker.close()]);
  await worker.jobs.claimJob({ kinds: ["merge"], claudeCli: { available: true, loggedIn: true } });
  return root;
}

/** All that the first release made: a clash, an open job, a backup, and two machines, one with an unsent edit. */
async function firstReleaseAtWork(t) {
  const dir = tempDir(t);
  const hostWith = (program) =>
    hostOf(t, { dbPath: join(dir, "recall.db") }, { RECALL_TOKEN: token }, program);
  const [oldHost, host] = [hostWith(old.server), hostWith(undefined)];
  const server = await serve(oldHost, "0");
  const [a, b] = [await install(t, server, old.recall, "a"), await install(t, server, old.recall, "b")];
  a.save("tests.md", "Run them on CI.\n");
  a.save("kiln.md", "Fire to cone 6.\n");
  a.save("clay.md", "Use stoneware.\nUse grog.\n");
  await syncInTurn(a, b);
  a.save("tests.md", "Run them on Linux.\n");
  b.save("tests.md", "Run them on macOS.\n");
  for (const machine of [a, b]) await machine.start("sync").ended;

  const root = await enrollIdleWorker(t, server.url);
  const kiln = { projectKey, filePath: "kiln.md" };
  const baseSha256 = (await root.sync.getFile(kiln)).file.sha256;
  await root.sync.push({ ...kiln, baseSha256, content: "Vent first.\nFire to cone 6.\n" });
  t.truthy(
    (await root.sync.push({ ...kiln, baseSha256, content: "Fire to cone 6.\nCool slowly.\n" })).mergeJob,
  );
  const { path: backup } = await oldHost.json("backup");
  await server.stop();
  a.save("clay.md", "Use stoneware.\nWedge it.\n");
  t.is((await a.start("sync").ended).code, 1);
  return { dir, oldHost, host, port: new URL(server.url).port, backup, a, b };
}

async function assertWhole(t, a, b) {
  for (const machine of [a, b]) {
    machine.upgradeTo(RECALL);
    await machine.start("sync").ended;
  }
  t.true(hasClash(b.read("tests.md")));
  t.is(b.read("kiln.md"), "Vent first.\nFire to cone 6.\nCool slowly.\n");
  t.is(b.read("clay.md"), "Use stoneware.\nWedge it.\n");
  t.regex(await a.recall("blame", "kiln.md"), /Vent first/);
}

test("the first release's database and homes upgrade whole, and its backup restores", async (t) => {
  const { host, port, backup, a, b } = await firstReleaseAtWork(t);
  let server = await serve(host, port);
  await assertWhole(t, a, b);
  t.regex(await b.asOwner("audit", "verify"), /The log is sound/);
  await server.stop();

  await host.succeeds("restore", backup);
  server = await serve(host, port);
  await assertWhole(t, a, b);
  await server.stop();
  await host.succeeds("check");
});

test("the first release refuses today's format untouched, and goes back to the upgrade's snapshot", async (t) => {
  const { dir, oldHost, host, port, a, b } = await firstReleaseAtWork(t);
  const server = await serve(host, port);
  await assertWhole(t, a, b);
  await server.stop();
  const upgraded = readFileSync(join(dir, "recall.db"));
  await oldHost.fails(/it has format \d+, and this version reads up to 1; upgrade Recall/);
  t.true(upgraded.equals(readFileSync(join(dir, "recall.db"))));

  const [snapshot] = readdirSync(join(dir, "backups/admin"));
  await oldHost.succeeds("restore", join(dir, "backups/admin", snapshot));
  await serve(oldHost, port);
  for (const machine of [a, b]) {
    machine.upgradeTo(old.recall);
    t.regex((await machine.start("sync").ended).stderr, /what the server lost is sent again/);
  }
  t.is(b.read("clay.md"), "Use stoneware.\nWedge it.\n");
  t.regex(await a.recall("search", "wedge"), /clay\.md/);
});
