import { ConnectError } from "@connectrpc/connect";
import test from "ava";
import { Code, createRecallClient, RecallError } from "../../src/sdk/index.js";
import { noteOf, openStream, projectKey } from "../support/notes.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";
import { answerWith, startRelay } from "./relay.js";

for (const protocol of ["connect", "grpc"]) {
  test(`a refusal has its reason, code and details on ${protocol}`, async (t) => {
    const server = await startServer(t);
    const client = await server.enroll({ protocol });
    const missing = await refused(t, noteOf(client).read(), "not_found");
    t.true(missing instanceof RecallError);
    t.is(missing.code, Code.NotFound);
    t.regex(missing.message, /^this project has no such file/);

    const checkpoint = { treeSize: 1n, rootHash: new Uint8Array(32) };
    const forked = await refused(t, client.sync.pull({ projectKey, checkpoint }), "log_forked");
    t.is(forked.checkpoint.treeSize, BigInt(server.leaves().length));
    await refused(t, noteOf(client).push("x".repeat(6_000_000)), "too_large");
    await refused(t, noteOf(client).push("half a pair: \ud83d"), "invalid_argument");
    await refused(t, client.sync.listFiles({ projectKey, pageSize: -1 }), "invalid_argument");
  });

  test(`a server that is down is named, on ${protocol}`, async (t) => {
    const server = await startServer(t);
    await server.stop();
    const { message } = await refused(
      t,
      server.client(undefined, { protocol }).status.getHealth({}),
      "unreachable",
    );
    t.true(message.includes(server.url));
  });

  test(`closing a client ends its stream as cancelled, on ${protocol}`, async (t) => {
    const client = await (await startServer(t)).enroll({ protocol });
    const next = openStream(t, (options) => client.sync.watch({ projectKey }, options));
    await next();
    client.close();
    await refused(t, next(), "cancelled");
  });
}

test("what is not Recall is said not to be, and a redirect is not followed", async (t) => {
  const server = await startServer(t);
  const faults = [
    answerWith(200, { "content-type": "text/html" }, "<h1>Sign in to the Wi-Fi</h1>"),
    answerWith(404),
    answerWith(307, { location: `${server.url}/recall.v1.SyncService/ListProjects` }),
  ];
  const { url } = await startRelay(t, server.url, faults);
  const client = server.client({ token: server.token }, { url });
  for (const _ of faults) await refused(t, client.sync.listProjects({}), "bad_response");
});

test("another library's ConnectError is no RecallError", (t) => {
  t.false(new ConnectError("other") instanceof RecallError);
  t.true(new RecallError("timeout", "late") instanceof ConnectError);
});

test("an unfit URL or credential is refused before anything is sent", (t) => {
  const url = "https://recall.example.com";
  for (const [options, message] of [
    [{ url: "recall.example.com" }, /must start with https/],
    [{ url: `${url}/sync` }, /no path/],
    [{ url: "https://me:secret@recall.example.com" }, /^(?!.*secret).*password/],
    [{ url: "http://recall.example.com" }, /cleartext/],
    [{ url: "http://127.0.0.1.example.com" }, /cleartext/],
    [{ url: undefined }, /must start with https/],
    [{ url, credential: { token: undefined } }, /token is missing/],
    [{ url, credential: { token: "two\nlines" } }, /printable/],
    [{ url, credential: { deviceId: "dev_a", privateKey: "junk" } }, /Ed25519/],
  ]) {
    t.throws(() => createRecallClient(options), { message });
  }
  t.notThrows(() => createRecallClient({ url: "http://recall.example.com", allowCleartext: true }));
});

