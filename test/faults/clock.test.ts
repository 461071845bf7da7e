import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import test from "ava";
import { DAY_MS, HOUR_MS, isoTime, MINUTE_MS, SECOND_MS } from "../../src/platform/clock.js";
import { sha256 } from "../../src/protocol/sha256.js";
import { snapshotPath } from "../../src/server/snapshots.js";
import { createAuthkey, enrollWith } from "../access/machines.js";
import { claim, jobOf, queueJob, startQueue } from "../jobs/queue.js";
import { createTestClock } from "../support/clock.js";
import { hostOf } from "../support/host.js";
import { projectKey } from "../support/notes.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";

const JUMP_MS = 400 * DAY_MS;

/** Like a real clock, this one can be set without its timers or its uptime noticing. */
function createSettableClock() {
  const real = createTestClock();
  const clock = {
    ...real,
    offset: 0,
    boot: "first",
    real: real.now,
    now: () => real.now() + clock.offset,
    uptime: () => ({ boot: clock.boot, ms: real.now() }),
  };
  return clock;
}

async function setup(t, { offset = 0, env = {} } = {}) {
  const clock = Object.assign(createSettableClock(), { offset });
  const server = await startServer(t, { clock, env });
  const root = () => server.client({ token: server.token });
  let base: string | undefined;
  return {
    server,
    clock,
    root,
    setClock: (ms) => server.restart(() => (clock.offset = ms)),
    /** Writes an hour from now, lets another pass, and returns the real time of the write. */
    async write(content) {
      await server.advance(HOUR_MS);
      await root().sync.push({ projectKey, filePath: "a.md", content, baseSha256: base });
      base = sha256(content);
      await server.advance(HOUR_MS);
      return clock.real() - HOUR_MS;
    },
    dates: async () =>
      (await root().sync.listVersions({ projectKey })).versions
        .map(({ createdAt }) => Date.parse(createdAt))
        .reverse(),
    trouble: async () =>
      (await root().status.getHealth({})).troubles.find(({ kind }) => kind === "clock")?.message,
  };
}

for (const how of ["stopped", "running"]) {
  test(`versions get their real times back when a ${how} server's clock is corrected`, async (t) => {
    const { server, clock, root, write, dates, trouble } = await setup(t);
    async function setClock(ms) {
      const set = () => {
        clock.offset = ms;
        clock.advance(7 * MINUTE_MS);
      };
      await (how === "stopped" ? server.restart(set) : set());
      await server.advance(SECOND_MS);
    }
    const times = [await write("before\n")];
    await setClock(JUMP_MS);
    t.regex(await trouble(), /moved 400 days ahead/);
    times.push(await write("during\n"), await write("still during\n"));
    await setClock(0);
    times.push(await write("after\n"));

    t.deepEqual(await dates(), times);
    for (const [index, content] of ["before\n", "during\n", "still during\n", "after\n"].entries()) {
      await root().sync.restoreProject({ projectKey, at: isoTime(times[index] + MINUTE_MS) });
      t.is((await root().sync.getFile({ projectKey, filePath: "a.md" })).file.content, content);
    }
    t.true(Date.parse(server.leaves().at(-1).at) > times[0] + JUMP_MS);
    t.regex(await trouble(), /was 400 days ahead/);
    t.is(server.logs.filter(({ msg }) => /was 400 days ahead/.test(msg)).length, 1);
    for (let day = 0; day < 3; day++) await server.advance(DAY_MS);
    t.is(await trouble(), undefined);
  });
}

test("across a reboot, versions are dated late by the time that the server was stopped", async (t) => {
  const { server, clock, write, dates, setClock } = await setup(t);
  const before = await write("before\n");
  await setClock(JUMP_MS);
  const during = await write("during\n");
  await server.restart(() => Object.assign(clock, { offset: 0, boot: "second" }).advance(MINUTE_MS));
  t.deepEqual(await dates(), [before, during + MINUTE_MS]);
});

test("a server that began under a wrong clock comes back too, as often as it happens", async (t) => {
  const { write, dates, setClock } = await setup(t, { offset: JUMP_MS });
  const times = [await write("first\n")];
  for (const offset of [0, JUMP_MS / 2, 0]) {
    await setClock(offset);
    times.push(await write(`${times.length}\n`));
  }
  t.deepEqual(await dates(), times);
});

test("tokens and authkeys from before, during and after a jump last their 90 real days", async (t) => {
  const { server, clock, root, setClock } = await setup(t);
  const secrets = [];
  for (const offset of [0, JUMP_MS, 0]) {
    await setClock(offset);
    const name = `token-${secrets.length}`;
    secrets.push((await root().enrollment.createToken({ name, expiresInDays: 90 })).secret);
    await root().enrollment.createAuthkey({ tag: name, expiresInDays: 90 });
  }
  const { authkeys } = await root().enrollment.listAuthkeys({});
  t.deepEqual(
    authkeys.map(({ expiresAt }) => Date.parse(expiresAt)),
    Array(3).fill(clock.real() + 90 * DAY_MS),
  );

  const pull = (token) => server.client({ token }).sync.pull({ projectKey });
  await server.advance(89 * DAY_MS);
  for (const token of secrets) await pull(token);
  await server.advance(DAY_MS);
  for (const token of secrets) await refused(t, pull(token), "unauthenticated");
});

