import test from "ava";
import { SyncService } from "../../gen/recall/v1/sync_service_pb.js";
import { isoTime } from "../../src/platform/clock.js";
import { sha256 } from "../../src/protocol/sha256.js";
import { noteOf, openStream, projectKey } from "../support/notes.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";
import { createAuthkey, createToken, enrollWith, leavesOf } from "./machines.js";

const ACME = { projects: ["acme/*"] };
const SECRET = "the payroll password is in the vault\n";
const HIDDEN = { projectKey: "corp/payroll", filePath: "note.md" };

const LIMITED = {
  "an approved device": (server, limits) => server.enroll({ limits }),
  "an authkey's device": async (server, limits) =>
    enrollWith(server, (await createAuthkey(server, { limits })).key),
  "a token": (server, limits) => createToken(server, { limits }),
};

async function startWithSecret(t) {
  const server = await startServer(t);
  await server.root.sync.push({ ...HIDDEN, content: SECRET, pushId: "push-1" });
  await noteOf(server.root).push("the vault is upstairs\n");
  return server;
}

function call(t, client, method, request) {
  const run = (options) => client.sync[method.localName](request, options);
  return method.methodKind === "unary" ? run() : openStream(t, run)();
}

for (const [kind, create] of Object.entries(LIMITED)) {
  test(`${kind} gets one same refusal for any project beyond its limits, on every RPC`, async (t) => {
    const server = await startWithSecret(t);
    const client = await create(server, ACME);
    const leaves = server.leaves().length;
    const messages = new Set();
    for (const method of SyncService.methods.filter(({ input }) => "projectKey" in input.field)) {
      for (const key of [HIDDEN.projectKey, "corp/nothing", "acme", "Acme/app", "x/acme/app"]) {
        messages.add(
          (await refused(t, call(t, client, method, { projectKey: key }), "project_forbidden")).message,
        );
      }
    }
    t.is(messages.size, 1);
    t.is(server.leaves().length, leaves);
    await noteOf(client, "mine.md").push("allowed\n");
  });
}

test("limits hold on the plain routes, where they can be given too", async (t) => {
  const server = await startWithSecret(t);
  const { json } = await server.http("POST /v1/authkeys", {
    expires_in_days: 1,
    limits: { ...ACME, read_only: true },
  });
  t.like((await (await enrollWith(server, json.key)).enrollment.getOwnDevice({})).limits, {
    ...ACME,
    readOnly: true,
  });

  const { credential } = await server.enroll({ limits: ACME });
  const push = { project_key: HIDDEN.projectKey, file_path: "a.md", content: "" };
  t.is((await server.http("POST /sync", push, { credential })).status, 403);
  t.is((await server.http("GET /sync?project_key=corp%2Fpayroll", undefined, { credential })).status, 403);
  t.is((await server.http("GET /sync?project_key=acme%2Fapp", undefined, { credential })).status, 200);
});

test("listings and search show nothing of other projects, and an empty key is no way round", async (t) => {
  const server = await startWithSecret(t);
  const client = await server.enroll({ limits: ACME });
  t.like(await client.sync.listProjects({ pageSize: 1 }), { projects: [{ projectKey }], nextPageToken: "" });
  t.like(await client.sync.search({ text: "vault", pageSize: 1 }), {
    matches: [{ projectKey }],
    nextPageToken: "",
  });

  await server.root.sync.push({ projectKey: "corp/payroll", filePath: "b.md", content: "", session: "s" });
  t.deepEqual((await client.sync.listSessions({})).sessions, []);

  const needsKey = ({ name, input }) => input.field.projectKey && name !== "ListSessions";
  for (const method of SyncService.methods.filter(needsKey)) {
    await refused(t, call(t, client, method, {}), "invalid_argument");
  }
});

