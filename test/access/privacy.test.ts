// Each person plants markers in their own space. Everyone then aims every RPC and route at everyone else's.
import { create, toJson } from "@bufbuild/protobuf";
import { createClient } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-node";
import test from "ava";
import { Health } from "../../gen/health/v1/health_pb.js";
import { keyInSpace } from "../../src/protocol/people.js";
import { sha256 } from "../../src/protocol/sha256.js";
import { withholderFor } from "../../src/server/auth/withhold.js";
import { OTHER_PATHS } from "../../src/server/http/dispatch.js";
import { PLAIN_ROUTES } from "../../src/server/http/v1/routes.js";
import { signInOwner } from "../support/passkey.js";
import { addMember } from "../support/people.js";
import { startServer } from "../support/server.js";
import { methodsOf, nameOf } from "./machines.js";

const filePath = "note.md";
const TEAM = "team:acme/app";
const EPOCH = "2000-01-01T00:00:00Z";

/** No request holds either marker. The first is in texts, and the second in all that the log keeps beside them. */
const textMarker = (person) => `TEXT${person || "owner"}MARK`;
const nameMarker = (person) => `name${person || "owner"}mark`;

/** Writes a note, its history and a clash at a key that others can guess, and one more that they cannot. */
async function plant({ sync }, person) {
  const [projectKey, hidden] = [keyInSpace(person, "acme/app"), nameMarker(person)];
  const [first, second] = [`password ${textMarker(person)}\n`, `password is ${textMarker(person)} now\n`];
  const [session, pushId] = [`session-${person}`, `push-${person}`];
  const note = { projectKey, filePath, session, baseSha256: sha256(first) };
  await sync.push({ projectKey, filePath, content: first, session });
  await sync.push({ ...note, content: second });
  const replayed = { filePath, content: "password unknown\n", baseSha256: sha256(first), pushId };
  const { mergeJob = "", sha256: current } = await sync.push({ ...note, ...replayed });

  const other = { projectKey: keyInSpace(person, hidden), remote: "corp/app", remoteHost: `${hidden}.test` };
  await sync.push({ ...other, filePath: `${hidden}.md`, content: first, session: hidden, sourceEnv: hidden });
  await sync.linkProject({ projectKey: other.projectKey, carriedFrom: projectKey });
  const versionId = (await sync.listVersions({ projectKey })).versions.at(-1).id;
  return { person, projectKey, session, replayed, versionId, mergeJob, hashes: [sha256(first), current] };
}

async function plantAll(t) {
  const server = await startServer(t);
  const worker = await server.enroll({ scope: "worker" });
  const members = {
    member: await addMember(server, "ana"),
    "read-only member": await addMember(server, "bo", { readOnly: true }),
    "another member": await addMember(server, "cy", { team: ["*"] }),
    "removed member": await addMember(server, "di"),
  };
  const spaces = [await plant(server.root, "")];
  for (const member of Object.values(members)) spaces.push(await plant(member, member.person));
  await server.root.sync.push({ projectKey: TEAM, filePath, content: "password policy\n" });
  await server.root.people.removePerson({ name: "di" });
  const { headers } = await signInOwner(server);
  const callers = {
    owner: { ...server.root, person: "", credential: { token: server.token } },
    "owner's page": { ...server.client(undefined), person: "", credential: null, headers },
    worker: { ...worker, person: "" },
    ...members,
  };
  return { server, spaces, callers };
}

