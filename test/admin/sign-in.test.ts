import { DAY_MS } from "../../src/platform/clock.js";
import { offerBootstrap } from "../../src/server/services/passkeys.js";
import { browserTest, openTab, PHONE } from "../support/browser.js";
import { startCaddy } from "../support/caddy.js";
import { findProgram, freePort, testWith } from "../support/programs.js";

const caddy = findProgram("caddy");

browserTest(
  "a token that does not sign in is told why",
  async (t, { server, page, ...tab }) => {
    const { enrollment } = server.root;
    const create = (name, scope, expiresInDays) => enrollment.createToken({ name, scope, expiresInDays });
    const [old, sync, live] = [
      await create("old", "admin", 1),
      await create("sync", "sync", 9),
      await create("live", "admin", 9),
    ];
    await server.advance(DAY_MS);

    await tab.signInWithToken("", live.secret);
    await enrollment.revokeToken({ tokenId: live.token.id });
    await tab.refresh();
    await tab.sees("This token was revoked.");
    await page.reload();
    await tab.press("Use a token instead");
    for (const [secret, reason] of [
      [old.secret, "This token has expired."],
      [live.secret, "This token was revoked."],
      [sync.secret, "needs the root token or an admin token"],
      [live.secret.slice(0, -1), "not one of this server's tokens"],
      [`Bearer ${live.secret}`, "Paste the token alone."],
    ]) {
      await tab.fill("Token", secret);
      await tab.press("Sign in");
      await tab.sees(reason);
    }
    t.deepEqual(await tab.barriers(), []);
  },
  { viewport: PHONE },
);

browserTest("a passkey's name is checked before the device is asked", async (t, { server, page, ...tab }) => {
  await page.addInitScript(`const create = navigator.credentials.create.bind(navigator.credentials);
    window.prompts = 0;
    navigator.credentials.create = (options) => (prompts++, create(options));`);
  await tab.visit("#/passkeys");
  await tab.fill("Root token", server.token);
  await tab.fill("Bootstrap code", await offerBootstrap(server.context));
  await tab.fill("Passkey name", "Phone ❤️");
  await tab.press("Create passkey");
  await tab.sees("an invisible character, as part of ❤️");
  t.is(await page.evaluate("prompts"), 0);

  await tab.signIn("#/passkeys", "Phone 📱");
  await tab.press("Add a passkey");
  await tab.fill("Passkey name", "Lap\u200btop");
  await tab.confirm("Continue");
  await tab.sees("holds an invisible character.");
  t.is(await page.evaluate("prompts"), 1);
  t.deepEqual(await tab.barriers(), []);
});

browserTest(
  "signing out of a token's tab ends the passkey's session too",
  async (t, { server, page, ...tab }) => {
    const other = await openTab(page.context(), server);
    await other.signInWithToken();
    // Only the tab in front may ask for a passkey.
    await page.bringToFront();
    await tab.signIn();
    await other.press("Sign out");
    await other.heading("Sign in");
    t.is(server.context.store.db.value("SELECT count(*) FROM sessions"), 0);
    await tab.refresh();
    await tab.sees("You were signed out, in another tab");
  },
);

browserTest("a cookie that does not stick is said to be the cause", async (t, { page, ...tab }) => {
  await tab.signIn();
  await tab.press("Sign out");
  await tab.heading("Sign in");
  const session = await tab.hold("GetSession");
  await Promise.all([page.waitForResponse(/FinishSignIn$/), tab.press("Sign in with a passkey")]);
  t.like(await page.context().cookies(), [{ secure: false, httpOnly: true }]);
  await page.context().clearCookies();
  session.release();
  await tab.sees("did not keep the cookie");
});

// Without Caddy, `testWith` reports the test as skipped.
(caddy ? browserTest : testWith.bind(null, "caddy"))(
  "a passkey is made and signs in on an HTTPS address behind Caddy",
  async (t, { server, page }) => {
    const domain = `recall.localhost:${await freePort()}`;
    const url = `https://${domain}`;
    await server.restart(undefined, { RECALL_PUBLIC_URL: url });
    await startCaddy(t, caddy, server, domain);
    const tab = await openTab(page.context(), { url, token: server.token, context: server.context });
    await tab.signIn("#/audit");
    await tab.sees("Live");
    t.like(await page.context().cookies(), [{ name: "__Host-recall_admin", secure: true }]);
    await tab.press("Sign out");
    await tab.heading("Sign in");
    t.deepEqual(tab.faults, []);
  },
  { context: { ignoreHTTPSErrors: true } },
);

browserTest(
  "a late refusal of an old token leaves the new one signed in",
  async (t, { server, page, ...tab }) => {
    const { enrollment } = server.root;
    const old = await enrollment.createToken({ name: "old", scope: "admin", expiresInDays: 1 });
    await tab.signInWithToken("#/jobs", old.secret);
    await tab.settled();
    const late = await tab.holdAnswer("ListTokens");
    await enrollment.revokeToken({ tokenId: old.token.id });
    await tab.visit("#/tokens");
    await late.answered;
    await tab.visit("#/people");
    await tab.sees("This token was revoked.");
    await tab.signInWithToken("#/tokens");
    await page.locator(".row", { hasText: "old" }).waitFor();
    await late.release();
    t.is(await page.getByText("This token was revoked.").count(), 0);
    t.true(await page.getByRole("button", { name: "Sign out" }).isVisible());
  },
);

browserTest(
  "late word that a session has ended leaves the next one signed in",
  async (t, { page, ...tab }) => {
    await tab.signIn("#/jobs");
    await tab.settled();
    const late = await tab.holdAnswer("GetSession");
    await page.context().clearCookies();
    await tab.refresh();
    await late.answered;
    await tab.visit("#/people");
    await tab.press("Sign in with a passkey");
    await tab.heading("People");
    await late.release();
    t.true(await page.getByRole("button", { name: "Sign out" }).isVisible());
  },
);
