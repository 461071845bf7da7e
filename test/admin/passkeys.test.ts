import { generateKeyPairSync } from "node:crypto";
import test from "ava";
import { HOUR_MS, MINUTE_MS } from "../../src/platform/clock.js";
import { Ceremonies } from "../../src/server/auth/webauthn.js";
import { offerBootstrap } from "../../src/server/services/passkeys.js";
import { createTestClock } from "../support/clock.js";
import { createAuthenticator, createVisitor, signInOwner } from "../support/passkey.js";
import { outcomes, refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";

async function startWithCode(t) {
  const server = await startServer(t);
  return { server, admin: server.root.admin, bootstrapCode: await offerBootstrap(server.context) };
}

test("the first passkey needs the root token and the code, which it uses up", async (t) => {
  const { server, admin, bootstrapCode } = await startWithCode(t);
  const visitor = createVisitor(server);
  const device = await server.enroll({ scope: "admin" });
  await refused(t, visitor.admin.startSignIn({}), "no_passkey");
  await refused(t, visitor.admin.startBootstrap({ bootstrapCode }), "unauthenticated");
  await refused(t, device.admin.startBootstrap({ bootstrapCode }), "forbidden");
  await refused(t, admin.startBootstrap({ bootstrapCode: "BBBB-BBBB-BBBB-BBBB" }), "bootstrap_refused");

  const key = createAuthenticator(server);
  const typed = ` ${bootstrapCode.toLowerCase().replaceAll("-", " ")}\r\n`;
  await admin.finishBootstrap({
    ...key.register(await admin.startBootstrap({ bootstrapCode: typed })),
    name: "phone",
  });

  t.like(server.leaves().at(-1), {
    v: 1,
    action: "passkey_add",
    actor: { kind: "operator" },
    subject: { credential_id: key.id, name: "phone", first: true },
  });
  t.like(await visitor.admin.getSession({}), { bootstrapped: true, session: undefined });
  await refused(t, admin.startBootstrap({ bootstrapCode }), "bootstrap_refused");
  t.is(server.context.store.db.value("SELECT count(*) FROM bootstrap_code"), 0);
  t.is(await offerBootstrap(server.context), undefined);
  t.false(JSON.stringify([server.leaves(), server.logs]).includes(bootstrapCode));
});

test("of two bootstraps at once, one wins", async (t) => {
  const { server, admin, bootstrapCode } = await startWithCode(t);
  const started = [
    await admin.startBootstrap({ bootstrapCode }),
    await admin.startBootstrap({ bootstrapCode }),
  ];
  const finishes = started.map((start) => admin.finishBootstrap(createAuthenticator(server).register(start)));
  t.deepEqual(await outcomes(finishes), ["bootstrap_refused", "ok"]);
  t.is(server.leaves().filter(({ action }) => action === "passkey_add").length, 1);
});

test("a code lasts an hour, and a newer one ends it, even in mid-ceremony", async (t) => {
  const { server, admin, bootstrapCode } = await startWithCode(t);
  const started = await admin.startBootstrap({ bootstrapCode });
  const newer = { bootstrapCode: await offerBootstrap(server.context) };
  await refused(t, admin.finishBootstrap(createAuthenticator(server).register(started)), "bootstrap_refused");
  await server.advance(HOUR_MS - 1);
  await admin.startBootstrap(newer);
  await server.advance(1);
  t.regex((await refused(t, admin.startBootstrap(newer), "bootstrap_refused")).message, /expired/);
});

test("a new passkey must be discoverable, verified and made for this origin", async (t) => {
  const { server, admin, bootstrapCode } = await startWithCode(t);
  const key = createAuthenticator(server);
  for (const changes of [{ discoverable: false }, { verified: false }, { origin: "https://other.example" }]) {
    const answer = key.register(await admin.startBootstrap({ bootstrapCode }), changes);
    await refused(t, admin.finishBootstrap(answer), "invalid_argument");
  }
  for (const credentialJson of ["", "null", "[]", '{"id":"a"}']) {
    const { ceremony } = await admin.startBootstrap({ bootstrapCode });
    await refused(t, admin.finishBootstrap({ ceremonyId: ceremony.id, credentialJson }), "invalid_argument");
  }
  const { passkey } = await admin.finishBootstrap(
    key.register(await admin.startBootstrap({ bootstrapCode })),
  );
  t.is(passkey.name, "passkey");
});

test("a sign-in names no passkey, and needs a known one's verified answer", async (t) => {
  const server = await startServer(t);
  const { authenticator } = await signInOwner(server);
  const visitor = createVisitor(server);
  const options = JSON.parse((await visitor.admin.startSignIn({})).ceremony.optionsJson);
  t.like(options, { allowCredentials: undefined, userVerification: "required" });

  const { privateKey: key } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  for (const changes of [
    { verified: false },
    { origin: "http://localhost:1" },
    { key },
    { userHandle: "AAAA" },
  ]) {
    await refused(t, visitor.signIn(authenticator, changes), "unauthenticated");
  }
  await refused(t, visitor.signIn(createAuthenticator(server)), "unauthenticated");
  t.is(visitor.setCookie, undefined);
});

test("the counter must rise, and of two sign-ins with one counter, one wins", async (t) => {
  const server = await startServer(t);
  const owner = await signInOwner(server);
  const signIn = (signCount) => createVisitor(server).signIn(owner.authenticator, { signCount });
  t.deepEqual(await outcomes([signIn(10), signIn(10)]), ["ok", "unauthenticated"]);
  for (const signCount of [10, 9, 0]) await refused(t, signIn(signCount), "unauthenticated");
  await signIn(11);
  t.is((await owner.admin.listSessions({})).sessions.length, 3);
});

test("a synced passkey, whose counter stays 0, signs in again and again", async (t) => {
  const server = await startServer(t);
  const owner = await signInOwner(server, createAuthenticator(server, { counts: false }));
  await server.advance(MINUTE_MS);
  await owner.signIn(owner.authenticator);
  t.is(Date.parse((await owner.admin.listPasskeys({})).passkeys[0].lastUsedAt), server.clock.now());
});

test("a ceremony is answered once, within five minutes, and not after a restart", async (t) => {
  const server = await startServer(t);
  const { admin, authenticator } = await signInOwner(server, createAuthenticator(server, { counts: false }));
  const answer = async () => authenticator.signIn(await admin.startSignIn({}));

  const [used, late] = [await answer(), await answer()];
  await admin.finishSignIn(used);
  await refused(t, admin.finishSignIn(used), "ceremony_ended");
  await server.advance(5 * MINUTE_MS);
  await refused(t, admin.finishSignIn(late), "ceremony_ended");

  const interrupted = await answer();
  await server.restart();
  await refused(t, admin.finishSignIn(interrupted), "ceremony_ended");
});

test("a starter keeps its newest ten ceremonies, and the server a thousand", (t) => {
  const clock = createTestClock();
  const ceremonies = new Ceremonies(clock);
  const own = Array.from({ length: 11 }, (_, index) => ceremonies.start("owner", index));
  t.is(t.throws(() => ceremonies.finish(own[0])).reason, "ceremony_ended");

  for (let other = 0; other < 990; other++) ceremonies.start(`other ${other}`, 0);
  t.is(t.throws(() => ceremonies.start("late", 0)).reason, "overloaded");
  t.is(ceremonies.finish(own[1]), 1);

  clock.advance(5 * MINUTE_MS);
  t.notThrows(() => ["late", "later"].map((starter) => ceremonies.start(starter, 0)));
});

test("more passkeys share the first one's user, and are listed oldest first", async (t) => {
  const server = await startServer(t);
  const owner = await signInOwner(server);
  const second = await owner.addPasskey("laptop");
  t.like(server.leaves().at(-1), {
    actor: { kind: "session", credential_id: owner.authenticator.id },
    subject: { credential_id: second.id, first: false },
  });
  t.like((await owner.admin.listPasskeys({})).passkeys, [
    { id: owner.authenticator.id, current: true },
    { id: second.id, name: "laptop", current: false },
  ]);
  t.is(server.context.store.db.value("SELECT count(DISTINCT user_handle) FROM passkeys"), 1);

  const started = await owner.admin.startAddPasskey({});
  t.like(JSON.parse(started.ceremony.optionsJson).excludeCredentials, [
    { id: owner.authenticator.id },
    { id: second.id },
  ]);
  const other = await createVisitor(server).signIn(second);
  await refused(
    t,
    other.admin.finishAddPasskey(createAuthenticator(server).register(started)),
    "ceremony_ended",
  );
  await refused(t, owner.admin.finishAddPasskey(second.register(started)), "passkey_exists");
});

test("the last passkey stays, even when two sessions each remove their own", async (t) => {
  const server = await startServer(t);
  const owner = await signInOwner(server);
  await refused(t, owner.admin.removePasskey({ passkeyId: owner.authenticator.id }), "last_passkey");
  await refused(t, owner.admin.removePasskey({ passkeyId: "nothing" }), "not_found");

  const second = await owner.addPasskey();
  const other = await createVisitor(server).signIn(second);
  const removals = [
    owner.admin.removePasskey({ passkeyId: owner.authenticator.id }),
    other.admin.removePasskey({ passkeyId: second.id }),
  ];
  t.deepEqual(await outcomes(removals), ["last_passkey", "ok"]);
});

test("passkeys are off, with the reason, where browsers would refuse them", async (t) => {
  const server = await startServer(t);
  const { admin } = createVisitor(server);
  const urls = [
    "http://r.example",
    "https://192.0.2.1",
    "https://[::1]",
    "https://r",
    "https://r.example.",
    "https://r.example/x",
  ];
  for (const url of urls) {
    await server.restart(undefined, { RECALL_PUBLIC_URL: url });
    t.regex((await admin.getSession({})).passkeysOffReason, /RECALL_PUBLIC_URL must/, url);
    await refused(t, admin.startSignIn({}), "passkeys_off");
    t.is(await offerBootstrap(server.context), undefined);
  }
  await server.restart(undefined, { RECALL_PUBLIC_URL: "https://R.example:8443/" });
  t.is((await admin.getSession({})).passkeyOrigin, "https://r.example:8443");
});