/** These are tried at the space's key, and with what belongs to that space at the caller's own key and the team's. */
const AT_A_KEY = {
  GetFile: () => [{ filePath }],
  Pull: () => [{}, { filePaths: [filePath] }, { remote: "corp/app", remoteHost: "*", dryRun: true }],
  Watch: () => [{}],
  ListFiles: () => [{}],
  ListVersions: () => [{}, { filePath }],
  GetVersion: ({ versionId }) => [{ versionId }],
  FindBases: ({ hashes }) => [{ files: [{ filePath, sha256: hashes }] }],
  Search: () => [{ text: "password" }],
  Blame: ({ versionId }) => [{ filePath }, { filePath, versionId }],
  ListSessions: () => [{}],
  DiffSession: ({ session }) => [{ session }],
  UndoSession: ({ session }) => [{ session, dryRun: true }],
  Push: ({ hashes, replayed }) => [
    replayed,
    ...hashes.map((baseSha256) => ({ filePath, content: "mine\n", baseSha256 })),
    { filePath, deleted: true, baseSha256: hashes[0] },
    { filePath: "moved.md", content: "mine\n", renamedFrom: filePath, baseSha256: hashes[0] },
  ],
  BatchPush: ({ hashes, replayed }) => [
    { files: [replayed, { filePath, content: "", baseSha256: hashes[1] }] },
  ],
  RestoreFile: ({ versionId }) => [{ filePath, versionId }],
  RestoreProject: () => [{ at: "2100-01-01T00:00:00Z", dryRun: true }],
  LinkProject: ({ projectKey }) => [{ carriedFrom: projectKey }],
};

/** These name no one key. */
const ACROSS_KEYS = {
  ListChanges: ({ projectKey }) => [{ projects: [{ projectKey }, { projectKey: TEAM }] }],
  WatchProjects: ({ projectKey }) => [{ projects: [{ projectKey }] }],
  ListProjects: () => [{}, { pageSize: 1, pageToken: "@" }],
  Search: ({ projectKey }) => [
    { text: "password" },
    { text: "password", anyWord: true, projectKeys: [projectKey] },
  ],
  ListSessions: () => [{}],
  DiffSession: ({ session, person }) => [{ session }, { session: "name", person }, { session: "name" }],
  UndoSession: ({ session, person }) => [
    { session, dryRun: true },
    { device: "laptop", since: EPOCH, person, dryRun: true },
  ],
  ClaimJob: () => [{ kinds: ["merge"] }],
  RetryJob: ({ mergeJob }) => [{ jobId: mergeJob }],
  ListDevices: () => [{}, { everyone: true }],
  ListEntries: (_, size) => [{ start: 0n, end: size }],
  GetConsistencyProof: () => [{ first: 1n, second: 2n }],
};

/** An empty request shows all that these have to say of notes. */
const UNAIMED = `GetStats GetOverview ListClashes GetHealth GetDiscovery Health.Check Health.List Health.Watch
  ClaimJobs SettleJob ReleaseJob ListJobs GetCheckpoint FindEntries FollowEntries GetInclusionProof
  InvitePerson ListPeople LimitPerson RemovePerson GetMembership
  Enroll PollEnrollment GetEnrollment ListEnrollments ApproveEnrollment DenyEnrollment GetOwnDevice
  RenameDevice RevokeDevice SetLimits CreateAuthkey ListAuthkeys RevokeAuthkey CreateToken ListTokens RevokeToken
  GetSession StartBootstrap FinishBootstrap StartSignIn FinishSignIn Admin.ListSessions SignOutOthers
  ListPasskeys StartAddPasskey FinishAddPasskey RemovePasskey RevokeOwnDevice SignOut`.split(/\s+/);

/** In the order that they are tried, which ends with those that end the caller. */
const NAMES = [...new Set([...Object.keys(AT_A_KEY), ...Object.keys(ACROSS_KEYS), ...UNAIMED])];

/** Admins read the log, and so a member's names, though never their texts. */
const LOG_READS = /ListEntries|FindEntries|FollowEntries|audit\/entries/;

function requestsFor(server, name, caller, spaces) {
  if (UNAIMED.includes(name)) return [{}];
  const size = BigInt(server.context.store.tree.size);
  // A caller's own space is among these, which shows that the requests are good enough to find a marker.
  return spaces.flatMap((space) => [
    ...(ACROSS_KEYS[name]?.(space, size) ?? []),
    ...[...new Set([space.projectKey, keyInSpace(caller.person, "acme/app"), TEAM])].flatMap((projectKey) =>
      (AT_A_KEY[name]?.(space) ?? []).map((request) => ({ ...request, projectKey })),
    ),
  ]);
}

