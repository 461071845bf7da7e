import test from "ava";
import { SECOND_MS } from "../../src/platform/clock.js";
import { noteOf } from "../support/notes.js";
import { testWith } from "../support/programs.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";
import { rounds } from "../support/soak.js";
import { createAuthors } from "./authors.js";
import { createHost } from "./server-process.js";
import { verify } from "./verify.js";

const reasonsOf = (failures) => [...new Set(failures.map(({ reason }) => reason))];
const never = () => false;

/** Has the kernel refuse calls on one file. `when` is `FIRST+STEP`, and the start's calls count. */
function failing(strace, path, call, error, when) {
  const inject = `inject=${call}:error=${error}:when=${when}`;
  return [strace, "-D", "-o", "/dev/null", "-P", path, "-e", `trace=${call}`, "-e", inject];
}

test("a disk that fills in the middle of a group refuses what it cannot keep, and heals with room", async (t) => {
  const server = await startServer(t);
  const authors = await createAuthors(server);
  const { connection } = server.context.store;
  const health = async () => (await server.http("GET /health")).status;

  for (let round = 0; round < rounds(3, 100); round++) {
    connection.pragma(`max_page_count = ${connection.pragma("page_count", { simple: true }) + (round % 7)}`);
    const failures = await authors.pushUntil(server, never);
    t.deepEqual(reasonsOf(failures), ["storage_failed"]);
    t.regex(failures[0].message, /SQLITE_FULL.*make room/);
    await refused(t, noteOf(server.root).push("x".repeat(100_000)), "storage_failed");
    t.not(await health(), 200);
    await t.notThrowsAsync(server.root.sync.listProjects({}));

    connection.pragma("max_page_count = 1000000");
    await server.advance(5 * SECOND_MS);
    t.is(await health(), 200);
  }
  await authors.requireKept(t, server);
});

for (const [fault, call, error, when] of [
  ["a commit that runs out of room halfway", "pwrite64", "ENOSPC", "500+157"],
  ["a commit that cannot be synced", "fsync", "EIO", "16+5"],
]) {
  testWith("strace", `${fault} is refused whole, and the next one works`, async (t, strace) => {
    const host = createHost(t);
    const server = await host.serve(failing(strace, host.walPath, call, error, when));
    const authors = await createAuthors(server);
    for (let round = 0; round < rounds(3, 100); round++) {
      t.deepEqual(reasonsOf(await authors.pushUntil(server, never)), ["storage_failed"]);
    }
    await server.stop("SIGKILL");
    await authors.requireKept(t, await host.serve());
  });
}

testWith("strace", "a failed commit that reached the disk after all is applied once", async (t, strace) => {
  const host = createHost(t);
  const first = await host.serve(failing(strace, host.walPath, "fsync", "EIO", "16+1"));
  const push = ({ root }, n) =>
    noteOf(root, `${n}.md`).push("text", undefined, { pushId: `push-number-${n}` });
  const seen = [];
  const pushUntilRefused = async () => {
    for (;;) seen.push((await push(first, seen.length)).checkpoint);
  };
  await refused(t, pushUntilRefused, "storage_failed");
  const last = seen.length;
  await refused(t, noteOf(first.root, `${last}.md`).read(), "not_found");
  seen.push((await first.root.audit.getCheckpoint({})).checkpoint);
  await first.stop("SIGKILL");

  // Only the sync was refused, so the next start finds the commit, unless another try has overwritten it.
  const second = await host.serve();
  await push(second, last);
  const leaves = await verify(t, second, seen);
  t.is(leaves.filter(({ subject }) => subject.file_path === `${last}.md`).length, 1);
});

testWith(
  "strace",
  "with no room to fold the write-ahead log in, a stop says so and loses nothing",
  async (t, strace) => {
    const host = createHost(t);
    await (await host.serve()).stop();
    const server = await host.serve(failing(strace, host.dbPath, "pwrite64", "ENOSPC", "1+1"));
    const authors = await createAuthors(server);
    t.deepEqual(await authors.pushUntil(server, (answered) => answered > rounds(20, 2000)), []);

    const { code, stdout } = await server.stop();
    t.is(code, 0);
    t.regex(stdout, /full disk left commits in the -wal file/);
    await authors.requireKept(t, await host.serve());
  },
);

testWith("strace", "a start on a full disk says so, and harms nothing", async (t, strace) => {
  const host = createHost(t);
  const first = await host.serve();
  const authors = await createAuthors(first);
  await authors.pushUntil(first, (answered) => answered > 20);
  await first.stop("SIGKILL");

  const { code, stderr } = await host.start(failing(strace, host.walPath, "pwrite64", "ENOSPC", "1+1")).ended;
  t.is(code, 1);
  t.regex(stderr, /^recall-server: .*make room/);
  await authors.requireKept(t, await host.serve());
});

test("a full disk under the server's own log stops nothing", async (t) => {
  const host = createHost(t);
  const server = await host.serve(["/bin/sh", "-c", 'exec "$@" >/dev/full', "sh"]);
  await (await createAuthors(server)).requireKept(t, server);
  t.like(await server.stop(), { code: 0 });
});
