import { readFileSync } from "node:fs";
import test from "ava";
import { DAY_MS } from "../../src/platform/clock.js";
import { outcomes, refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";
import { createAuthkey, createToken, enrollWith, findDevice, leavesOf } from "./machines.js";

test("an authkey enrolls a device with nobody there, and is credited in the log", async (t) => {
  const server = await startServer(t);
  const { id, key, expiresAt } = await createAuthkey(server, { tag: "cloud" });
  const device = await enrollWith(server, key);

  t.is(device.name, `cloud-${device.id.slice(4, 12)}`);
  const own = await device.enrollment.getOwnDevice({});
  t.like(own, { scope: "sync", ephemeral: true, authkeyExpiresAt: expiresAt });
  t.like(server.leaves().at(-1), {
    action: "enroll",
    actor: { kind: "authkey", id, tag: "cloud" },
    subject: { device_id: device.id, authkey_id: id, user_code: null },
  });
});

test("the secret of an authkey or a token is shown once, and kept nowhere", async (t) => {
  const server = await startServer(t);
  const { key } = await createAuthkey(server);
  const script = await createToken(server);
  await enrollWith(server, key);
  await script.sync.pull({ projectKey: "acme/app" });
  const lists = [await server.root.enrollment.listAuthkeys({}), await server.root.enrollment.listTokens({})];
  await server.stop();

  const kept = JSON.stringify([lists, server.logs]) + readFileSync(server.dbPath, "latin1");
  t.true(kept.includes(script.id));
  for (const secret of [key, script.credential.token]) t.false(kept.includes(secret.slice(-52)));
});

test("an unknown, expired or revoked authkey enrolls nothing", async (t) => {
  const server = await startServer(t);
  const [short, withdrawn] = [await createAuthkey(server, { expiresInDays: 1 }), await createAuthkey(server)];
  await server.root.enrollment.revokeAuthkey({ authkeyId: withdrawn.id });
  server.clock.advance(DAY_MS - 1);
  await enrollWith(server, short.key);
  server.clock.advance(1);

  for (const key of ["", "recall-ak-unknown", short.key, withdrawn.key]) {
    const { message } = await refused(t, enrollWith(server, key), "authkey_invalid");
    t.notRegex(message, /revoked|unknown device/, "words that make a worker give up");
  }
  t.is(leavesOf(server, "enroll").length, 1);
});

test("an authkey's last place goes to one machine, and revoking it frees the place", async (t) => {
  const server = await startServer(t);
  const { key } = await createAuthkey(server, { maxDevices: 2 });
  const first = await enrollWith(server, key);
  const race = [1, 2, 3].map(() => enrollWith(server, key));
  t.deepEqual(await outcomes(race), ["authkey_full", "authkey_full", "ok"]);

  await server.root.enrollment.revokeDevice({ deviceId: first.id });
  await enrollWith(server, key);
  t.is(leavesOf(server, "enroll").length, 3);
});

test("an authkey is revoked alone, or with its devices in one leaf, and a repeat appends none", async (t) => {
  const server = await startServer(t);
  const { id: authkeyId, key } = await createAuthkey(server);
  const devices = [await enrollWith(server, key), await enrollWith(server, key)];
  const bystander = await enrollWith(server, (await createAuthkey(server)).key);
  const revoke = (revokeDevices) => server.root.enrollment.revokeAuthkey({ authkeyId, revokeDevices });

  const { authkey } = await revoke(false);
  await revoke(false);
  await devices[0].enrollment.getOwnDevice({});

  server.clock.advance(1000);
  const ids = devices.map(({ id }) => id);
  t.like(await revoke(true), { authkey, revokedDevices: ids });
  t.deepEqual((await revoke(true)).revokedDevices, []);
  for (const device of devices) await refused(t, device.enrollment.getOwnDevice({}), "device_revoked");
  t.is((await findDevice(server, bystander.id)).revokedAt, undefined);
  t.deepEqual(
    leavesOf(server, "authkey_revoke", "revoke").map(({ subject }) => subject),
    [
      { authkey_id: authkeyId, revoke_devices: false, revoked_devices: [] },
      { authkey_id: authkeyId, revoke_devices: true, revoked_devices: ids },
    ],
  );
});

test("an authkey's fields are bounded", async (t) => {
  const server = await startServer(t);
  for (const bad of [
    { expiresInDays: 0 },
    { expiresInDays: 366 },
    { maxDevices: 0 },
    { tag: "x".repeat(33) },
    { limits: { projects: [""] } },
    { limits: { projects: ["acme/* "] } },
    { limits: { projects: Array(33).fill("acme/*") } },
  ]) {
    await refused(t, createAuthkey(server, bad), "invalid_argument");
  }
  t.is(server.leaves().length, 1);
});

test("a list comes in pages, newest first", async (t) => {
  const server = await startServer(t);
  for (const tag of ["a", "b", "c"]) await createAuthkey(server, { tag });
  const first = await server.root.enrollment.listAuthkeys({ pageSize: 2 });
  const second = await server.root.enrollment.listAuthkeys({ pageSize: 2, pageToken: first.nextPageToken });
  t.deepEqual(
    [first, second].map(({ authkeys }) => authkeys.map(({ tag }) => tag)),
    [["c", "b"], ["a"]],
  );
  t.is(second.nextPageToken, "");
});
