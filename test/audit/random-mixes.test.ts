import { createClient } from "@connectrpc/connect";
import { createConnectTransport, createGrpcWebTransport } from "@connectrpc/connect-web";
import test from "ava";
import fc from "fast-check";
import { EnrollmentService } from "../../gen/recall/v1/enrollment_service_pb.js";
import { JobService } from "../../gen/recall/v1/job_service_pb.js";
import { SyncService } from "../../gen/recall/v1/sync_service_pb.js";
import { verifyExport } from "../../src/audit/export-format.js";
import { exportLog, latestCheckpoint } from "../../src/client/audit-log.js";
import { isoTime } from "../../src/platform/clock.js";
import { generateDeviceKey, sha256 } from "../../src/sdk/index.js";
import { PLAIN_ROUTES } from "../../src/server/http/v1/routes.js";
import { problemsOf } from "../support/check.js";
import { signInOwner } from "../support/passkey.js";
import { startServer } from "../support/server.js";
import { hostSteps } from "./host-steps.js";

/** Raise it for a longer search. */
const SEEDS = Number(process.env.RECALL_TEST_MIXES ?? 2);
const STEPS = 240;

const SERVICES = { sync: SyncService, enrollment: EnrollmentService, jobs: JobService };
const TEXTS = ["a\n", "a\nb\n", "c\na\n", "é\n", "", "x\n", "y\n", "x y\n"];
const LIMITS = [undefined, undefined, { projects: ["acme/*"] }, { readOnly: true }];
const PROTOCOLS = [
  [createConnectTransport, false],
  [createConnectTransport, true],
  [createGrpcWebTransport, false],
  [createGrpcWebTransport, true],
  "grpc",
  "plain",
  "plain",
];

const snakeCase = (key) => key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

/** Makes one call as `who`, over any protocol. A stream gives its first message. */
async function send(server, who, protocol, [service, name], request) {
  if (who.visitor) return first(who.visitor.client(SERVICES[service])[name], request);
  const { route } = PLAIN_ROUTES.find(({ rpc }) => rpc === SERVICES[service].method[name]) ?? {};
  if (protocol === "plain" && route) {
    const body = JSON.parse(JSON.stringify(request).replace(/"\w+":/g, snakeCase));
    const path = route.replace(/\{(\w+)\}/, (_, key) => body[key]);
    const call = route.startsWith("GET") ? [`${path}?${new URLSearchParams(body)}`, undefined] : [path, body];
    const { status, text } = await server.http(...call, who);
    if (status === 500) throw Object.assign(new Error(text), { code: 13 });
    return undefined;
  }
  if (typeof protocol === "string") {
    const client = server.client(who.credential, { protocol: "grpc" });
    return first(client[service][name], request).finally(client.close);
  }
  const [createTransport, useBinaryFormat] = protocol;
  const signing = (url, init) => {
    const proof = server.headersFor(who.credential, "POST", new URL(url).pathname, init.body);
    return fetch(url, {
      ...init,
      headers: { ...Object.fromEntries(init.headers), ...proof, connection: "close" },
    });
  };
  const transport = createTransport({ baseUrl: server.url, useBinaryFormat, fetch: signing });
  return first(createClient(SERVICES[service], transport)[name], request);
}

async function first(method, request) {
  const controller = new AbortController();
  const answer = method(request, { signal: controller.signal });
  await (answer[Symbol.asyncIterator]?.().next() ?? answer);
  controller.abort();
}

