import test from "ava";
import { allItems, generateDeviceKey, waitForApproval } from "../../src/sdk/index.js";
import { noteOf, projectKey } from "../support/notes.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";
import { answerWith, startRelay } from "./relay.js";

/** Waits for a code on a clock that jumps the server's ahead, and calls `before(n)` before the nth poll. */
async function wait(t, { faults = [], before = () => {}, ...changes }) {
  const server = await startServer(t);
  const code = await server.root.enrollment.enroll({
    name: "robot",
    publicKey: generateDeviceKey().publicKey,
  });
  const client = server.client(undefined, { url: (await startRelay(t, server.url, faults)).url });
  const waits = [];
  function after(ms, callback) {
    server.clock.advance(ms);
    void Promise.resolve(before(waits.push(ms), server, code)).then(callback);
    return () => {};
  }
  const approval = waitForApproval(
    client,
    { ...code, ...changes },
    { clock: { now: server.clock.now, after } },
  );
  return { approval, waits };
}

test("waiting for approval outlasts an outage, and slows down when told to", async (t) => {
  const before = (poll, server, { userCode }) =>
    poll === 4 && server.root.enrollment.approveEnrollment({ userCode });
  const { approval, waits } = await wait(t, { faults: [answerWith(503)], before, interval: 1 });
  t.is((await approval).scope, "sync");
  t.deepEqual(waits, [1000, 1000, 1000, 6000]);
});

test("waiting for approval ends with the code, also when the server stays away", async (t) => {
  await refused(t, (await wait(t, { interval: 450 })).approval, "expired_token");
  await refused(
    t,
    (await wait(t, { interval: 450, faults: Array(2).fill(answerWith(503)) })).approval,
    "unreachable",
  );
});

test("allItems reads every page", async (t) => {
  const { root } = await startServer(t);
  const paths = ["a.md", "b.md", "c.md"];
  for (const path of paths) await noteOf(root, path).push("line\n");
  const files = await allItems("files", (pageToken) =>
    root.sync.listFiles({ projectKey, pageSize: 2, pageToken }),
  );
  t.deepEqual(
    files.map(({ filePath }) => filePath),
    paths,
  );
});
