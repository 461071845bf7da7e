import test from "ava";
import { MINUTE_MS } from "../../src/platform/clock.js";
import { fingerprint, generateDeviceKey } from "../../src/signing/keys.js";
import { startServer } from "../support/server.js";

const DEVICE =
  "id name scope ephemeral agent fingerprint public_key authkey_id created_at last_seen revoked_at";
const AUTHKEY = "id tag ephemeral max_devices created_at expires_at revoked_at";

async function start(t) {
  const server = await startServer(t);
  return {
    server,
    /** Expects 200 with exactly these keys, in this order. */
    async ok(route, body, keys, options) {
      const { status, json, headers } = await server.http(route, body, options);
      t.is(status, 200, json.error);
      t.is(Object.keys(json).join(" "), keys, route);
      return { ...json, cacheControl: headers.get("cache-control") };
    },
    async fails(route, body, status, text, options) {
      const answer = await server.http(route, body, options);
      t.is(answer.status, status, route);
      t.regex(answer.json.error, text);
    },
  };
}

test("a machine enrolls by code, is listed and is revoked, in protocol 1's shapes and leaves", async (t) => {
  const { server, ok, fails } = await start(t);
  const { publicKey, privateKey } = generateDeviceKey();
  const ask = { name: "laptop", public_key: publicKey, agent: "curl" };
  const asked = await ok("POST /v1/devices/enroll", ask, "enrollment_id user_code expires_in interval", {
    credential: null,
  });
  t.like(asked, { expires_in: 900, interval: 5, cacheControl: "no-store" });
  const { user_code, enrollment_id } = asked;
  await fails("POST /v1/devices/enroll/poll", { enrollment_id }, 400, /^authorization_pending$/);
  await fails("POST /v1/devices/enroll/poll", { enrollment_id }, 400, /^slow_down$/);

  const pending = await ok(
    `GET /v1/devices/pending/${user_code}`,
    undefined,
    "user_code name agent fingerprint expires_in",
  );
  t.like(pending, { fingerprint: fingerprint(publicKey), cacheControl: "no-store" });
  const device = await ok("POST /v1/devices/approve", { user_code, scope: "admin" }, DEVICE);
  t.like(device, { ephemeral: false, authkey_id: null, last_seen: null, revoked_at: null });
  const polled = await ok("POST /v1/devices/enroll/poll", { enrollment_id }, "device_id scope");
  t.like(polled, { device_id: device.id, scope: "admin", cacheControl: "no-store" });

  const signed = { credential: { deviceId: device.id, privateKey } };
  await ok("GET /v1/devices/me", undefined, "device_id name scope ephemeral", signed);
  const { devices } = await ok("GET /v1/devices", undefined, "devices", signed);
  t.is(Object.keys(devices[0]).join(" "), DEVICE);
  await ok(`POST /v1/devices/${device.id}/revoke`, "", DEVICE, signed);
  await fails("GET /v1/devices/me", undefined, 401, /^unauthorized: this device has been revoked$/, signed);

  t.like(server.leaves().slice(1), [
    { v: 1, action: "approve", request: null },
    { v: 1, action: "revoke", actor: { id: device.id }, request: { body: "" } },
  ]);
});

test("an authkey is made, used, listed and revoked, in protocol 1's shapes and leaves", async (t) => {
  const { server, ok, fails } = await start(t);
  const keys = "id key tag ephemeral max_devices created_at expires_at";
  const made = await ok("POST /v1/authkeys", { expires_in_days: 7 }, keys);
  t.like(made, { tag: "", ephemeral: true, max_devices: 25, cacheControl: "no-store" });
  t.regex(made.key, /^recall-ak-[a-z2-7]{52}$/);

  const ask = { name: "unused", public_key: generateDeviceKey().publicKey, authkey: made.key };
  t.regex(
    (await ok("POST /v1/devices/enroll", ask, "device_id name scope ephemeral")).name,
    /^device-[a-z2-7]{8}$/,
  );
  const { authkeys } = await ok("GET /v1/authkeys", undefined, "authkeys");
  t.is(Object.keys(authkeys[0]).join(" "), AUTHKEY);
  await ok(`POST /v1/authkeys/${made.id}/revoke`, " \r\n", AUTHKEY);
  await fails("POST /v1/devices/enroll", ask, 401, /authkey/);
  t.deepEqual(
    server.leaves().map(({ v }) => v),
    [1, 1, 1, 1],
  );

  const small = await ok("POST /v1/authkeys", { expires_in_days: 7, max_devices: 1, ephemeral: false }, keys);
  const enroll = { ...ask, authkey: small.key };
  t.false((await ok("POST /v1/devices/enroll", enroll, "device_id name scope ephemeral")).ephemeral);
  await fails("POST /v1/devices/enroll", enroll, 403, /already has/);
});

test("refusals have the statuses and words that protocol 1's clients act on", async (t) => {
  const { server, ok, fails } = await start(t);
  await server.enroll({ name: "laptop" });
  const ask = { name: "laptop", public_key: generateDeviceKey().publicKey };
  const [denied, expired] = await Promise.all(
    [1, 2].map(async () => (await server.http("POST /v1/devices/enroll", ask)).json),
  );

  await fails("POST /v1/devices/approve", denied, 409, /already exists/);
  await fails("POST /v1/devices/approve", { ...denied, fingerprint: "SHA256:x" }, 409, /fingerprint/);
  await fails("POST /v1/devices/approve", { ...denied, scope: "" }, 400, /scope/);
  await ok("POST /v1/devices/deny", denied, "user_code name denied");
  await fails("POST /v1/devices/deny", denied, 409, /already denied/);
  server.clock.advance(15 * MINUTE_MS);
  await fails("POST /v1/devices/approve", expired, 410, /expired/);
  await fails("POST /v1/devices/enroll/poll", denied, 400, /^access_denied$/);
  await fails("POST /v1/devices/enroll/poll", expired, 400, /^expired_token$/);
  await fails("POST /v1/devices/enroll/poll", { enrollment_id: "enr_none" }, 400, /^invalid_grant$/);

  await fails("GET /v1/devices/pending/BCD", undefined, 400, /8 letters/);
  await fails("GET /v1/devices/pending/BCDF-GHJK", undefined, 404, /with that code/);
  await fails("GET /v1/devices/me", undefined, 404, /not a device/);
  await fails("POST /v1/devices/dev_none/revoke", {}, 404, /no such device/);
  await fails("POST /v1/authkeys/ak_none/revoke", {}, 404, /no authkey/);
  await fails("POST /v1/authkeys", {}, 400, /expires_in_days/);
  await fails("POST /v1/devices/enroll", { ...ask, agent: "x".repeat(8192) }, 413, /8192 bytes/);
});