const asText = (value) => JSON.stringify(value, (_, item) => (typeof item === "bigint" ? `${item}` : item));

/** The answer, the first message of a stream, or the refusal with its details. */
async function callRpc(server, caller, method, request) {
  const services = { SyncService: "sync", EnrollmentService: "enrollment", JobService: "jobs" };
  const client =
    method.parent === Health
      ? createClient(Health, createConnectTransport({ baseUrl: server.url, httpVersion: "1.1" }))
      : caller[services[method.parent.name] ?? method.parent.name.replace("Service", "").toLowerCase()];
  const controller = new AbortController();
  try {
    const answer = client[method.localName](request, { signal: controller.signal, headers: caller.headers });
    return asText(await (method.methodKind === "unary" ? answer : answer[Symbol.asyncIterator]().next()));
  } catch (error) {
    if (error.reason === undefined || error.reason === "internal") throw error;
    return asText([error.message, error.renamedTo]);
  } finally {
    controller.abort();
  }
}

/** Collects which markers each caller was shown, and where. */
function createWitness(t, spaces) {
  const [leaks, own] = [new Set(), new Set()];
  return {
    see(where, kind, { person: viewer }, answer) {
      for (const { person } of spaces) {
        const showsName = answer.includes(nameMarker(person)) && !(LOG_READS.test(where) && viewer === "");
        if (!answer.includes(textMarker(person)) && !showsName) continue;
        if (person === viewer) own.add(`${where} ${kind}`);
        else leaks.add(`${where} shows the ${kind} the space of ${person || "the owner"}`);
      }
    },
    conclude(expectedOwn) {
      t.deepEqual([...leaks], []);
      t.deepEqual(
        expectedOwn.filter((sight) => !own.has(sight)),
        [],
        "these did not find the caller's own marker, so they would miss a leak too",
      );
    },
  };
}

const byBoth = (places) => places.flatMap((where) => [`${where} owner`, `${where} member`]);

test("no RPC shows anyone a marker from another person's space", async (t) => {
  t.timeout(120_000);
  const { server, spaces, callers } = await plantAll(t);
  const methods = new Map(methodsOf(server).map((method) => [nameOf(method), method]));
  t.deepEqual([...methods.keys()].sort(), NAMES.toSorted(), "every RPC must be in one of the tables above");

  const witness = createWitness(t, spaces);
  // The writes below would close the owner's job.
  for (const name of ["ClaimJob", ...NAMES]) {
    const tries = Object.entries(callers).flatMap(([kind, caller]) =>
      requestsFor(server, name, caller, spaces).map(async (request) =>
        witness.see(name, kind, caller, await callRpc(server, caller, methods.get(name), request)),
      ),
    );
    await Promise.all(tries);
  }
  witness.conclude([
    ...byBoth("GetFile Pull Watch GetVersion Search Blame ListSessions DiffSession UndoSession".split(" ")),
    ...byBoth("Push BatchPush RestoreFile ListProjects".split(" ")),
    ...["GetStats owner", "GetOverview owner's page", "ClaimJob worker"],
  ]);
});

async function routeRig(t) {
  const { server, spaces, callers } = await plantAll(t);
  const witness = createWitness(t, spaces);
  const send = async (where, [kind, caller], line, body) =>
    witness.see(where, kind, caller, (await server.http(line, body, caller)).text);
  return { server, spaces, callers: Object.entries(callers), witness, send };
}

test("no route of protocol 1 does either", async (t) => {
  t.timeout(120_000);
  const { server, spaces, callers, witness, send } = await routeRig(t);
  // Reversed, so that `POST /sync` changes the notes only once the rest have read them.
  for (const { route, rpc, request: shape = "" } of PLAIN_ROUTES.toReversed()) {
    const tries = callers.flatMap((entry) =>
      requestsFor(server, rpc.name, entry[1], spaces).map((request) => {
        const all = {
          start: 0,
          ...toJson(rpc.input, create(rpc.input, request), { useProtoFieldName: true }),
        };
        const fields = Object.fromEntries(Object.entries(all).filter(([key]) => shape.includes(key)));
        const line = route.replace(/\{(\w+)\}/, (_, key) => all[key] || "none");
        return route.startsWith("POST")
          ? send(route, entry, line, fields)
          : send(route, entry, `${line}?${new URLSearchParams(fields)}`);
      }),
    );
    await Promise.all(tries);
  }
  witness.conclude([...byBoth(["GET /sync"]), "GET /admin/stats owner", "POST /v1/jobs/claim worker"]);
});