/** Every operation that writes a leaf, with arguments that are often, but not always, allowed. */
async function createSteps(server, pick) {
  const owners = [{ credential: { token: server.token } }, { visitor: await signInOwner(server) }];
  const writers = [...owners];
  const workers = [];
  const machines = new Map();
  const row = (sql) => pick(server.context.store.db.all(sql)) ?? {};
  const idIn = (table) => row(`SELECT id FROM ${table} ORDER BY rowid`).id ?? "none";
  const rows = (where) => row(`SELECT * FROM jobs WHERE ${where} ORDER BY rowid`);
  const call = (who, rpc, request) => send(server, who, pick(PROTOCOLS), rpc.split("."), request);
  const root = () => server.client({ token: server.token });
  let names = 0;

  const project = () => ({
    projectKey: pick(["acme/app", "acme/app", "ü x"]),
    remote: pick(["", "", "corp/app"]),
  });
  const change = () => ({
    filePath: pick(["a.md", "b.md"]),
    ...(pick([1, 2, 3, 4, 5, 6, 7, 8]) === 1 ? { deleted: true } : { content: pick(TEXTS) }),
    baseSha256: pick([undefined, ...[...TEXTS, "a\n", "a\n", "a\n"].map(sha256)]),
  });
  async function knock(authkey) {
    const { privateKey, publicKey } = generateDeviceKey();
    machines.set(publicKey, privateKey);
    return (await root().enrollment.enroll({ name: `machine ${++names}`, publicKey, authkey })).userCode;
  }
  function leased() {
    const { id = "none", leaseId = "none", holder } = rows("state = 'leased'");
    return [
      workers.find(({ credential }) => credential.deviceId === holder) ?? owners[0],
      { jobId: id, leaseId },
    ];
  }
  const live = (callers) =>
    pick(
      callers.filter(
        ({ id }) =>
          !id ||
          server.context.store.db.value("SELECT 1 FROM devices WHERE id = ? AND revoked_at IS NULL", id),
      ),
    ) ?? owners[0];
  const [owner, writer, worker] = [owners, writers, workers].map((callers) => () => live(callers));

  function meetNewDevices() {
    for (const { id, publicKey, scope } of server.context.store.db.all(
      "SELECT * FROM devices ORDER BY rowid",
    )) {
      const who = { id, credential: { deviceId: id, privateKey: machines.get(publicKey) } };
      if (!machines.delete(publicKey)) continue;
      for (const callers of { sync: [writers], admin: [writers, owners], worker: [workers] }[scope])
        callers.push(who);
    }
  }
  const approve = async (scope) =>
    call(owner(), "enrollment.approveEnrollment", {
      userCode: await knock(),
      scope,
      limits: scope ? undefined : pick(LIMITS),
    });
  for (const scope of ["sync", "admin", "worker"]) await approve(scope);

  // biome-ignore format: a table of weights and steps
  const steps = [
    [8, () => call(writer(), "sync.push", { ...project(), ...change() })],
    [3, () => call(writer(), "sync.batchPush", { ...project(), files: [change(), change(), change()] })],
    [3, () => call(writer(), pick(["sync.pull", "sync.watch"]), project())],
    [1, () => call(writer(), "sync.linkProject", { ...project(), remote: pick(["corp/app", "corp/fork"]) })],
    [1, () => call(writer(), "sync.restoreFile", { projectKey: "acme/app", filePath: "a.md" })],
    [1, () => call(writer(), "sync.restoreProject", { projectKey: "acme/app", at: isoTime(server.clock.now() - 1000) })],
    [7, () => call(worker(), pick(["jobs.claimJob", "jobs.claimJobs"]), { kinds: ["merge"] })],
    [6, ([who, lease] = leased()) => call(who, "jobs.settleJob", { ...lease, ...pick([{ error: "no" }, ...TEXTS.map((content) => ({ merge: { content } }))]) })],
    [1, ([who, lease] = leased()) => call(who, "jobs.releaseJob", lease)],
    [2, () => call(owner(), "jobs.retryJob", { jobId: rows("state = 'failed'").id ?? "none" })],
    [3, () => approve(pick([undefined, "admin", "worker"]))],
    [1, async () => call(owner(), "enrollment.denyEnrollment", { userCode: (await knock()).toLowerCase() })],
    [1, () => call(owner(), "enrollment.revokeDevice", { deviceId: idIn("devices") })],
    [1, () => call(writer(), "enrollment.revokeOwnDevice", {})],
    [1, () => call(owner(), "enrollment.createAuthkey", { tag: pick(["", " e\u0301 "]), expiresInDays: 9, ephemeral: pick([undefined, false]), limits: pick(LIMITS) })],
    [1, async () => knock((await root().enrollment.createAuthkey({ expiresInDays: 9, limits: pick(LIMITS) })).key)],
    [1, () => call(owner(), "enrollment.revokeAuthkey", { authkeyId: idIn("authkeys"), revokeDevices: pick([true, false]) })],
    [1, () => call(owner(), "enrollment.createToken", { name: `token ${++names}`, expiresInDays: 9, limits: pick(LIMITS) })],
    [1, async () => owners.push({ credential: { token: (await root().enrollment.createToken({ name: `token ${++names}`, scope: "admin", expiresInDays: 9 })).secret } })],
    [1, () => call(owner(), "enrollment.revokeToken", { tokenId: idIn("tokens") })],
    [1, () => call(owner(), "enrollment.setLimits", { id: idIn(pick(["devices", "authkeys", "tokens"])), limits: pick(LIMITS) })],
    [1, () => pick(hostSteps(server, "acme/app"))()],
  ].flatMap(([weight, step]) => Array(weight).fill(step));

  return async () => {
    meetNewDevices();
    await pick(steps)().catch((error) => {
      // A refusal is part of the mix. Anything else is a fault, of the server or of this test.
      if (typeof error.code !== "number" || error.code === 13) throw error;
    });
  };
}

for (let seed = 1; seed <= SEEDS; seed++) {
  test.serial(
    `whatever the server logs is accepted, and accounts for its tables (seed ${seed})`,
    async (t) => {
      const dice = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: STEPS * 30 });
      const pick = (choices) => choices[dice.pop() % choices.length];
      const server = await startServer(t);
      const step = await createSteps(server, pick);

      for (let done = 0; done < STEPS; done += 2) {
        await Promise.all([step(), step()]);
        if (done % 20 === 0) await server.advance(pick([-5000, 1000, 61_000, 130_000, 25 * 3_600_000]));
        if (done % 100 === 50) {
          t.deepEqual(await problemsOf(server.dbPath), []);
          await server.restart(() => {}, { RECALL_MERGE_ENABLED: pick(["true", "true", "false"]) });
        }
      }

      const client = server.client({ token: server.token });
      const { size, signatures } = await verifyExport(exportLog(client, await latestCheckpoint(client)));
      t.is(size, server.leaves().length);
      t.true(size > STEPS / 3 && signatures > STEPS / 10, `${size} leaves, ${signatures} signed`);
    },
  );
}
