import { randomBytes } from "node:crypto";
import test from "ava";
import { RecallError } from "../../src/sdk/index.js";
import { SlowLinkError } from "../../src/sync/engine.js";
import { createDevice, syncedPair } from "../support/device.js";
import { startServer } from "../support/server.js";

const noise = (bytes) => randomBytes(bytes * 0.75).toString("base64");
const bytesIn = ({ files = [] }) => files.reduce((sum, { content = "" }) => sum + content.length, 0);

function fill(device, count, bytes) {
  for (let number = 0; number < count; number++) device.write(`${number}.md`, noise(bytes));
  device.write("MEMORY.md", "- [0](0.md)\n");
}

test("a proxy's limit halves the batches, and a note that is over it alone is named and blocks nothing", async (t) => {
  const [a, b] = await syncedPair(await startServer(t));
  fill(a, 60, 4000);
  const notes = a.notes();
  a.write("00-large.md", noise(30_000));
  const around = (step, proceed, request) =>
    step === "batchPush" && bytesIn(request) > 20_000
      ? Promise.reject(new RecallError("too_large", "413"))
      : proceed();
  const { skipped } = await a.sync({ around });
  t.deepEqual(skipped, [{ path: "00-large.md", cause: { kind: "overProxyLimit" } }]);
  await b.sync();
  t.deepEqual(b.notes(), notes);
});

/** One hook's attempt on a link of 50 KB/s: what does not get through within 2 s is lost. Says how much it carried. */
async function attempt(server, device, options = {}) {
  const startedAt = server.clock.now();
  let carried = 0;
  function carry(bytes) {
    const left = 2000 - (server.clock.now() - startedAt);
    server.clock.advance(Math.min(left, Math.ceil(bytes / 50)));
    carried += Math.min(bytes, left * 50);
    if (bytes / 50 > left) throw new RecallError("timeout", "out of time");
  }
  async function overLink(proceed, request) {
    carry(bytesIn(request));
    const answer = await proceed();
    carry(bytesIn(answer));
    return answer;
  }
  const around = (step, proceed, request) =>
    ["batchPush", "pull"].includes(step) ? overLink(proceed, request) : proceed();
  const error = await device.sync({ around, ...options }).then(
    () => undefined,
    (error) => error,
  );
  return { error, carried };
}

async function untilDone(t, server, device, options = {}) {
  let total = 0;
  for (let attempts = 0; attempts < 30; attempts++) {
    const { error, carried } = await attempt(server, device, options);
    total += carried;
    if (!error) return total;
    t.true(error instanceof SlowLinkError);
  }
  t.fail("the notes never got through");
}

test("on a slow link every attempt keeps its progress, in both directions, and the index is first", async (t) => {
  const server = await startServer(t);
  const [a, b] = await syncedPair(server);
  fill(a, 240, 4000);
  t.true((await untilDone(t, server, a, { sendOnly: true })) < 2 * 960_000);
  t.deepEqual(await attempt(server, a), { error: undefined, carried: 0 });

  await attempt(server, b);
  t.is(b.read("MEMORY.md"), a.read("MEMORY.md"));
  t.true((await untilDone(t, server, b)) < 2 * 960_000);
  t.deepEqual(b.notes(), a.notes());
});

test("a note that no attempt has time for holds up no other, in either direction", async (t) => {
  const server = await startServer(t);
  const [a, b] = await syncedPair(server);
  a.write("a-large.md", noise(400_000));
  a.write("small.md", "ours\n");
  await attempt(server, a);
  b.write("theirs.md", "theirs\n");
  await b.sync();
  await attempt(server, a);
  t.deepEqual([b.read("small.md"), a.read("theirs.md")], ["ours\n", "theirs\n"]);

  a.write("later.md", "later\n");
  await attempt(server, a, { sendOnly: true });
  t.like(await b.sync(), { received: ["later.md"] });
});

test("a first sync neither sends nor fetches what both sides have", async (t) => {
  const server = await startServer(t);
  const [a, b] = [createDevice(server), createDevice(server)];
  fill(a, 5, 4000);
  await a.sync();
  for (const [path, text] of a.disk.files) b.write(path, text);
  t.deepEqual(await attempt(server, b), { error: undefined, carried: 0 });
});