test("nor does any other route", async (t) => {
  const { spaces, callers, witness, send } = await routeRig(t);
  const atNote = (method, body) =>
    spaces.map(({ projectKey }) => [
      `${method} /v1/note?${new URLSearchParams({ project_key: projectKey, file_path: filePath })}`,
      body,
    ]);
  const requests = {
    "/v1/note": [...atNote("GET"), ...atNote("PUT", "mine\n"), ...atNote("DELETE")],
    "/metrics": [["GET /metrics"]],
  };
  t.deepEqual(Object.keys(requests), OTHER_PATHS);
  for (const path of OTHER_PATHS) {
    for (const [line, body] of requests[path])
      await Promise.all(callers.map((entry) => send(path, entry, line, body)));
  }
  witness.conclude(byBoth(["/v1/note"]));
});

test("what a member writes changes no count or time that another person is told", async (t) => {
  const server = await startServer(t);
  await server.enroll({ scope: "worker" });
  const [ana, bo] = [await addMember(server, "ana"), await addMember(server, "bo")];
  const session = "session-ana";
  for (const { sync } of [server.root, bo])
    await sync.push({ projectKey: TEAM, filePath, content: "one\n", session });

  const { root } = server;
  const settled = (call) => call.catch(({ message }) => message);
  async function look() {
    const { lastSyncAt, merge } = await root.status.getHealth({});
    const perPerson = [root, bo].flatMap(({ sync }) => [
      sync.listProjects({ pageSize: 1 }),
      sync.search({ text: "password", pageSize: 1 }),
      sync.listSessions({}),
      sync.undoSession({ device: "laptop", since: EPOCH, dryRun: true }),
      sync.undoSession({ session, person: "ana", dryRun: true }),
      sync.getFile({ projectKey: ana.key("acme/app"), filePath }),
    ]);
    const owners = [
      root.status.getStats({}),
      root.admin.getOverview({}),
      root.admin.listClashes({}),
      root.jobs.listJobs({}),
    ];
    return [lastSyncAt, merge, ...(await Promise.all([...perPerson, ...owners].map(settled)))];
  }

  const before = await look();
  await server.advance(1000);
  await plant(ana, "ana");
  t.deepEqual(await look(), before);
});

test("a hash from another space is answered like one that nobody has", async (t) => {
  const server = await startServer(t);
  const ana = await addMember(server, "ana");
  const { hashes } = await plant(ana, "ana");

  async function offer(projectKey, baseSha256) {
    const note = { projectKey, filePath };
    await server.root.sync.push({ ...note, content: "password one\nkept\n" });
    const { bases } = await server.root.sync.findBases({
      projectKey,
      files: [{ filePath, sha256: [baseSha256] }],
    });
    const { content, merged } = await server.root.sync.push({
      ...note,
      content: "password two\n",
      baseSha256,
    });
    const { versions } = await server.root.sync.listVersions(note);
    return {
      bases,
      content,
      merged,
      hasBase: versions.map(({ baseVersionId }) => baseVersionId !== undefined),
    };
  }
  t.deepEqual(await offer("a", hashes[0]), await offer("b", sha256("nobody's\n")));
});

test("a list that a service forgot to filter is filtered all the same", async (t) => {
  const { output } = methodsOf(await startServer(t)).find(({ name }) => name === "ListProjects");
  const owner = { roster: { has: (name) => name === "ana", sharedPatterns: () => [] } };
  const projects = ["@ana/app", "@npm/app", "app"].map((projectKey) => ({ projectKey }));
  t.deepEqual(withholderFor(output)({ projects }, owner), { projects: projects.slice(1) });
});
