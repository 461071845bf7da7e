import test from "ava";
import { verifyConsistency } from "../../src/audit/proof.js";
import { renameProject } from "../../src/notes/projects.js";
import { HEARTBEAT_MS } from "../../src/protocol/limits.js";
import { HOST } from "../../src/store/transaction.js";
import { openStream } from "../support/notes.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";

const push = (server, projectKey, filePath = "note.md", more = {}) =>
  server.root.sync.push({ projectKey, filePath, content: "text\n", ...more });
const rename = (server, from, to) =>
  server.context.store.write(HOST, (tx) => renameProject(tx, from, to, { name: "backup.db", seq: 0 }));
const positions = (...keys) => keys.map((projectKey) => ({ projectKey }));

test("changes are listed as a pull would, without text, a leaf or a claim", async (t) => {
  const server = await startServer(t);
  const device = await server.enroll();
  const { checkpoint: held } = await push(server, "a");
  await push(server, "a", "second.md");
  const pulled = await device.sync.pull({ projectKey: "a" });
  const size = server.leaves().length;
  await server.advance(120_000);

  const { projects, checkpoint } = await device.sync.listChanges({
    projects: [
      { projectKey: "a", checkpoint: held, remote: "corp/a" },
      { projectKey: "a", cursor: pulled.cursor },
      { projectKey: "empty" },
    ],
  });
  t.deepEqual(
    projects.map(({ files, cursor }) => [files, cursor]),
    [
      [pulled.files.map(({ content, ...file }) => file), pulled.cursor],
      [[], pulled.cursor],
      [[], 0n],
    ],
  );
  const roots = { firstRoot: held.rootHash, secondRoot: checkpoint.rootHash };
  t.true(
    verifyConsistency({
      first: held.treeSize,
      second: checkpoint.treeSize,
      ...roots,
      proof: projects[0].proof,
    }),
  );
  t.is(server.leaves().length, size);
  const { devices } = await server.root.enrollment.listDevices({});
  t.is(Date.parse(devices[0].lastSeen), server.clock.now());
});

test("each project is refused by itself", async (t) => {
  const server = await startServer(t);
  const device = await server.enroll({ limits: { projects: ["mine/*"] } });
  const { checkpoint } = await push(server, "mine/a", "note.md", { remote: "corp/a" });
  await push(server, "theirs");
  await push(server, "mine/old");
  await rename(server, "mine/old", "mine/new");
  const { projects } = await device.sync.listChanges({
    projects: [
      ...positions("theirs", "mine/old"),
      { projectKey: "mine/a", remote: "fork/a" },
      { projectKey: "mine/a", checkpoint: { ...checkpoint, rootHash: Buffer.alloc(32) } },
      { projectKey: "mine/a", cursor: 999n },
      { projectKey: "mine/a" },
    ],
  });
  t.deepEqual(
    projects.map(({ error, files }) => error?.reason ?? files.length),
    ["project_forbidden", "project_renamed", "remote_mismatch", "log_forked", "foreign_cursor", 1],
  );
  t.is(projects[1].error.renamedTo, "mine/new");
  t.is(projects[3].error.checkpoint.verifierKey, checkpoint.verifierKey);
  await refused(t, device.sync.listChanges({ projects: Array(1001).fill({}) }), "invalid_argument");
});

test("one page is shared by all the projects", async (t) => {
  const server = await startServer(t);
  for (const key of ["a", "b", "c"]) for (const path of ["1", "2"]) await push(server, key, path);
  const { projects } = await server.root.sync.listChanges({
    projects: positions("a", "b", "c", "d"),
    pageSize: 3,
  });
  t.deepEqual(
    projects.map(({ files, hasMore }) => `${files.length} ${hasMore}`),
    ["2 false", "1 true", "0 true", "0 false"],
  );
});

test("one stream names each project that changes, and never one that is forbidden", async (t) => {
  const server = await startServer(t);
  const device = await server.enroll({ limits: { projects: ["mine/*"] } });
  for (const key of ["mine/behind", "mine/level", "theirs"]) await push(server, key);
  const { cursor } = await device.sync.pull({ projectKey: "mine/level" });
  const size = server.leaves().length;
  const projects = [
    ...positions("mine/behind", "mine/empty", "theirs"),
    { projectKey: "mine/level", cursor },
    { projectKey: "mine/foreign", cursor: 999n },
  ];
  const next = openStream(t, (options) => device.sync.watchProjects({ projects }, options));
  const keys = async () => (await next()).projectKeys;

  t.deepEqual(await keys(), ["mine/behind", "mine/foreign"]);
  t.is(server.leaves().length, size);
  await push(server, "theirs", "more.md");
  await push(server, "mine/empty");
  t.deepEqual(await keys(), ["mine/empty"]);
  await rename(server, "mine/level", "mine/moved");
  t.deepEqual(await keys(), ["mine/level"]);
  await server.advance(HEARTBEAT_MS);
  t.deepEqual(await keys(), []);
  await server.root.enrollment.revokeDevice({ deviceId: device.id });
  await refused(t, next(), "device_revoked");
});