test("another project's version ids, hashes and push ids reveal nothing through one's own", async (t) => {
  const server = await startWithSecret(t);
  const client = await server.enroll({ limits: ACME });
  const note = noteOf(client);
  const [{ id: versionId }] = (await server.root.sync.listVersions(HIDDEN)).versions;

  await refused(t, client.sync.getVersion({ projectKey, versionId }), "not_found");
  await refused(t, client.sync.restoreFile({ ...note.ref, versionId }), "not_found");
  const files = [{ filePath: HIDDEN.filePath, sha256: [sha256(SECRET)] }];
  t.deepEqual((await client.sync.findBases({ projectKey, files })).bases, [""]);
  await note.push("mine\n", sha256(SECRET), { pushId: "push-1" });
  t.notRegex(await note.read(), /payroll/);
});

test("a read-only device reads and watches, and changes nothing", async (t) => {
  const server = await startWithSecret(t);
  const reader = await server.enroll({ limits: { readOnly: true } });
  const note = noteOf(reader);
  const leaves = server.leaves().length;

  await refused(t, note.push("edit\n"), "read_only");
  await refused(t, note.remove(), "read_only");
  await refused(
    t,
    reader.sync.batchPush({ projectKey, files: [{ filePath: "a.md", content: "" }] }),
    "read_only",
  );
  await refused(t, reader.sync.restoreFile(note.ref), "read_only");
  await refused(t, reader.sync.restoreProject({ projectKey, at: isoTime(0) }), "read_only");
  await refused(t, reader.sync.linkProject({ projectKey, remote: "evil/app" }), "read_only");
  const remote = "evil/app";
  t.is((await reader.sync.pull({ projectKey, remote })).files.length, 1);
  t.is(
    (await openStream(t, (options) => reader.sync.watch({ projectKey, remote }, options))()).files.length,
    1,
  );

  t.deepEqual(
    server
      .leaves()
      .slice(leaves)
      .map(({ action }) => action),
    ["pull", "pull"],
  );
  await t.notThrowsAsync(
    server.root.sync.pull({ projectKey, remote: "acme/app" }),
    "the key is still unclaimed",
  );
});

test("an authkey's new limits reach the devices that it has and will have, in one leaf", async (t) => {
  const server = await startWithSecret(t);
  const { id, key } = await createAuthkey(server);
  const earlier = await enrollWith(server, key);
  await server.root.enrollment.setLimits({ id, limits: ACME });
  await server.root.enrollment.setLimits({ id, limits: ACME });
  const later = await enrollWith(server, key);

  for (const device of [earlier, later]) await refused(t, device.sync.getFile(HIDDEN), "project_forbidden");
  t.deepEqual(
    leavesOf(server, "limits_set").map(({ subject }) => subject),
    [{ id, limits: { ...ACME, read_only: false }, devices: [earlier.id] }],
  );

  await server.root.enrollment.setLimits({ id: earlier.id });
  t.is((await earlier.sync.getFile(HIDDEN)).file.content, SECRET);
  await refused(t, later.sync.getFile(HIDDEN), "project_forbidden");
});

test("limits can be set on live credentials with the sync scope only", async (t) => {
  const server = await startServer(t);
  const { setLimits, revokeDevice } = server.root.enrollment;
  const [admin, gone] = [await server.enroll({ scope: "admin" }), await server.enroll()];
  await revokeDevice({ deviceId: gone.id });
  await refused(t, setLimits({ id: admin.id, limits: ACME }), "invalid_argument");
  await refused(t, setLimits({ id: gone.id, limits: ACME }), "not_found");
});

test("a repeated change of an authkey's limits does not widen a device that was narrowed since", async (t) => {
  const server = await startServer(t);
  const { enrollment } = server.root;
  const { id, key } = await createAuthkey(server);
  const device = await enrollWith(server, key);
  const request = { id, limits: ACME, expectedLimits: {} };
  await enrollment.setLimits(request);
  await enrollment.setLimits({ id: device.id, limits: { ...ACME, readOnly: true }, expectedLimits: ACME });
  await enrollment.setLimits(request);
  await refused(t, enrollment.setLimits({ ...request, limits: {} }), "stale_limits");
  t.like((await enrollment.listDevices({})).devices, [{ limits: { readOnly: true } }]);
});
