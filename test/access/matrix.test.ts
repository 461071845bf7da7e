import { createClient } from "@connectrpc/connect";
import {
  createConnectTransport,
  createGrpcTransport,
  createGrpcWebTransport,
} from "@connectrpc/connect-node";
import test from "ava";
import { Health } from "../../gen/health/v1/health_pb.js";
import { identifyFrames } from "../../src/sdk/connect-transports.js";
import { identifyAs } from "../../src/sdk/credential.js";
import { toRecallError } from "../../src/sdk/recall-error.js";
import { authorize, operator, ruleOf } from "../../src/server/auth/access.js";
import { PLAIN_ROUTES } from "../../src/server/http/v1/routes.js";
import { signInOwner } from "../support/passkey.js";
import { addMember } from "../support/people.js";
import { startServer } from "../support/server.js";
import { createAuthkey, createToken, methodsOf, nameOf } from "./machines.js";

const ADMINS = ["root token", "admin device", "admin token", "session"];
const MANAGERS = [...ADMINS, "member's admin device", "member's admin token", "read-only member's device"];
const WRITERS = [...MANAGERS, "sync device", "sync token", "member's sync token"];
const READERS = [...WRITERS, "read-only device"];
const WORKERS = ["worker device"];
const STRANGERS = [
  "nothing",
  "wrong cookie",
  "wrong token",
  "authkey",
  "revoked token",
  "revoked device",
  "unknown device",
  "invitation",
  "removed member's device",
  "removed member's token",
];
const EVERYONE = [...READERS, ...WORKERS, ...STRANGERS];

/** Who may call what. It is written by hand, apart from the protos, so that a change of rule takes two edits. */
const RULES = [
  [EVERYONE, "Enroll PollEnrollment GetHealth GetDiscovery Health.Check Health.List Health.Watch"],
  [[...READERS, ...WORKERS], "GetCheckpoint GetConsistencyProof"],
  [
    READERS,
    "Pull Watch GetFile ListFiles ListProjects ListVersions GetVersion FindBases Search GetOwnDevice",
  ],
  [READERS, "ListChanges WatchProjects Blame ListSessions DiffSession GetMembership"],
  [WRITERS, "Push BatchPush LinkProject RestoreFile RestoreProject UndoSession"],
  [MANAGERS, "GetEnrollment ListEnrollments ApproveEnrollment DenyEnrollment"],
  [MANAGERS, "ListDevices RenameDevice RevokeDevice SetLimits"],
  [MANAGERS, "CreateAuthkey ListAuthkeys RevokeAuthkey CreateToken ListTokens RevokeToken"],
  [ADMINS, "InvitePerson ListPeople LimitPerson RemovePerson"],
  [ADMINS, "ListJobs RetryJob ListEntries FindEntries FollowEntries GetInclusionProof GetStats"],
  [WORKERS, "ClaimJobs ClaimJob SettleJob ReleaseJob"],
  [ADMINS, "GetOverview ListClashes"],
  [EVERYONE, "GetSession StartSignIn FinishSignIn"],
  [["root token"], "StartBootstrap FinishBootstrap"],
  [["session"], "Admin.ListSessions SignOutOthers"],
  [["session"], "ListPasskeys StartAddPasskey FinishAddPasskey RemovePasskey"],
  // Last, since they end the credentials that may call them.
  [READERS.filter((kind) => kind !== "root token"), "RevokeOwnDevice"],
  [["session"], "SignOut"],
];
const ALLOWED = new Map(RULES.flatMap(([kinds, names]) => names.split(" ").map((name) => [name, kinds])));

async function credentialsOf(server) {
  const [revokedDevice, revokedToken] = [
    await server.enroll(),
    await createToken(server, { scope: "admin" }),
  ];
  await server.root.enrollment.revokeDevice({ deviceId: revokedDevice.id });
  await server.root.enrollment.revokeToken({ tokenId: revokedToken.id });
  const [member, removed] = [await addMember(server, "ana"), await addMember(server, "cy")];
  const tokenOf = async ({ enrollment }, scope) => ({
    token: (await enrollment.createToken({ name: scope, scope, expiresInDays: 1 })).secret,
  });
  const removedToken = await tokenOf(removed, "admin");
  await server.root.people.removePerson({ name: "cy" });
  return {
    "member's admin device": member.credential,
    "member's admin token": await tokenOf(member, "admin"),
    "member's sync token": await tokenOf(member, "sync"),
    "read-only member's device": (await addMember(server, "bo", { readOnly: true })).credential,
    "removed member's device": removed.credential,
    "removed member's token": removedToken,
    invitation: { token: (await server.root.people.invitePerson({ name: "di" })).secret },
    "root token": { token: server.token },
    "admin device": (await server.enroll({ scope: "admin" })).credential,
    "admin token": (await createToken(server, { name: "admin", scope: "admin" })).credential,
    "sync device": (await server.enroll()).credential,
    "sync token": (await createToken(server, { name: "sync" })).credential,
    "read-only device": (await server.enroll({ limits: { readOnly: true } })).credential,
    "worker device": (await server.enroll({ scope: "worker" })).credential,
    session: { headers: (await signInOwner(server)).headers },
    nothing: null,
    "wrong cookie": { headers: { cookie: `__Host-recall_admin=${"A".repeat(43)}` } },
    "wrong token": { token: `${server.token}x` },
    authkey: { token: (await createAuthkey(server)).key },
    "revoked token": revokedToken.credential,
    "revoked device": revokedDevice.credential,
    "unknown device": { ...revokedDevice.credential, deviceId: "dev_none" },
  };
}

