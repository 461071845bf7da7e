import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import test from "ava";
import { chromium } from "playwright-core";
import { offerBootstrap } from "../../src/server/services/passkeys.js";
import { findProgram, testWith } from "./programs.js";
import { startServer } from "./server.js";

export const DESKTOP = { width: 1280, height: 800 };
export const PHONE = { width: 390, height: 800 };

const AXE = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");

/** One Chromium for all the tests of a file. Each has a context of its own, which shares nothing with the others. */
let launched;

async function launch(executablePath) {
  const home = mkdtempSync(join(tmpdir(), "recall-browser-"));
  return { home, browser: await chromium.launch({ executablePath, env: { HOME: home } }) };
}

test.after.always(async () => {
  if (!launched) return;
  const { home, browser } = await launched;
  await browser.close();
  rmSync(home, { recursive: true, force: true });
});

/**
 * Declares a test that is given a real server and a Chromium tab. It fails if the page throws, breaks its content
 * security policy, or asks anything of another origin. A `viewport` of `PHONE` has a touch screen. `context` holds
 * further options for Playwright, and the rest are the server's.
 */
export function browserTest(title, implementation, { viewport = DESKTOP, context = {}, ...options } = {}) {
  testWith(
    "chromium",
    title,
    async (t, executablePath) => {
      const server = await startServer(t, options);
      launched ??= launch(executablePath);
      const { browser } = await launched;
      const opened = await browser.newContext({ viewport, hasTouch: viewport === PHONE, ...context });
      t.teardown(() => opened.close());
      const tab = await openTab(opened, server);
      await implementation(t, { server, ...tab });
      t.deepEqual(tab.faults, []);
    },
    { serial: true, path: process.env.CHROMIUM || findProgram("chromium") || findProgram("google-chrome") },
  );
}

export async function openTab(context, server) {
  const page = await context.newPage();
  page.setDefaultTimeout(20_000);
  // Passkeys need a host name.
  const origin = server.url.replace("127.0.0.1", "localhost");
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on(
    "console",
    (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  page.on(
    "request",
    (request) => [origin, server.url].includes(new URL(request.url()).origin) || faults.push(request.url()),
  );

  const devtools = await context.newCDPSession(page);
  await devtools.send("WebAuthn.enable");
  let plugged;

  const tab = {
    page,
    origin,
    faults,
    visit: (fragment = "") => page.goto(`${origin}/admin${fragment}`),
    /** Waits until the page shows a text. */
    sees: (text) => page.getByText(text).filter({ visible: true }).first().waitFor(),
    heading: (name) => page.getByRole("heading", { name, exact: true }).waitFor(),
    follow: (name) => page.getByRole("link", { name, exact: true }).first().click(),
    press: (name) => page.getByRole("button", { name, exact: true }).click(),
    /** Presses a button of the open dialog. */
    confirm: (name) => page.getByRole("dialog").getByRole("button", { name, exact: true }).click(),
    fill: (label, text) => page.getByLabel(label, { exact: true }).fill(text),

    /** Waits until an element has the focus. */
    focusIsOn: (locator) => locator.and(page.locator(":focus")).waitFor(),
    /** Waits until a finger could reach an element: it is in the viewport, and no bar or notice covers it. */
    async isOnScreen(locator) {
      await page.waitForFunction(
        (element) => {
          const { x, y, width, height } = element.getBoundingClientRect();
          return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
        },
        await locator.elementHandle(),
      );
    },
    /** Has the page load its data again, as it does when its tab comes back into view. */
    refresh: () => page.evaluate(`dispatchEvent(new Event("visibilitychange"))`),

    /** The server gets the next call of an RPC, such as "Push", and the page never gets the answer. */
    loseAnswer: (rpc) =>
      page.route(
        callsOf(rpc),
        async (route) => {
          await route.fetch({ headers: await route.request().allHeaders() });
          await route.abort("connectionreset");
        },
        { times: 1 },
      ),
    /** The next call of an RPC never reaches the server. */
    loseRequest: (rpc) => page.route(callsOf(rpc), (route) => route.abort("connectionreset"), { times: 1 }),

    /** Keeps every call of an RPC from the server until `release`. `asked` resolves once there is one. */
    async hold(rpc) {
      const [asked, released] = [signal(), signal()];
      await page.route(callsOf(rpc), async (route) => {
        asked.resolve();
        await released.promise;
        await route.fallback();
      });
      return { asked: asked.promise, release: released.resolve };
    },

    /** The server answers the next call of an RPC, which resolves `answered`. The page hears of it on `release`. */
    async holdAnswer(rpc) {
      const [answered, released] = [signal(), signal()];
      await page.route(
        callsOf(rpc),
        async (route) => {
          const response = await route.fetch({ headers: await route.request().allHeaders() });
          answered.resolve(route.request());
          await released.promise;
          await route.fulfill({ response });
        },
        { times: 1 },
      );
      async function release() {
        released.resolve();
        await (await (await answered.promise).response()).finished();
        await tab.settled();
      }
      return { answered: answered.promise, release };
    },

    /** Waits until the view that was last asked for has been drawn, and has loaded. */
    async settled() {
      await page.evaluate("new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))");
      await page.locator(".loading").first().waitFor({ state: "detached" });
    },

    /** What axe-core finds wrong with the view once it has loaded, and whether it is wider than the screen. */
    async barriers() {
      await tab.settled();
      await page.evaluate(`window.axe || (() => { ${AXE} })(), 0`);
      const { violations } = await page.evaluate("axe.run({ preload: false })");
      const found = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
      const isTooWide = await page.evaluate("document.documentElement.scrollWidth > innerWidth");
      return isTooWide ? [...found, "the view scrolls sideways"] : found;
    },

    /** Opens a view with a token, which is quicker than making a passkey. */
    async signInWithToken(fragment = "", token = server.token) {
      await tab.visit(fragment);
      await tab.press("Use a token instead");
      await tab.fill("Token", token);
      await tab.press("Sign in");
      await page.getByRole("navigation", { name: "Sections" }).waitFor();
    },

    /** Swaps the virtual authenticator for an empty one. */
    async newAuthenticator() {
      if (plugged) await devtools.send("WebAuthn.removeVirtualAuthenticator", plugged);
      plugged = await devtools.send("WebAuthn.addVirtualAuthenticator", {
        options: {
          protocol: "ctap2",
          transport: "internal",
          hasResidentKey: true,
          hasUserVerification: true,
          isUserVerified: true,
        },
      });
    },

    /** Opens a view as a new owner would: it creates the first passkey, and signs in with it. */
    async signIn(fragment = "", name = "Phone") {
      await tab.visit(fragment);
      await tab.fill("Root token", server.token);
      await tab.fill("Bootstrap code", await offerBootstrap(server.context));
      await tab.fill("Passkey name", name);
      await tab.press("Create passkey");
      await tab.press("Sign in with a passkey");
      await page.getByRole("navigation", { name: "Sections" }).waitFor();
    },
  };
  await tab.newAuthenticator();
  return tab;
}

function signal() {
  let resolve;
  const promise = new Promise((settle) => (resolve = settle));
  return { promise, resolve };
}

const callsOf = (rpc) => new RegExp(`Service/${rpc}$`);