test("a misspelt field is refused before it is sent, and a program's own key is not", async (t) => {
  const { sync, enrollment } = (await startServer(t)).root;
  const token = { name: "ci", expiresInDays: 1 };
  for (const [call, key] of [
    [sync.restoreProject({ projectKey, at: "2030-01-01T00:00:00Z", dry_run: true }), "dry_run"],
    [
      sync.batchPush({ projectKey, files: [{ filePath: "a.md", content: "", base_sha256: "0" }] }),
      "base_sha256",
    ],
    [enrollment.createToken({ ...token, limit: { readOnly: true } }), "limit"],
    [enrollment.createToken({ ...token, limits: { project: ["a/*"] } }), "project"],
    [enrollment.createToken({ ...token, limits: { keys: ["a/*"] } }), "keys"],
    [enrollment.createToken({ ...token, projects: ["a/*"] }), "projects"],
    [enrollment.createAuthkey({ expiresInDays: 1, readOnly: true }), "readOnly"],
    [sync.undoSession({ session: "bad", project: projectKey }), "project"],
    [sync.undoSession({ session: "bad", onlyPreview: true }), "onlyPreview"],
    [sync.search({ text: "word", project: projectKey }), "project"],
  ].map(([call, key]) => [call.catch((error) => error), key])) {
    t.regex((await call).message, new RegExp(`has no field "${key}"; write`));
  }
  const note = { projectKey, filePath: "a.md", colour: "red" };
  t.like(await sync.push({ ...note, content: "" }), { filePath: "a.md" });
  const first = await sync.watch(note)[Symbol.asyncIterator]().next();
  t.like(first.value.files, [{ filePath: "a.md" }]);
});

test("a text in place of a list, and an option that would be dropped, are refused", async (t) => {
  const { root } = await startServer(t);
  const token = { name: "ci", expiresInDays: 1, limits: { projects: "acme/*" } };
  await t.throwsAsync(root.enrollment.createToken(token), {
    message: 'projects is a list; write ["acme/*"]',
  });
  t.throws(() => root.project(projectKey, { sessionId: "s" }), { message: /"sessionId"; write .*session$/ });
  await t.throwsAsync(root.project(projectKey).append("a.md", "x", { session: "s" }), {
    message: /no option "session"/,
  });
  t.deepEqual(await root.project(projectKey).list(), []);
});

test("a deadline of Infinity does not end a call at once", async (t) => {
  const server = await startServer(t);
  for (const protocol of ["connect", "grpc"]) {
    const { sync } = server.client(
      { token: server.token },
      { protocol, timeoutMs: Number.POSITIVE_INFINITY },
    );
    t.deepEqual((await sync.listProjects({})).projects, []);
  }
});

test("a field in the wrong place is refused, and nothing is written", async (t) => {
  const server = await startServer(t);
  const { sync } = server.root;
  const change = { filePath: "a.md", content: "" };
  for (const [call, message] of [
    [() => sync.undoSession({ session: "bad" }, { dryRun: true }), /dryRun is no option/],
    [() => sync.push({ projectKey, ...change, dryRun: true }), /no dry run/],
    [() => sync.push({ projectKey, ...change, delete: true }), /write deleted/],
    [() => sync.push({ projectKey, ...change, sessionId: "s" }), /write session/],
    [() => sync.batchPush({ projectKey, changes: [change] }), /write files/],
    [() => sync.batchPush({ projectKey, replace: true, files: [change] }), /each of files/],
    [() => sync.batchPush({ projectKey, files: [{ ...change, projectKey: "other" }] }), /one project/],
    [() => server.root.project(projectKey).read("a.md", { version: 1 }), /no option "version"/],
    [async () => server.root.project(projectKey).follow({ position: {} }), /no option "position"/],
  ])
    await t.throwsAsync(call, { message });
  t.deepEqual(
    server.leaves().filter(({ action }) => action === "push"),
    [],
  );
  t.like(await sync.batchPush({ projectKey, files: [{ ...change, projectKey }] }), {
    results: [{ error: undefined }],
  });
});

test("a token in the wrong place is refused without being quoted", (t) => {
  for (const options of [{ credential: "hush" }, { token: "hush" }])
    t.throws(() => createRecallClient({ url: "http://localhost", ...options }), {
      message: "a token goes in an object; write credential: { token }",
    });
});