test("a jump sweeps no device, revoked or not, and lets no request be played again", async (t) => {
  const { server, root, setClock } = await setup(t);
  const { key } = await createAuthkey(server);
  const [kept, revoked] = [await enrollWith(server, key), await enrollWith(server, key)];
  await root().enrollment.revokeDevice({ deviceId: revoked.id });
  const owner = await server.enroll({ scope: "admin" });
  const headers = server.headersFor(owner.credential, "GET", "/admin/stats");
  const play = async () =>
    (await server.http("GET /admin/stats", undefined, { credential: null, headers })).status;
  t.is(await play(), 200);

  await setClock(JUMP_MS);
  await setClock(JUMP_MS + 9 * DAY_MS);
  await setClock(0);
  await t.notThrowsAsync(kept.enrollment.getOwnDevice({}));
  await refused(t, revoked.enrollment.getOwnDevice({}), "device_revoked");
  t.is(await play(), 401);
});

test("after a real outage, new devices are swept as usual, and the old ones later", async (t) => {
  const { server, clock, root } = await setup(t);
  const { key } = await createAuthkey(server, { expiresInDays: 90 });
  const old = await enrollWith(server, key);
  const devices = async () => (await root().enrollment.listDevices({})).devices.map(({ id }) => id);
  await server.restart(() => clock.advance(3 * DAY_MS));
  await enrollWith(server, key);

  for (let day = 0; day < 2; day++) await server.advance(DAY_MS);
  t.deepEqual(await devices(), [old.id]);
  await server.advance(DAY_MS);
  t.deepEqual(await devices(), []);
});

test("snapshots from a jump get their real names, and are pruned in their turn", async (t) => {
  const env = { RECALL_BACKUP_INTERVAL_HOURS: "24", RECALL_BACKUP_KEEP: "2" };
  const { server, clock, setClock } = await setup(t, { env });
  const start = clock.real();
  const requireSnapshotsAt = (...hours) =>
    t.deepEqual(
      readdirSync(join(server.dir, "backups")),
      hours.map((hour) => basename(snapshotPath("", start + hour * HOUR_MS))),
    );
  await server.advance(HOUR_MS);
  await setClock(JUMP_MS);
  await server.advance(HOUR_MS);
  await setClock(0);
  requireSnapshotsAt(0, 1);
  await server.advance(DAY_MS);
  requireSnapshotsAt(1, 26);
});

test("a lease from a jump runs out in real time", async (t) => {
  const { server, worker } = await startQueue(t);
  await server.restart(() => server.clock.advance(JUMP_MS));
  await queueJob(server);
  const job = await claim(worker);
  await server.restart(() => server.clock.advance(-JUMP_MS));
  t.is((await jobOf(server, job.id)).state, "leased");
  await server.advance(HOUR_MS);
  t.not((await jobOf(server, job.id)).state, "leased");
});

test("a project that the host brings back after a jump can be restored to a time", async (t) => {
  const { server, write } = await setup(t);
  await write("text\n");
  const snapshot = (await hostOf(t, server).json("backup")).path;
  const other = await setup(t, { offset: JUMP_MS });
  await other.setClock(0);
  await hostOf(t, other.server).succeeds("admin", "restore", projectKey, snapshot, "--yes");
  const at = isoTime(Date.now() + DAY_MS);
  t.like(await other.root().sync.restoreProject({ projectKey, at }), { restored: [], deleted: [] });
});

for (const [where, offset] of [
  ["in 1970", -Date.now()],
  ["among the versions", -15 * DAY_MS],
  ["before all of them", -100 * DAY_MS],
] as const) {
  test(`a clock that is wrongly ${where} rewrites nothing, and is named`, async (t) => {
    const { server, write, dates, trouble, setClock } = await setup(t);
    const times = [];
    for (let week = 0; week < 4; week++) {
      await server.advance(7 * DAY_MS);
      times.push(await write(`${week}\n`));
    }
    await setClock(offset);
    t.regex(await trouble(), /days behind.*accept-clock/);
    await write("meanwhile\n");
    await setClock(0);
    t.deepEqual(await dates(), [...times, times.at(-1)]);
    t.is(await trouble(), undefined);
  });
}

test("the owner can say that a clock is right, which the server could not tell", async (t) => {
  const { server, clock, write, dates, trouble, setClock } = await setup(t, { offset: JUMP_MS });
  await write("first\n");
  await server.advance(30 * DAY_MS);
  await write("second\n");
  // Host commands go by this machine's time.
  await setClock(Date.now() - clock.real());
  const host = hostOf(t, server);
  t.regex(await host.succeeds("accept-clock", "--dry-run"), /Would move .* 430 days/);
  t.regex(await trouble(), /behind/);

  await host.succeeds("accept-clock", "--yes");
  const [first, second] = await dates();
  t.true(second <= Date.now());
  t.is(second - first, 30 * DAY_MS + 2 * HOUR_MS);
  t.regex(await trouble(), /was 430 days ahead/);
});
