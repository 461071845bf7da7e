import test from "ava";
import { verifyConsistency } from "../../src/audit/proof.js";
import { systemClock } from "../../src/platform/clock.js";
import { HEARTBEAT_MS } from "../../src/protocol/limits.js";
import { noteOf, openStream, projectKey } from "../support/notes.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";

const paths = ({ files }) => files.map(({ filePath }) => filePath);
const extend = (held, { checkpoint, proof }) =>
  verifyConsistency({
    first: held.treeSize,
    second: checkpoint.treeSize,
    firstRoot: held.rootHash,
    secondRoot: checkpoint.rootHash,
    proof,
  });

test("pages of a pull miss no file that changes between them, and each has a leaf and a proof", async (t) => {
  const server = await startServer(t);
  const { sync } = server.root;
  await sync.batchPush({
    projectKey,
    files: ["a", "b", "c"].map((filePath) => ({ filePath, content: "1" })),
  });
  const first = await sync.pull({ projectKey, pageSize: 2 });
  await noteOf(server.root, "a").remove();
  const second = await sync.pull({ projectKey, cursor: first.cursor, checkpoint: first.checkpoint });

  t.deepEqual(
    [paths(first), first.hasMore, paths(second), second.hasMore],
    [["a", "b"], true, ["c", "a"], false],
  );
  t.like(second.files[1], { deleted: true, content: undefined, sha256: "" });
  t.true(extend(first.checkpoint, second));
  t.is(server.leaves()[Number(second.checkpoint.treeSize) - 1].action, "pull");
  t.deepEqual(paths(await sync.pull({ projectKey, cursor: second.cursor })), []);
  await refused(t, sync.pull({ projectKey, cursor: 999n }), "invalid_argument");
});

test("a page ends at 4 MiB, but always holds a file", async (t) => {
  const server = await startServer(t);
  for (const name of ["a", "b"]) await noteOf(server.root, name).push(name.repeat(4.5 * 2 ** 20));
  const page = await server.root.sync.pull({ projectKey });
  t.deepEqual([paths(page), page.hasMore], [["a"], true]);
});

for (const protocol of ["connect", "grpc"]) {
  test(`a watch on ${protocol} resumes from its cursor, follows commits, and beats when idle`, async (t) => {
    const server = await startServer(t);
    const device = await server.enroll({ protocol });
    await noteOf(server.root, "old").push("1");
    const { cursor } = await device.sync.pull({ projectKey });
    await noteOf(server.root, "missed").push("1");

    const next = openStream(t, (options) => device.sync.watch({ projectKey, cursor }, options));
    const first = await next();
    t.deepEqual(paths(first), ["missed"]);
    await server.root.sync.push({ projectKey: "other", filePath: "unseen", content: "" });
    await noteOf(server.root, "live").push("1");
    const second = await next();
    t.deepEqual(paths(second), ["live"]);
    t.true(extend(first.checkpoint, second));
    await server.advance(HEARTBEAT_MS);
    t.deepEqual(paths(await next()), []);
  });
}

test("a stop ends open streams with a reason", async (t) => {
  const server = await startServer(t, { clock: systemClock });
  const next = openStream(t, (options) => server.root.sync.watch({ projectKey }, options));
  await next();
  await Promise.all([refused(t, next(), "shutting_down"), server.stop()]);
});

test("projects and files are listed in pages", async (t) => {
  const { root } = await startServer(t);
  for (const key of ["c", "a", "b"]) {
    await root.sync.batchPush({
      projectKey: key,
      sourceEnv: key,
      files: [
        { filePath: "y", content: "" },
        { filePath: "x", deleted: true },
      ],
    });
  }
  const first = await root.sync.listProjects({ pageSize: 2 });
  const second = await root.sync.listProjects({ pageToken: first.nextPageToken });
  t.deepEqual(
    [...first.projects, ...second.projects].map((project) => project.projectKey),
    ["a", "b", "c"],
  );
  t.like(second, { nextPageToken: "", projects: [{ fileCount: 1, deletedCount: 1, sources: ["c"] }] });
  const files = await root.sync.listFiles({ projectKey: "a", pageSize: 1 });
  t.deepEqual(
    [paths(files), paths(await root.sync.listFiles({ projectKey: "a", pageToken: files.nextPageToken }))],
    [["x"], ["y"]],
  );
});

test("a dry run has its remote checked, but does not claim the key", async (t) => {
  const { root } = await startServer(t);
  const pull = (remote, dryRun) => root.sync.pull({ projectKey, remote, dryRun });
  await pull("fork/acme/app", true);
  await pull("corp/acme/app", false);
  await refused(t, pull("fork/acme/app", true), "remote_mismatch");
});
