import { once } from "node:events";
import { rmSync } from "node:fs";
import test from "ava";
import { backUp } from "../support/device.js";
import { hostOf } from "../support/host.js";
import { noteOf, projectKey } from "../support/notes.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";
import { answerWith, hurriedClock, pass, startRelay } from "./relay.js";

async function start(t, { faults, ...options } = {}) {
  const server = await startServer(t);
  const relay = faults && (await startRelay(t, server.url, faults));
  const clock = hurriedClock(server.clock.now);
  const client = await server.enroll({ url: relay?.url ?? server.url, clock, ...options });
  // With retries, since a restart closes the connections that it keeps.
  const writer = server.client({ token: server.token }, { clock, retries: 3 });
  return {
    server,
    client,
    writer,
    follow: client.project(projectKey).follow,
    notes: writer.project(projectKey),
  };
}

/** The next changes, as `path=text`, or `path` for a delete. */
async function take(changes, count = 1) {
  const taken = [];
  while (taken.length < count) {
    const { path, text, deleted } = (await changes.next()).value;
    taken.push(deleted ? path : `${path}=${text}`);
  }
  return taken;
}

/** Ends a program, and starts another from the position that it saved. */
async function restart(changes, follow) {
  const saved = JSON.stringify(changes.position());
  await changes.return();
  return follow({ from: JSON.parse(saved) });
}

test("it gives every note, then each write, rename and delete, as plain data", async (t) => {
  const { writer, follow, notes } = await start(t);
  await notes.set("gone.md", "gone");
  await notes.remove("gone.md");
  const { sha256, updatedAt } = await noteOf(writer, "a.md").push("\ufeffone\r\n");
  const changes = follow();
  const next = async () => (await changes.next()).value;
  t.deepEqual(await next(), {
    path: "a.md",
    deleted: false,
    text: "\ufeffone\r\n",
    clash: false,
    sourceEnv: "",
    updatedAt,
  });

  await noteOf(writer, "b.md").push("\ufeffone\r\n", sha256, { renamedFrom: "a.md" });
  const both = [await next(), await next()].sort((a, b) => a.path.localeCompare(b.path));
  t.like(both, [{ path: "a.md", deleted: true, renamedTo: "b.md" }, { path: "b.md" }]);
  await notes.set("b.md", "");
  t.deepEqual(await take(changes), ["b.md="]);
  await notes.remove("b.md");
  t.deepEqual(await next(), { path: "b.md", deleted: true });
});

for (const protocol of ["connect", "grpc"]) {
  test(`it goes on after a restart of the server, and repeats nothing, on ${protocol}`, async (t) => {
    const { server, follow, notes } = await start(t, { protocol });
    await notes.set("a.md", "1");
    const changes = follow();
    t.deepEqual(await take(changes), ["a.md=1"]);
    const waiting = take(changes);
    await server.restart();
    await notes.set("b.md", "2");
    t.deepEqual(await waiting, ["b.md=2"]);
  });
}

/** Passes on a stream's first chunk, without its last `lost` bytes, and then `finish`es the answer. */
const cut = (lost, finish) => async (response, forward) => {
  const answer = await forward();
  const [chunk] = await once(answer, "data");
  answer.destroy();
  response
    .writeHead(200, answer.headers)
    .write(chunk.subarray(0, chunk.length - lost), () => response[finish]());
};

test("it waits out every way in which a stream breaks", async (t) => {
  const faults = [
    answerWith(502),
    cut(9, "end"),
    cut(9, "destroy"),
    cut(0, "end"),
    answerWith(404),
    cut(0, "destroy"),
  ];
  const { follow, notes } = await start(t, { faults });
  await notes.set("a.md", "1");
  const reasons = [];
  function onRetry({ reason }) {
    if (reasons.push(reason) === faults.length) void notes.set("b.md", "2");
  }
  t.deepEqual(await take(follow({ onRetry }), 2), ["a.md=1", "b.md=2"]);
  t.deepEqual(reasons, [...Array(4).fill("unreachable"), "bad_response", "unreachable"]);
});

test("a program that restarts after every change gets each one once", async (t) => {
  const { follow, notes } = await start(t);
  for (const path of ["a.md", "__proto__", "c.md"]) await notes.set(path, "1");
  let changes = follow();
  const got = [];
  for (const meanwhile of [
    () => {},
    () => notes.remove("a.md"),
    () => {},
    () => notes.set("c.md", "2"),
    () => {},
  ]) {
    got.push(...(await take(changes)));
    changes = await restart(changes, follow);
    await meanwhile();
  }
  t.deepEqual(got, ["a.md=1", "__proto__=1", "c.md=1", "a.md", "c.md=2"]);
});

