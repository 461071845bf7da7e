import test from "ava";
import { leafHash } from "../../src/audit/tree.js";
import { openCheckpoint, verifyConsistency, verifyInclusion } from "../../src/sdk/index.js";
import { SERVER } from "../../src/store/transaction.js";
import { noteOf, openStream } from "../support/notes.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";
import { headOf } from "./logs.js";

/** Appends a leaf for each version, which may be of any length. */
const append = (server, versions) =>
  server.context.store.write(SERVER, (tx) =>
    versions.map((version) => tx.record({ action: "start", subject: { version } })),
  );

test("the checkpoint is signed, covers the entries, and keeps its key across a restart", async (t) => {
  const server = await startServer(t);
  await noteOf(server.root).push("one\n");
  const { checkpoint } = await server.root.audit.getCheckpoint({});
  const { entries } = await server.root.audit.listEntries({ end: checkpoint.treeSize });
  t.deepEqual(openCheckpoint(checkpoint.signedNote, checkpoint.verifierKey), headOf(entries));

  await server.restart();
  const later = await server.client({ token: server.token }).audit.getCheckpoint({ checkpoint });
  const { size, root } = openCheckpoint(later.checkpoint.signedNote, checkpoint.verifierKey);
  const held = { first: checkpoint.treeSize, firstRoot: checkpoint.rootHash };
  t.true(verifyConsistency({ ...held, second: size, secondRoot: root, proof: later.proof }));
  const forked = { ...checkpoint, rootHash: Buffer.alloc(32) };
  await refused(
    t,
    server.client({ token: server.token }).audit.getCheckpoint({ checkpoint: forked }),
    "log_forked",
  );
});

test("proofs verify against the entries, and reading appends nothing", async (t) => {
  const server = await startServer(t);
  await append(server, [..."abcdef"]);
  const { audit } = await server.enroll({ scope: "admin" });
  const { entries, treeSize } = await audit.listEntries({ end: 8n });
  const rootAt = (size) => headOf(entries.slice(0, size)).root;
  for (let size = 1; size <= 8; size++) {
    const { proof } = await audit.getConsistencyProof({ first: BigInt(size), second: 8n });
    t.true(
      verifyConsistency({ first: size, second: 8, firstRoot: rootAt(size), secondRoot: rootAt(8), proof }),
    );
    const included = await audit.getInclusionProof({ seq: BigInt(size - 1) });
    t.true(verifyInclusion({ ...included, size: 8, leafHash: leafHash(entries[size - 1]), root: rootAt(8) }));
  }
  t.is((await audit.getCheckpoint({})).checkpoint.treeSize, treeSize);
  await refused(t, audit.getInclusionProof({ seq: 3n, treeSize: 3n }), "invalid_argument");
});

test("a page holds at most 1,000 leaves and 2 MiB, and always one", async (t) => {
  const server = await startServer(t);
  await append(server, [
    ...[0.9, 0.9, 2.1].map((mib) => "x".repeat(mib * 2 ** 20)),
    ...Array(1001).fill("small"),
  ]);
  const endOf = async (start, end) => (await server.root.audit.listEntries({ start, end })).end;
  t.deepEqual([await endOf(0n, 9n), await endOf(3n, 9n), await endOf(4n, 1004n)], [3n, 4n, 1004n]);
  await refused(t, endOf(4n, 1005n), "invalid_argument");
});

test("a follower gets the past, then each leaf as it commits, until it is revoked", async (t) => {
  const server = await startServer(t);
  const admin = await server.enroll({ scope: "admin" });
  const next = openStream(t, (options) => admin.audit.followEntries({ start: 1n }, options));
  const actions = ({ start, entries }) => [start, ...entries.map((entry) => JSON.parse(entry).action)];
  t.deepEqual(actions(await next()), [1n, "approve"]);
  await noteOf(server.root).push("one\n");
  t.deepEqual(actions(await next()), [2n, "push"]);
  await server.root.enrollment.revokeDevice({ deviceId: admin.id });
  await refused(t, next(), "device_revoked");
});

test("the plain routes answer in protocol 1's shapes", async (t) => {
  const server = await startServer(t);
  await append(server, ["a", "b"]);
  const get = async (path) => (await server.http(`GET /v1/audit/${path}`)).text;
  const entries = server.leaves().map((leaf) => JSON.stringify(leaf));
  const proof = entries.slice(1).map((entry) => leafHash(entry).toString("base64"));
  t.is(
    await get("checkpoint"),
    JSON.stringify({ tree_size: 3, root_hash: headOf(entries).root.toString("base64") }),
  );
  t.is(await get("entries?start=0&end=3"), JSON.stringify({ start: 0, end: 3, tree_size: 3, entries }));
  t.is(await get("entries?start=3&end=3"), JSON.stringify({ start: 3, end: 3, tree_size: 3, entries: [] }));
  t.is(await get("consistency?first=1&second=3"), JSON.stringify({ first: 1, second: 3, proof }));

  const badRanges = ["start=2&end=1", "start=0&end=4", "start=-1&end=1", "start=0", "start=a&end=1"];
  const badSizes = ["first=0&second=1", "first=2&second=1", "first=1&second=4"];
  for (const path of [...badRanges.map((q) => `entries?${q}`), ...badSizes.map((q) => `consistency?${q}`)]) {
    t.is((await server.http(`GET /v1/audit/${path}`)).status, 400, path);
  }
});

test("every device may witness the log, and only an admin may read it", async (t) => {
  const server = await startServer(t);
  const statuses = async (credential) => {
    const paths = ["checkpoint", "consistency?first=1&second=1", "entries?start=0&end=1"];
    const answers = paths.map((path) => server.http(`GET /v1/audit/${path}`, undefined, { credential }));
    return (await Promise.all(answers)).map(({ status }) => status);
  };
  t.deepEqual(await statuses(null), [401, 401, 401]);
  for (const [scope, entries] of Object.entries({ sync: 403, worker: 403, admin: 200 })) {
    t.deepEqual(await statuses((await server.enroll({ scope })).credential), [200, 200, entries]);
  }
});
