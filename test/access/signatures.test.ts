import { createPrivateKey } from "node:crypto";
import { once } from "node:events";
import { request } from "node:http";
import { json } from "node:stream/consumers";
import test from "ava";
import { SECOND_MS } from "../../src/platform/clock.js";
import { fingerprint, generateDeviceKey } from "../../src/signing/keys.js";
import { signRequest } from "../../src/signing/sign-request.js";
import { createTestClock } from "../support/clock.js";
import { noteOf, openStream, projectKey } from "../support/notes.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";
import { FIELDS, foreignHeaders } from "./foreign-signer.js";

const PUSH = JSON.stringify({ project_key: projectKey, file_path: "a.md", content: "hi\n" });

async function start(t) {
  const server = await startServer(t);
  const device = await server.enroll();
  return {
    server,
    device,
    sign: (route, body, options) => foreignHeaders(server, device, route, body, options),
    send: (route, body, headers) => server.http(route, body, { credential: null, headers }),
  };
}

test("the signer matches protocol 1's worked example", (t) => {
  const seed = Buffer.from(Array.from({ length: 32 }, (_, index) => index));
  const key = Buffer.concat([Buffer.from("302e020100300506032b657004220420", "hex"), seed]);
  const headers = signRequest({
    method: "POST",
    url: new URL("https://sync.example.test/sync"),
    body: Buffer.from('{"project_key":"demo/notes","file_path":"a.md","content":"hi\\n"}'),
    keyId: `dev_${"a".repeat(26)}`,
    privateKey: createPrivateKey({ key, format: "der", type: "pkcs8" }),
    now: 1_800_000_000_000,
    nonce: "n-0001",
  });
  t.is(
    headers.signature,
    "sig1=:M7XLZ3NC6wUX38OlSsbX7FuNTVutpnebhxCPbzEG35eF6dwRpc3UT7vc5TWmxBANVEbd1wbpcBHU/8+6BjqDCQ==:",
  );
  t.is(
    fingerprint("A6EHv_POEL4dcN0Y50vAmWfk1jCbpQ1fHdyGZBJVMbg"),
    "SHA256:Vkdap1RjR0wChd9dvyvKtz2mUTWIOem3dIGy6rEHcIw",
  );
});

for (const protocol of ["connect", "grpc"]) {
  test(`the SDK signs calls and streams on ${protocol}`, async (t) => {
    const server = await startServer(t);
    const device = await server.enroll({ protocol });
    await noteOf(device).push("\uFEFFcafé\r\n", undefined, { sourceEnv: "someone else" });
    const { files } = await openStream(t, (options) => device.sync.watch({ projectKey }, options))();
    t.like(files, [{ content: "\uFEFFcafé\r\n", sourceEnv: device.name }]);

    const impostor = { deviceId: device.id, privateKey: generateDeviceKey().privateKey };
    await refused(t, noteOf(server.client(impostor, { protocol })).read(), "unauthenticated");
  });
}

test("another signer is accepted, with components in any order and extra headers", async (t) => {
  const { sign, send } = await start(t);
  const options = {
    fields: ["x-trace", ...FIELDS.toReversed()],
    headers: { "x-trace": "7" },
    alg: "ed25519",
  };
  t.is((await send("POST /sync", PUSH, await sign("POST /sync", PUSH, options))).status, 200);

  const message = JSON.stringify({ ...JSON.parse(PUSH), content: undefined });
  const connectGet = `encoding=json&message=${encodeURIComponent(message)}`;
  for (const route of [
    "GET /sync?project_key=acme%2Fapp",
    `GET /recall.v1.SyncService/GetFile?${connectGet}`,
  ]) {
    t.regex((await send(route, undefined, await sign(route))).text, /"content":"hi\\n"/);
  }
});

test("gRPC-web is signed over its framed body", async (t) => {
  const { server, sign, send } = await start(t);
  const route = "POST /recall.v1.SyncService/Push";
  const frame = (text) => Buffer.concat([Buffer.from([0, 0, 0, 0, text.length]), Buffer.from(text)]);
  const headers = await sign(route, frame(PUSH), {
    headers: { "content-type": "application/grpc-web+json" },
  });

  t.regex((await send(route, frame(PUSH.replace("hi", "ho")), headers)).text, /grpc-status: 16/);
  t.regex((await send(route, frame(PUSH), headers)).text, /grpc-status: 0/);
  t.is(await noteOf(server.root, "a.md").read(), "hi\n");
});

