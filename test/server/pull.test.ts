import { toBinary } from "@bufbuild/protobuf";
import test from "ava";
import { SyncService } from "../../gen/recall/v1/sync_service_pb.js";
import { verifyConsistency } from "../../src/audit/proof.js";
import { systemClock } from "../../src/platform/clock.js";
import { HEARTBEAT_MS } from "../../src/protocol/limits.js";
import { backUp } from "../support/device.js";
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
  await refused(t, sync.pull({ projectKey, cursor: 999n }), "foreign_cursor");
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

test("named files come in the order asked, with their sizes, and move no cursor", async (t) => {
  const { root } = await startServer(t);
  for (const name of ["a", "b", "c"]) await noteOf(root, name).push(`é${name}`);
  await noteOf(root, "b").remove();
  const page = await root.sync.pull({
    projectKey,
    cursor: 1n,
    filePaths: ["c", "none", "b", "a"],
    pageSize: 2,
  });
  t.like(page, { cursor: 1n, hasMore: true });
  t.like(page.files, [
    { filePath: "c", content: "éc", sizeBytes: 3 },
    { filePath: "b", deleted: true, sizeBytes: 0 },
  ]);
  await refused(t, root.sync.pull({ projectKey, filePaths: Array(1001).fill("a") }), "invalid_argument");
});

test("a page of any list fits gRPC's default limit, and the pages hold every item", async (t) => {
  const { root } = await startServer(t);
  const key = "k".repeat(4096);
  const files = Array.from({ length: 1000 }, (_, n) => ({
    filePath: `${n}`.padEnd(4096, "x"),
    content: "y".repeat(90),
  }));
  await root.sync.batchPush({ projectKey: key, sourceEnv: "s".repeat(256), files });

  for (const name of ["pull", "listFiles", "listVersions"]) {
    let count = 0;
    for (let next = {}; next; ) {
      const page = await root.sync[name]({ projectKey: key, ...next });
      t.true(toBinary(SyncService.method[name].output, page).length <= 4 * 2 ** 20, name);
      count += (page.files ?? page.versions).length;
      next = page.hasMore ? { cursor: page.cursor } : page.nextPageToken && { pageToken: page.nextPageToken };
    }
    t.is(count, 1000, name);
  }
});

test("a cursor or page token from before a restore is refused, however far the log has grown", async (t) => {
  const server = await startServer(t);
  const { sync } = server.root;
  await noteOf(server.root, "kept").push("1");
  const shared = await sync.pull({ projectKey });
  const restore = backUp(server);
  await noteOf(server.root, "lost").push("1");
  const { cursor, checkpoint } = await sync.pull({ projectKey });
  const { nextPageToken: pageToken } = await sync.listVersions({ projectKey, pageSize: 1 });
  t.true(cursor > shared.cursor && Number.isSafeInteger(Number(cursor)));

  await restore();
  const { sync: again, audit } = server.client({ token: server.token });
  for (const filePath of ["x", "y", "z"]) {
    await refused(t, again.pull({ projectKey, cursor }), "foreign_cursor");
    await refused(
      t,
      openStream(t, (options) => again.watch({ projectKey, cursor }, options))(),
      "foreign_cursor",
    );
    await refused(t, again.listVersions({ projectKey, pageToken }), "foreign_cursor");
    const resumed = { start: checkpoint.treeSize, checkpoint };
    await refused(t, openStream(t, (options) => audit.followEntries(resumed, options))(), "log_forked");
    await again.push({ projectKey, filePath, content: "" });
  }
  t.deepEqual(paths(await again.pull({ projectKey, cursor: shared.cursor })), ["x", "y", "z"]);
  t.deepEqual(paths(await again.pull({ projectKey, cursor: shared.files[0].seq })), ["kept", "x", "y", "z"]);
});
