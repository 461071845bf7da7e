import { once } from "node:events";
import test from "ava";
import { Code, RecallError, sha256 } from "../../src/sdk/index.js";
import { noteOf, openStream, projectKey } from "../support/notes.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";
import { answerWith, hang, hurriedClock, loseAnswer, pass, startRelay } from "./relay.js";

const unavailable = answerWith(503);

/** A device that reaches the server through faults. */
async function start(t, faults, { onWait, ...options } = {}) {
  const server = await startServer(t);
  const { url, seen } = await startRelay(t, server.url, faults);
  const clock = hurriedClock(server.clock.now, onWait);
  const client = await server.enroll({ url, clock, retries: 3, ...options });
  return { server, client, seen, waits: clock.waits };
}

test("a push whose answer was lost is sent again, and undoes no edit made in between", async (t) => {
  const editElsewhere = () => noteOf(server.root).push("newer\n", sha256("older\n"));
  const { server, client, seen } = await start(t, [loseAnswer(editElsewhere)]);
  await noteOf(client).push("older\n");

  t.is(await noteOf(server.root).read(), "newer\n");
  t.is(seen.length, 2);
  t.not(seen[0].signature, seen[1].signature);
});

test("a batch whose answer was lost is applied once", async (t) => {
  const { server, client } = await start(t, [loseAnswer()]);
  const files = ["a.md", "b.md"].map((filePath) => ({ filePath, content: "line\n" }));
  t.is((await client.sync.batchPush({ projectKey, files })).results.length, 2);
  t.is(server.leaves().filter(({ action }) => action === "push").length, 2);
});

test("a call that is unsafe to repeat is not repeated", async (t) => {
  const { server, client } = await start(t, [loseAnswer()], { scope: "admin" });
  await refused(t, client.enrollment.createAuthkey({ expiresInDays: 1 }), "unreachable");
  t.is((await server.root.enrollment.listAuthkeys({})).authkeys.length, 1);
});

test("a refusal is not repeated", async (t) => {
  const { client, seen } = await start(t, []);
  await refused(t, noteOf(client).read(), "not_found");
  t.is(seen.length, 1);
});

test("waits double, and the attempts end", async (t) => {
  const { client, seen, waits } = await start(t, Array(9).fill(unavailable));
  await refused(t, client.sync.listProjects({}), "unreachable");
  t.is(seen.length, 4);
  t.deepEqual(
    waits.map((ms, index) => ms >= 100 * 2 ** index && ms <= 200 * 2 ** index),
    [true, true, true],
  );
});

test("a proxy's Retry-After is obeyed up to a minute, and reported past that", async (t) => {
  const busy = (seconds) => answerWith(429, { "retry-after": seconds });
  const { client, waits } = await start(t, [busy(7), busy(61)]);
  t.is((await refused(t, client.sync.listProjects({}), "rate_limited")).retryAfterSeconds, 61);
  t.deepEqual(waits, [7000]);
});

test("a gateway's Retry-After does not make an unsafe call safe", async (t) => {
  const { client, seen } = await start(t, [answerWith(504, { "retry-after": 1 })], { scope: "admin" });
  await refused(t, client.enrollment.createAuthkey({ expiresInDays: 1 }), "unreachable");
  t.is(seen.length, 1);
});

for (const protocol of ["connect", "grpc"]) {
  test(`the server's own rate limit is waited out, for any call, on ${protocol}`, async (t) => {
    const server = await startServer(t, {
      env: { RECALL_RATE_LIMIT_MAX: "1", RECALL_RATE_LIMIT_WINDOW_MS: "30000" },
    });
    const clock = hurriedClock(Date.now);
    const client = server.client({ token: server.token }, { protocol, clock, retries: 1 });
    await client.sync.listProjects({});
    const error = await refused(t, client.enrollment.createAuthkey({ expiresInDays: 1 }), "rate_limited");
    t.is(error.retryAfterSeconds, 30);
    t.deepEqual(clock.waits, [30_000]);
  });
}

test("an attempt ends at its deadline, which a call may set for itself", async (t) => {
  const hasty = await start(t, [hang, hang], { timeoutMs: 20, retries: 1 });
  t.is((await refused(t, hasty.client.sync.listProjects({}), "timeout")).code, Code.DeadlineExceeded);
  t.is(hasty.waits.length, 1);

  const patient = await start(t, [hang], { retries: 0 });
  await refused(t, patient.client.sync.listProjects({}, { timeoutMs: 20 }), "timeout");

  const { client, waits } = await start(t, [hang]);
  await refused(t, client.sync.listProjects({}, { signal: AbortSignal.timeout(20) }), "timeout");
  t.deepEqual(waits, [], "a signal's deadline is for the whole call");
});

test("a call is cancelled during an attempt, and between two", async (t) => {
  const [during, between] = [new AbortController(), new AbortController()];
  const { client, seen } = await start(t, [() => during.abort(), unavailable], {
    onWait: () => between.abort(),
  });
  for (const { signal } of [during, between])
    await refused(t, client.sync.listProjects({}, { signal }), "cancelled");
  t.is(seen.length, 2);
});

test("closing a client ends its calls, and none is tried again", async (t) => {
  const during = await start(t, [() => during.client.close()]);
  const between = await start(t, [unavailable], { onWait: () => between.client.close() });
  for (const { client, seen } of [during, between]) {
    await refused(t, client.sync.listProjects({}), "cancelled");
    await refused(t, client.sync.listProjects({}), "cancelled");
    t.is(seen.length, 1);
  }
});

test("a stream is opened again until its first message, and fails with a reason after it", async (t) => {
  const { server, client, seen } = await start(t, [unavailable]);
  const next = openStream(t, (options) => client.sync.watch({ projectKey }, options));
  await next();
  await server.stop();
  t.true((await refused(t, next(), "shutting_down")) instanceof RecallError);
  t.is(seen.length, 2);
});

test("leaving the loop over a stream closes it", async (t) => {
  let closed;
  function observe(response, forward) {
    closed = once(response, "close");
    return pass(response, forward);
  }
  const { client } = await start(t, [observe]);
  for await (const _ of client.sync.watch({ projectKey })) break;
  await t.notThrowsAsync(closed);
});
