import test from "ava";
import { HOUR_MS, isoTime, MINUTE_MS, SECOND_MS } from "../../src/platform/clock.js";
import { fingerprint, generateDeviceKey } from "../../src/signing/keys.js";
import { insertEnrollment } from "../../src/store/devices.js";
import { SERVER } from "../../src/store/transaction.js";
import { outcomes, refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";
import { askForCode, leavesOf } from "./machines.js";

test("an approved code becomes a device that signs, and its key is in the log", async (t) => {
  const server = await startServer(t);
  const { userCode, poll, publicKey, privateKey } = await askForCode(server, "  Zoe\u0308's laptop ");
  t.regex(userCode, /^[BCDFGHJ-NP-TV-XZ]{4}-[BCDFGHJ-NP-TV-XZ]{4}$/);
  await refused(t, poll(), "authorization_pending");

  server.clock.advance(100 * SECOND_MS);
  const typed = userCode.toLowerCase().replace("-", " ");
  const { enrollment } = await server.root.enrollment.getEnrollment({ userCode: typed });
  t.like(enrollment, { userCode, name: "Zoë's laptop", fingerprint: fingerprint(publicKey), expiresIn: 800 });
  t.deepEqual((await server.root.enrollment.listEnrollments({})).enrollments, [enrollment]);
  t.is(server.leaves().length, 1, "only the server's start");

  const { device } = await server.root.enrollment.approveEnrollment({ userCode: typed });
  t.like(await poll(), { deviceId: device.id, scope: "sync" });
  const own = await server.client({ deviceId: device.id, privateKey }).enrollment.getOwnDevice({});
  t.like(own, { name: "Zoë's laptop", scope: "sync", ephemeral: false });
  t.like(server.leaves().at(-1), {
    action: "approve",
    actor: { kind: "operator" },
    subject: { device_id: device.id, public_key: publicKey, user_code: userCode, authkey_id: null },
  });
});

test("polling too soon slows a machine down, with a second of slack", async (t) => {
  const server = await startServer(t);
  const { poll } = await askForCode(server);
  await refused(t, poll(), "authorization_pending");
  for (const [ms, reason] of [
    [3999, "slow_down"],
    [3999, "slow_down"],
    [4000, "authorization_pending"],
  ]) {
    server.clock.advance(ms);
    await refused(t, poll(), reason);
  }
  await refused(t, server.root.enrollment.pollEnrollment({ enrollmentId: "enr_none" }), "invalid_grant");
});

test("a decision is final", async (t) => {
  const server = await startServer(t);
  const { enrollment } = server.root;
  const [approved, denied] = [await askForCode(server, "one"), await askForCode(server, "two")];
  const { device } = await enrollment.approveEnrollment({ userCode: approved.userCode });
  await enrollment.denyEnrollment({ userCode: denied.userCode });

  for (const { userCode } of [approved, denied]) {
    for (const call of [enrollment.getEnrollment, enrollment.approveEnrollment, enrollment.denyEnrollment]) {
      await refused(t, call({ userCode }), "code_decided");
    }
  }
  await refused(t, denied.poll(), "access_denied");
  t.is(leavesOf(server, "approve", "deny").length, 2);

  await enrollment.revokeDevice({ deviceId: device.id });
  await refused(t, approved.poll(), "access_denied");
});

test("a code lasts 15 minutes, an approval outlasts it, and both are swept an hour later", async (t) => {
  const server = await startServer(t);
  const { enrollment } = server.root;
  const [early, late] = [await askForCode(server, "early"), await askForCode(server, "late")];
  await server.advance(15 * MINUTE_MS - 1);
  await enrollment.approveEnrollment({ userCode: early.userCode });
  await server.advance(1);

  for (const call of [enrollment.getEnrollment, enrollment.approveEnrollment, enrollment.denyEnrollment]) {
    await refused(t, call({ userCode: late.userCode }), "code_expired");
  }
  await server.advance(HOUR_MS);
  await refused(t, late.poll(), "expired_token");
  t.is((await early.poll()).scope, "sync");

  await server.advance(10 * MINUTE_MS);
  await refused(t, late.poll(), "invalid_grant");
  await refused(t, early.poll(), "invalid_grant");
});

test("after a refused approval the code still waits", async (t) => {
  const server = await startServer(t);
  const { userCode, publicKey } = await askForCode(server);
  const approve = (request) => server.root.enrollment.approveEnrollment({ userCode, ...request });

  await refused(
    t,
    approve({ fingerprint: fingerprint(generateDeviceKey().publicKey) }),
    "fingerprint_mismatch",
  );
  await refused(t, approve({ fingerprint: "" }), "fingerprint_mismatch");
  await refused(t, approve({ scope: "root" }), "invalid_argument");
  await refused(t, approve({ scope: "admin", limits: { readOnly: true } }), "invalid_argument");
  t.is(server.leaves().length, 1);
  t.is((await approve({ scope: "worker", fingerprint: fingerprint(publicKey) })).device.scope, "worker");
});

test("a name that reads like a live device's is refused", async (t) => {
  const server = await startServer(t);
  const { enrollment } = server.root;
  const { id } = await server.enroll({ name: "Laptop" });
  const waiting = [];
  for (const name of ["LAPTOP", "1aptop", "L\u0430ptop", "\uff2captop", "Lapt0p"]) {
    const { userCode } = await askForCode(server, name);
    await refused(t, enrollment.approveEnrollment({ userCode }), "name_taken");
    waiting.push(userCode);
  }
  await enrollment.revokeDevice({ deviceId: id });
  t.is((await enrollment.approveEnrollment({ userCode: waiting[0] })).device.name, "LAPTOP");
});

test("a hidden character, a bad length or a weak key is refused", async (t) => {
  const server = await startServer(t);
  const good = { name: "laptop", publicKey: generateDeviceKey().publicKey };
  for (const bad of [
    ...["", "   ", "x".repeat(65), "lap\u200btop", "lap\ntop", "\u202epotpal", "\u001b[2J"].map((name) => ({
      name,
    })),
    { agent: "x".repeat(257) },
    { publicKey: `${good.publicKey}=` },
    { publicKey: good.publicKey.slice(1) },
    { publicKey: Buffer.alloc(32).toString("base64url") },
    { publicKey: Buffer.alloc(32, 0xff).toString("base64url") },
  ]) {
    await refused(t, server.root.enrollment.enroll({ ...good, ...bad }), "invalid_argument");
  }
});

test("five codes may wait from one address, counting an IPv6 /64 as one", async (t) => {
  const server = await startServer(t, { env: { RECALL_TRUSTED_IP_HEADER: "x-real-ip" } });
  const ask = (address) => askForCode(server, "laptop", { headers: { "x-real-ip": address } });
  const first = await ask("2001:db8::1");
  for (let host = 2; host <= 5; host++) await ask(`2001:db8::${host}`);

  await refused(t, ask("2001:db8::6"), "rate_limited");
  await ask("2001:db8:0:1::6");
  await server.root.enrollment.denyEnrollment({ userCode: first.userCode });
  await ask("2001:db8::6");
});

test("a thousand codes may wait in all, until they expire", async (t) => {
  const server = await startServer(t);
  const row = { name: "other", publicKey: generateDeviceKey().publicKey, agent: "", address: "192.0.2.1" };
  await server.context.store.write(SERVER, (tx) => {
    const expiresAt = isoTime(tx.now + MINUTE_MS);
    for (let n = 0; n < 999; n++)
      insertEnrollment(tx, { ...row, id: `enr_${n}`, userCode: `${n}`, expiresAt });
  });
  await askForCode(server);
  await refused(t, askForCode(server), "overloaded");
  server.clock.advance(MINUTE_MS);
  await askForCode(server);
});

test("approve against deny has one winner, and the machine hears that one", async (t) => {
  const server = await startServer(t);
  const { approveEnrollment, denyEnrollment } = server.root.enrollment;
  for (const calls of [
    [approveEnrollment, denyEnrollment],
    [denyEnrollment, approveEnrollment],
  ]) {
    const { userCode, poll } = await askForCode(server, `laptop ${server.leaves().length}`);
    const before = server.leaves().length;
    t.deepEqual(await outcomes(calls.map((call) => call({ userCode }))), ["code_decided", "ok"]);
    const [leaf, ...others] = server.leaves().slice(before);
    t.deepEqual(others, []);
    t.deepEqual(await outcomes([poll()]), [leaf.action === "approve" ? "ok" : "access_denied"]);
  }
});

test("of two devices of one name, approved at once, one gets it", async (t) => {
  const server = await startServer(t);
  const machines = [await askForCode(server, "laptop"), await askForCode(server, "Laptop")];
  const approvals = machines.map(({ userCode }) => server.root.enrollment.approveEnrollment({ userCode }));
  t.deepEqual(await outcomes(approvals), ["name_taken", "ok"]);
  t.is(leavesOf(server, "approve").length, 1);
});