test("a signature fits one request only, and a misfit does not use it up", async (t) => {
  const { server, sign, send } = await start(t);
  const headers = await sign("POST /sync", PUSH);
  const other = PUSH.replace("hi", "ho");
  const otherDigest = (await sign("POST /sync", other))["content-digest"];
  const leaves = server.leaves().length;
  for (const [route, body, changed] of [
    ["POST /sync", other],
    ["POST /sync", other, { "content-digest": otherDigest }],
    ["POST /sync?x=1", PUSH],
    ["POST /recall.v1.SyncService/Push", PUSH],
    ["POST /sync", PUSH, { Signature: `sig1=:${Buffer.alloc(64).toString("base64")}:` }],
    ["POST /sync", PUSH, { Signature: "sig1=(" }],
    ["POST /sync", PUSH, { "Signature-Input": "" }],
  ]) {
    t.is((await send(route, body, { ...headers, ...changed })).status, 401, route);
  }
  t.is(server.leaves().length, leaves);
  t.is((await send("POST /sync", PUSH, headers)).status, 200);
});

test("a signature that breaks a rule is told which", async (t) => {
  const { server, sign, send } = await start(t);
  for (const [options, message] of [
    ...FIELDS.map((left) => [{ fields: FIELDS.filter((field) => field !== left) }, /must cover each/]),
    [{ fields: [...FIELDS, "@scheme"] }, /may cover/],
    [{ fields: [...FIELDS, "cookie"], headers: { cookie: "a=b" } }, /credential/],
    [{ name: "sig2" }, /sig1/],
    [{ alg: "hmac-sha256" }, /alg/],
    [{ nonce: "n".repeat(129) }, /nonce/],
    [{ nonce: 'a";keyid="b' }, /parameters/],
    [{ expires: new Date(server.clock.now() - SECOND_MS) }, /expired/],
    [{ keyid: "dev_none" }, /^unauthorized: unknown device$/],
  ]) {
    const answer = await send("POST /sync", PUSH, await sign("POST /sync", PUSH, options));
    t.is(answer.status, 401);
    t.regex(answer.json.error, message);
  }
});

test("a clock may be 60 s behind or 5 s ahead, and past that is told so", async (t) => {
  const { server, device } = await start(t);
  function callAt(seconds) {
    const clock = createTestClock(server.clock.now() + seconds * SECOND_MS);
    return server.client(device.credential, { clock }).enrollment.getOwnDevice({});
  }
  await callAt(-60);
  await callAt(5);
  t.regex((await refused(t, callAt(-61), "clock_skew")).message, /clock is 61 s behind the server's/);
  t.regex((await refused(t, callAt(6), "clock_skew")).message, /clock is 6 s ahead of the server's/);
});

test("a bad signature is refused before any of the body has come", async (t) => {
  const { server, sign } = await start(t);
  for (const path of ["/sync", "/recall.v1.SyncService/Push"]) {
    const signed = await sign("POST /elsewhere", PUSH);
    const headers = { ...signed, "content-type": "application/json", "content-length": PUSH.length };
    const upload = request(server.url + path, { method: "POST", headers });
    upload.flushHeaders();
    const [response] = await once(upload, "response");
    t.is(response.statusCode, 401);
    t.regex(JSON.stringify(await json(response)), /signature does not match/);
    upload.destroy();
  }
});

test("a good token wins over a bad signature, and a good signature over a bad token", async (t) => {
  const { server, sign, send } = await start(t);
  const junk = { signature: "junk", "signature-input": "junk" };
  t.is((await server.http("POST /sync", PUSH, { headers: junk })).status, 200);
  const headers = { ...(await sign("POST /sync", PUSH)), authorization: "Bearer wrong" };
  t.is((await send("POST /sync", PUSH, headers)).status, 200);
});
