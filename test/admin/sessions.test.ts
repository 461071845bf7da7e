import test from "ava";
import { AuditService } from "../../gen/recall/v1/audit_service_pb.js";
import { SyncService } from "../../gen/recall/v1/sync_service_pb.js";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../src/platform/clock.js";
import { findPasskey, removePasskey } from "../../src/store/passkeys.js";
import { createVisitor, signInOwner } from "../support/passkey.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";

async function startSignedIn(t) {
  const server = await startServer(t);
  return { server, owner: await signInOwner(server) };
}

const storedSessions = (server) => server.context.store.db.value("SELECT count(*) FROM sessions");

/** Opens the live audit list. Its `ended` rejects when the server cuts it off. */
async function follow(visitor) {
  const stream = visitor.client(AuditService).followEntries({})[Symbol.asyncIterator]();
  await stream.next();
  const ended = (async () => {
    while (!(await stream.next()).done);
  })();
  return { ended: ended.catch((error) => error.rawMessage) };
}

test("the cookie is hardened, and only its hash is stored", async (t) => {
  const server = await startServer(t, { env: { RECALL_PUBLIC_URL: "https://recall.example.com" } });
  const owner = await signInOwner(server);
  const [, secret] =
    /^__Host-recall_admin=([\w-]{43}); HttpOnly; Secure; SameSite=Strict; Path=\/; Max-Age=2592000$/.exec(
      owner.setCookie,
    );
  // A subdomain could set this one.
  const unprefixed = { credential: null, headers: { cookie: `recall_admin=${secret}` } };
  t.is((await server.http("GET /v1/devices", undefined, unprefixed)).status, 401);
  t.false(
    JSON.stringify([server.context.store.db.all("SELECT * FROM sessions"), server.logs]).includes(secret),
  );
  t.is((await owner.admin.getSession({})).csrfToken, owner.headers["x-recall-csrf"]);
});

test("on http://localhost the cookie is not Secure, since Safari would drop it", async (t) => {
  const { owner } = await startSignedIn(t);
  t.regex(owner.setCookie, /^recall_admin=[\w-]{43}; HttpOnly; SameSite=Strict; Path=\/; Max-Age=2592000$/);
});

test("a browser can learn why its session ended, also after a sweep and a restart", async (t) => {
  const { server, owner } = await startSignedIn(t);
  const endOf = async (visitor) => (await visitor.admin.getSession({})).sessionEnded;
  const other = await createVisitor(server).signIn(owner.authenticator);
  await owner.admin.signOutOthers({});
  t.is(await endOf(owner), undefined);

  await server.advance(13 * HOUR_MS);
  t.is(storedSessions(server), 0);
  await server.restart();
  t.is(await endOf(other), "other_browser");
  t.is(await endOf(owner), "idle");
});

test("a session writes as an admin device would, and its leaves name its passkey", async (t) => {
  const { server, owner } = await startSignedIn(t);
  await owner.client(SyncService).push({ projectKey: "acme/app", filePath: "a.md", content: "a\n" });
  t.like(server.leaves().at(-1), {
    action: "push",
    actor: { kind: "session", credential_id: owner.authenticator.id },
  });
});

test("anything but a GET needs this session's own CSRF token", async (t) => {
  const { server, owner } = await startSignedIn(t);
  const other = await createVisitor(server).signIn(owner.authenticator);
  for (const token of ["", "wrong", other.headers["x-recall-csrf"]]) {
    owner.headers["x-recall-csrf"] = token;
    await refused(t, owner.admin.signOutOthers({}), "csrf_mismatch");
  }
  const cookieOnly = { credential: null, headers: { cookie: `theme=dark; ${owner.headers.cookie}; a=b` } };
  t.is((await server.http("GET /v1/devices", undefined, cookieOnly)).status, 200);
  t.is((await server.http("POST /v1/authkeys", { expires_in_days: 1 }, cookieOnly)).status, 403);
});

test("a cookie counts on few plain routes, and never beside another credential", async (t) => {
  const { server, owner } = await startSignedIn(t);
  const status = async (route, credential = null) =>
    (await server.http(route, undefined, { credential, headers: owner.headers })).status;
  for (const route of ["GET /admin/stats", "GET /v1/authkeys", "GET /v1/audit/entries?start=0&end=1"]) {
    t.is(await status(route), 200, route);
  }
  for (const route of ["GET /sync?project_key=a", "POST /sync", "GET /v1/jobs", "GET /v1/audit/checkpoint"]) {
    t.is(await status(route), 401, route);
  }
  t.is(await status("GET /admin/stats", { token: "wrong" }), 401);
});