/** Tries one RPC or route with every credential. `attempt` answers 401, 403, or anything else for "let in". */
async function check(t, label, method, credentials, attempt, strangers = STRANGERS) {
  const allowed = ALLOWED.get(nameOf(method));
  const expected = EVERYONE.map((kind) => [
    kind,
    allowed !== EVERYONE && strangers.includes(kind) ? 401 : allowed.includes(kind) ? "in" : 403,
  ]);
  const actual = EVERYONE.map(async (kind) => {
    const status = await attempt(credentials[kind]);
    return [kind, [401, 403, 500].includes(status) ? status : "in"];
  });
  t.deepEqual(Object.fromEntries(await Promise.all(actual)), Object.fromEntries(expected), label);
}

test("every RPC has a rule, in its proto and in this table", async (t) => {
  const methods = methodsOf(await startServer(t));
  t.deepEqual(methods.map(nameOf).sort(), [...ALLOWED.keys()].sort());
  const unruled = methods.filter((method) => method.parent !== Health && ruleOf(method).roles.length === 0);
  t.deepEqual(unruled.map(nameOf), []);
});

test("an RPC without a rule is refused even to the root token", async (t) => {
  const root = operator((await startServer(t)).context.store.db);
  t.like(
    t.throws(() => authorize(root, ruleOf(Health.method.check), {})),
    { reason: "forbidden" },
  );
});

/** Any other reason is the handler's own, and so means that the caller was let in. */
const STATUS_OF_REASON = {
  ...{ unauthenticated: 401, unknown_device: 401, device_revoked: 401, person_removed: 401 },
  ...{ forbidden: 403, read_only: 403 },
  ...{ internal: 500, bad_response: 500, unreachable: 500 },
};

for (const [protocol, createTransport] of Object.entries({
  Connect: createConnectTransport,
  gRPC: createGrpcTransport,
  "gRPC-web": createGrpcWebTransport,
})) {
  test(`every RPC lets in exactly whom it should, on ${protocol}`, async (t) => {
    const server = await startServer(t);
    const credentials = await credentialsOf(server);
    const transports = new Map(
      Object.values(credentials).map((credential) => {
        const identify = identifyAs(credential?.headers ? undefined : credential, server.clock);
        const signer = (next) => (request) => {
          const envelopeBytes = protocol === "Connect" && !request.stream ? 5 : 0;
          return identifyFrames((url, body) => identify(url, () => body().subarray(envelopeBytes)))(next)(
            request,
          );
        };
        return [
          credential,
          createTransport({ baseUrl: server.url, httpVersion: "2", interceptors: [signer] }),
        ];
      }),
    );

    async function call(method, credential) {
      const controller = new AbortController();
      const client = createClient(method.parent, transports.get(credential));
      try {
        const answer = client[method.localName](
          {},
          { signal: controller.signal, headers: credential?.headers },
        );
        await (method.methodKind === "unary" ? answer : answer[Symbol.asyncIterator]().next());
        return 200;
      } catch (error) {
        return STATUS_OF_REASON[toRecallError(error, server.url).reason];
      } finally {
        controller.abort();
      }
    }

    const methods = methodsOf(server);
    const strangers = [...STRANGERS];
    for (const name of ALLOWED.keys()) {
      const method = methods.find((candidate) => nameOf(candidate) === name);
      await check(t, name, method, credentials, (credential) => call(method, credential), strangers);
      if (name === "RevokeOwnDevice") strangers.push(...READERS.filter((kind) => kind.endsWith("device")));
    }
  });
}

/** The other plain routes do not read a session's cookie. */
const SESSION_ROUTES = /\/admin\/stats|\/v1\/(authkeys|audit\/entries|devices(?!\/me))/;

test("every plain route lets in exactly whom its RPC does", async (t) => {
  const server = await startServer(t);
  const credentials = await credentialsOf(server);
  const queries = {
    Pull: "?project_key=team:acme/app",
    ListEntries: "?start=0&end=1",
    GetConsistencyProof: "?first=1&second=1",
  };
  for (const { route, rpc } of PLAIN_ROUTES) {
    const line = route.replace(/\{\w+\}/, "none") + (queries[rpc.name] ?? "");
    const body = route.startsWith("POST") ? {} : undefined;
    async function attempt(credential) {
      const options = credential?.headers ? { ...credential, credential: null } : { credential };
      return (await server.http(line, body, options)).status;
    }
    const strangers = SESSION_ROUTES.test(route) ? STRANGERS : [...STRANGERS, "session"];
    await check(t, route, rpc, credentials, attempt, strangers);
  }
});
