import { chromium } from "playwright-core";
import { offerBootstrap } from "../../src/server/services/passkeys.js";
import { findProgram, testWith } from "./programs.js";
import { startServer } from "./server.js";
import { tempDir } from "./temp.js";

export const DESKTOP = { width: 1280, height: 800 };
export const PHONE = { width: 390, height: 800 };

/**
 * Declares a test that is given a real server and a Chromium tab. It fails if the page throws, breaks its content
 * security policy, or asks anything of another origin.
 */
export function browserTest(title, implementation, { viewport = DESKTOP, ...options } = {}) {
  testWith(
    "chromium",
    title,
    async (t, executablePath) => {
      const server = await startServer(t, options);
      const browser = await chromium.launch({ executablePath, env: { HOME: tempDir(t) } });
      t.teardown(() => browser.close());
      const tab = await openTab(await browser.newContext({ viewport }), server);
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