test("signing out ends the session and its streams, with no leaf", async (t) => {
  const { server, owner } = await startSignedIn(t);
  const { cookie } = owner.headers;
  const leaves = server.leaves().length;
  const stream = await follow(owner);
  await owner.admin.signOut({});
  t.regex(owner.setCookie, /Max-Age=0$/);
  t.regex(await stream.ended, /session has ended/);
  owner.headers.cookie = cookie;
  await refused(t, owner.admin.listPasskeys({}), "unauthenticated");
  t.is(server.leaves().length, leaves);
});

test("signing in replaces the session that the browser had", async (t) => {
  const { server, owner } = await startSignedIn(t);
  const before = createVisitor(server);
  Object.assign(before.headers, owner.headers);
  await owner.signIn(owner.authenticator);
  await refused(t, before.admin.listPasskeys({}), "unauthenticated");
  t.like((await owner.admin.listSessions({})).sessions, [{ current: true }]);
});

test("signing out the others keeps this session, and logs only when some ended", async (t) => {
  const { server, owner } = await startSignedIn(t);
  const other = await createVisitor(server).signIn(owner.authenticator);
  t.is((await owner.admin.signOutOthers({})).ended, 1);
  t.is((await owner.admin.signOutOthers({})).ended, 0);
  t.like(server.leaves().slice(-2), [
    { action: "passkey_add" },
    { action: "sessions_end", subject: { ended: 1 } },
  ]);
  await refused(t, other.admin.listPasskeys({}), "unauthenticated");
});

test("removing a passkey ends its sessions and their streams, and no other", async (t) => {
  const { server, owner } = await startSignedIn(t);
  const lost = await owner.addPasskey("lost phone");
  const finder = await createVisitor(server).signIn(lost);
  const stream = await follow(finder);
  await owner.admin.removePasskey({ passkeyId: lost.id });
  t.like(server.leaves().at(-1), {
    action: "passkey_remove",
    subject: { credential_id: lost.id, name: "lost phone" },
  });
  t.regex(await stream.ended, /session has ended/);
  await refused(t, finder.admin.listPasskeys({}), "unauthenticated");
  await refused(t, finder.signIn(lost), "unauthenticated");
  t.is((await owner.admin.listSessions({})).sessions.length, 1);
});

test("a sign-in that is verified just before its passkey is removed gets no session", async (t) => {
  const { server, owner } = await startSignedIn(t);
  const lost = await owner.addPasskey();
  const { store } = server.context;
  const actor = { kind: "session", credential_id: owner.authenticator.id };
  // The sign-in's write is the next one, and the removal gets in ahead of it.
  store.write = (origin, run) => {
    delete store.write;
    void store.write({ actor }, (tx) => removePasskey(tx, findPasskey(tx, lost.id)));
    return store.write(origin, run);
  };
  await refused(t, createVisitor(server).signIn(lost), "unauthenticated");
  t.is(storedSessions(server), 1);
});

test("the dangerous actions need a sign-in from the last five minutes", async (t) => {
  const { server, owner } = await startSignedIn(t);
  const passkeyId = (await owner.addPasskey()).id;
  await server.advance(5 * MINUTE_MS + 1);
  await refused(t, owner.admin.startAddPasskey({}), "sign_in_again");
  await refused(t, owner.admin.removePasskey({ passkeyId }), "sign_in_again");
  await refused(t, owner.admin.signOutOthers({}), "sign_in_again");
  await owner.signIn(owner.authenticator);
  await owner.admin.removePasskey({ passkeyId });
});

test("a session ends after 12 idle hours, before any sweep", async (t) => {
  const { server, owner } = await startSignedIn(t);
  await server.advance(12 * HOUR_MS - 1);
  await server.advance(1);
  t.is(storedSessions(server), 1);
  await refused(t, owner.admin.listPasskeys({}), "unauthenticated");
  t.like(await owner.admin.getSession({}), { session: undefined, sessionEnded: "idle" });
  await server.advance(10 * MINUTE_MS);
  t.is(storedSessions(server), 0);
});

test("use keeps a session alive, through a restart too, but for 30 days at most", async (t) => {
  const { server, owner } = await startSignedIn(t);
  await server.restart();
  for (let elapsed = 0; elapsed < 30 * DAY_MS; elapsed += 10 * HOUR_MS) {
    await owner.admin.listPasskeys({});
    await server.advance(10 * HOUR_MS);
  }
  await refused(t, owner.admin.listPasskeys({}), "unauthenticated");
  t.is(storedSessions(server), 0);
});
