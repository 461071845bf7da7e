import test from "ava";
import { DAY_MS, HOUR_MS, isoTime, MINUTE_MS, SECOND_MS } from "../../src/platform/clock.js";
import { HEARTBEAT_MS } from "../../src/protocol/limits.js";
import { openStream, projectKey } from "../support/notes.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";
import { createAuthkey, enrollWith, findDevice, leavesOf } from "./machines.js";

test("only idle ephemeral devices are swept, each with its leaf", async (t) => {
  const server = await startServer(t);
  const { key } = await createAuthkey(server);
  const [idle, alsoIdle, busy] = await Promise.all([1, 2, 3].map(() => enrollWith(server, key)));
  const lasting = await enrollWith(server, (await createAuthkey(server, { ephemeral: false })).key);
  const approved = await server.enroll();

  await server.advance(23 * HOUR_MS);
  await busy.enrollment.getOwnDevice({});
  t.deepEqual(leavesOf(server, "sweep"), []);
  await server.advance(2 * HOUR_MS);

  t.deepEqual(
    new Set(leavesOf(server, "sweep").map(({ actor, subject }) => `${actor.kind} ${subject.device_id}`)),
    new Set([`server ${idle.id}`, `server ${alsoIdle.id}`]),
  );
  await refused(t, idle.enrollment.getOwnDevice({}), "unknown_device");
  for (const kept of [busy, lasting, approved]) await kept.enrollment.getOwnDevice({});
});

test("a revoked device is not forgotten while its authkey could enroll it again", async (t) => {
  const server = await startServer(t);
  const device = await enrollWith(server, (await createAuthkey(server, { expiresInDays: 3 })).key);
  await server.root.enrollment.revokeDevice({ deviceId: device.id });

  await server.advance(2 * DAY_MS);
  await refused(t, device.enrollment.getOwnDevice({}), "device_revoked");
  await server.advance(2 * DAY_MS);
  await refused(t, device.enrollment.getOwnDevice({}), "unknown_device");
});

test("last_seen is right to within a minute, and makes no leaf", async (t) => {
  const server = await startServer(t);
  const device = await server.enroll();
  const [start, leaves] = [server.clock.now(), server.leaves().length];
  async function seenAfter(ms) {
    server.clock.advance(ms);
    await device.enrollment.getOwnDevice({});
    return (await findDevice(server, device.id)).lastSeen;
  }

  t.is((await findDevice(server, device.id)).lastSeen, undefined);
  t.is(await seenAfter(0), isoTime(start));
  t.is(await seenAfter(59 * SECOND_MS), isoTime(start));
  t.is(await seenAfter(SECOND_MS), isoTime(start + MINUTE_MS));
  t.is(server.leaves().length, leaves);
});

test("an open stream keeps its device fresh, and so from the sweep", async (t) => {
  const server = await startServer(t, { env: { RECALL_EPHEMERAL_DEVICE_TTL_HOURS: "1" } });
  const device = await enrollWith(server, (await createAuthkey(server)).key);
  const next = openStream(t, (options) => device.sync.watch({ projectKey }, options));
  await next();

  for (const step of [...Array(8).fill(HEARTBEAT_MS), ...Array(8).fill(10 * MINUTE_MS)]) {
    await server.advance(step);
    await next();
    const { lastSeen } = await findDevice(server, device.id);
    t.true(server.clock.now() - Date.parse(lastSeen) + HEARTBEAT_MS <= MINUTE_MS);
  }
  t.deepEqual(leavesOf(server, "sweep"), []);
});