for (const [name, between] of Object.entries({
  "runs on": (changes) => changes,
  "keeps restarting": restart,
})) {
  test(`a program that ${name} learns all that a restored backup undid`, async (t) => {
    const { server, follow, notes } = await start(t);
    for (const path of ["same.md", "edited.md", "removed.md"]) await notes.set(path, "old");
    const restore = backUp(server);
    let changes = follow();
    await take(changes, 3);
    await notes.set("edited.md", "new");
    await notes.remove("removed.md");
    for (const path of ["lost-1.md", "lost-2.md"]) await notes.set(path, "new");
    await take(changes, 4);

    await restore();
    // The restored log grows past the old one, so that its length gives nothing away.
    for (let n = 1; n <= 9; n++) await notes.set("after.md", `${n}`);
    const got = [];
    while (got.length < 5) {
      changes = await between(changes, follow);
      got.push(...(await take(changes)));
    }
    t.deepEqual(got, ["edited.md=old", "removed.md=old", "after.md=9", "lost-1.md", "lost-2.md"]);
    await notes.set("last.md", "1");
    t.deepEqual(await take(await between(changes, follow)), ["last.md=1"]);
  });
}

test("a note is not taken for lost because it comes on a later page", async (t) => {
  const { server, follow, notes } = await start(t);
  const large = "x".repeat(2_500_000);
  for (const path of ["a.md", "b.md"]) await notes.set(path, large);
  const restore = backUp(server);
  await notes.set("a.md", "new");
  await notes.set("lost.md", "new");
  const changes = follow();
  await take(changes, 3);
  await restore();
  t.deepEqual(
    (await take(changes, 2)).map((change) => change.slice(0, 7)),
    ["a.md=xx", "lost.md"],
  );
});

test("a position leads to another key's notes by their difference, and a broken one is refused", async (t) => {
  const { client, writer, follow, notes } = await start(t);
  for (const path of ["both.md", "theirs.md"]) await writer.project("other").set(path, "1");
  for (const path of ["both.md", "ours.md"]) await notes.set(path, "1");
  const changes = follow();
  await take(changes, 2);
  t.deepEqual(await take(await restart(changes, client.project("other").follow), 2), [
    "theirs.md=1",
    "ours.md",
  ]);

  for (const from of [JSON.stringify(changes.position()), {}, { cursor: "1" }])
    t.like(
      t.throws(() => follow({ from })),
      { reason: "invalid_argument" },
    );
});

test("it ends without an error on break, abort, return and close, and closes its stream", async (t) => {
  const closings = [];
  function observe(response, forward) {
    closings.push(once(response, "close"));
    return pass(response, forward);
  }
  const { client, follow, notes } = await start(t, { faults: Array(4).fill(observe) });
  await notes.set("a.md", "1");
  for await (const _ of follow()) break;

  const controller = new AbortController();
  for (const [options, end] of [
    [{ signal: controller.signal }, () => controller.abort()],
    [{}, (changes) => changes.return()],
    [{}, () => client.close()],
  ]) {
    const changes = follow(options);
    await take(changes);
    const waiting = changes.next();
    await end(changes);
    t.true((await waiting).done);
  }
  t.is((await Promise.all(closings)).length, 4);
});

test("closing the client ends the wait between two attempts", async (t) => {
  const { server } = await start(t);
  const client = server.client({ token: server.token });
  await server.stop();
  const onRetry = () => setImmediate(client.close);
  t.true((await client.project(projectKey).follow({ onRetry }).next()).done);
});

test("what no retry would mend ends it: a wrong address, a revoked device, another server", async (t) => {
  await refused(t, (await start(t, { faults: [answerWith(404)] })).follow().next(), "bad_response");

  const { server, client, follow, notes } = await start(t);
  await notes.set("a.md", "1");
  const [revoked, moved] = [follow(), notes.follow()];
  for (const changes of [revoked, moved]) await take(changes);
  await server.root.enrollment.revokeDevice({ deviceId: client.id });
  await refused(t, revoked.next(), "device_revoked");

  await server.restart(() => rmSync(server.dbPath));
  t.regex((await refused(t, moved.next(), "log_forked")).message, /not the server/);
});

test("a program that was away while its project was removed and opened again learns of the deletes", async (t) => {
  const { server, follow, notes } = await start(t);
  await notes.set("old.md", "1");
  const changes = follow();
  await take(changes);
  await notes.set("seen.md", "2");
  await take(changes);
  const host = hostOf(t, server);
  const from = changes.position();
  await changes.return();
  for (const command of ["remove", "reopen"]) await host.succeeds("admin", command, projectKey, "--yes");
  await notes.set("new.md", "3");
  t.deepEqual(await take(follow({ from }), 3), ["new.md=3", "old.md", "seen.md"]);
});
