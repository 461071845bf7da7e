import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { request } from "node:http";
import test from "ava";
import { noteOf, openStream, projectKey } from "../support/notes.js";
import { outcomes, refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";
import { createAuthkey, createToken, enrollWith, leavesOf } from "./machines.js";

/** Each returns a client, what takes its access away, and the reason that it is refused for afterwards. */
const WAYS_OUT = {
  async "revoking a device"(server) {
    const client = await server.enroll();
    return [client, () => server.root.enrollment.revokeDevice({ deviceId: client.id }), "device_revoked"];
  },
  async "a gRPC device revoking itself"(server) {
    const client = await server.enroll({ protocol: "grpc" });
    return [client, () => client.enrollment.revokeOwnDevice({}), "device_revoked"];
  },
  async "revoking an authkey with its devices"(server) {
    const { id: authkeyId, key } = await createAuthkey(server);
    const revoke = () => server.root.enrollment.revokeAuthkey({ authkeyId, revokeDevices: true });
    return [await enrollWith(server, key), revoke, "device_revoked"];
  },
  async "revoking a token"(server) {
    const client = await createToken(server);
    return [client, () => server.root.enrollment.revokeToken({ tokenId: client.id }), "unauthenticated"];
  },
  async "narrowing limits"(server) {
    const client = await server.enroll();
    const limits = { projects: ["other/*"] };
    return [client, () => server.root.enrollment.setLimits({ id: client.id, limits }), "project_forbidden"];
  },
};

for (const [way, prepare] of Object.entries(WAYS_OUT)) {
  // The clock stands still, so it is not a heartbeat that ends the stream.
  test(`${way} ends an open stream at once`, async (t) => {
    const server = await startServer(t);
    const [client, revoke, reason] = await prepare(server);
    const next = openStream(t, (options) => client.sync.watch({ projectKey }, options));
    await next();
    await revoke();
    await refused(t, next(), reason);
  });

  test(`no write commits after ${way}`, async (t) => {
    const server = await startServer(t);
    const [client, revoke, reason] = await prepare(server);
    const push = (n) => noteOf(client, `${n}.md`).push("line\n");
    const writers = Array.from({ length: 8 }, async (_, writer) => {
      for (let n = 0; n < 500; n++) await push(`${writer}-${n}`);
    });
    const ended = outcomes(writers);
    await push("first");
    await revoke();

    t.deepEqual(await ended, Array(8).fill(reason));
    t.regex(server.leaves().at(-1).action, /revoke|limits_set/);
  });
}

test("a stream that is busy sending when its device is revoked ends all the same", async (t) => {
  const server = await startServer(t);
  const device = await server.enroll({ protocol: "grpc" });
  const next = openStream(t, (options) => device.sync.watch({ projectKey }, options));
  await next();
  // More than HTTP/2 lets through to a reader that is not reading.
  await noteOf(server.root).push(randomBytes(1_000_000).toString("base64"));
  await server.root.enrollment.revokeDevice({ deviceId: device.id });

  t.is((await next()).files.length, 1);
  await refused(t, next(), "device_revoked");
});

test("an upload that began before the revocation is not stored", async (t) => {
  const server = await startServer(t);
  const script = await createToken(server);
  const body = JSON.stringify({ project_key: projectKey, file_path: "a.md", content: "late\n" });
  const headers = { ...server.headersFor(script.credential), expect: "100-continue" };
  const upload = request(`${server.url}/sync`, { method: "POST", headers, agent: false });
  await once(upload, "continue");
  await server.root.enrollment.revokeToken({ tokenId: script.id });

  const [response] = await once(upload.end(body), "response");
  t.is(response.resume().statusCode, 401);
  t.deepEqual(leavesOf(server, "push"), []);
});

test("of two admins that revoke each other at once, one remains", async (t) => {
  const server = await startServer(t);
  const [one, two] = [await server.enroll({ scope: "admin" }), await server.enroll({ scope: "admin" })];
  const duel = [
    one.enrollment.revokeDevice({ deviceId: two.id }),
    two.enrollment.revokeDevice({ deviceId: one.id }),
  ];
  t.deepEqual(await outcomes(duel), ["device_revoked", "ok"]);
});

test("revoking twice keeps the first time and appends one leaf", async (t) => {
  const server = await startServer(t);
  const { id: deviceId } = await server.enroll();
  const first = await server.root.enrollment.revokeDevice({ deviceId });
  server.clock.advance(1000);
  t.deepEqual(await server.root.enrollment.revokeDevice({ deviceId }), first);
  t.is(leavesOf(server, "revoke").length, 1);
});
