import { once } from "node:events";
import { createServer } from "node:http";
import { build } from "esbuild";
import { chromium } from "playwright-core";
import { projectKey } from "../support/notes.js";
import { findProgram, testWith } from "../support/programs.js";
import { startServer } from "../support/server.js";
import { tempDir } from "../support/temp.js";
import { programIn, promisedBy } from "./programs.js";

const EXPORTS = `
export * from "recall-sync/web";
export * from "recall-sync/merge";
export { SyncService as Generated } from "recall-sync/gen/recall/v1/sync_service_pb.js";
`;

/** For a browser, so that it fails if anything imports a module of Node's. */
async function bundle(contents, options) {
  const stdin = { contents, resolveDir: "." };
  const { outputFiles } = await build({ stdin, bundle: true, platform: "browser", write: false, ...options });
  return outputFiles[0].text;
}

/** Declares a test that is given a page on another origin than its server's, with the exports as the global `sdk`. */
function pageTest(title, implementation, { isAllowed = true } = {}) {
  async function run(t, executablePath) {
    const site = createServer((_, response) => response.setHeader("content-type", "text/html").end());
    await once(site.listen(0, "127.0.0.1"), "listening");
    t.teardown(() => site.close().closeAllConnections());
    const origin = `http://localhost:${site.address().port}`;
    const server = await startServer(t, { env: isAllowed ? { RECALL_CORS_ORIGINS: origin } : {} });

    const browser = await chromium.launch({ executablePath, env: { HOME: tempDir(t) } });
    t.teardown(() => browser.close());
    const page = await browser.newPage();
    await page.goto(origin);
    await page.addScriptTag({ content: await bundle(EXPORTS, { globalName: "sdk" }) });
    const options = { url: server.url, credential: { token: server.token }, retries: 1 };
    await page.evaluate((options) => (globalThis.recall = sdk.createRecallClient(options)), options);
    await implementation(t, { server, page });
  }
  const path = process.env.CHROMIUM || findProgram("chromium") || findProgram("google-chrome");
  testWith("chromium", title, run, { serial: true, path });
}

pageTest("the manual's example runs in a page", async (t, { server, page }) => {
  const program = programIn("docs/browser.md").replace("https://recall.example.com", server.url);
  const url = `data:text/javascript,${encodeURIComponent(await bundle(program, { format: "esm" }))}`;
  const printed = await page.evaluate(
    async ([url, token]) => {
      sessionStorage.setItem("token", token);
      let printed = "";
      console.log = (line) => (printed += `${line}\n`);
      await import(url);
      return printed;
    },
    [url, server.token],
  );
  t.not(printed, "");
  t.is(printed, promisedBy(program));
});

pageTest(
  "a page writes exact texts, reads refusals, and follows through a restart",
  async (t, { server, page }) => {
    const text = "\ufeffCafé\r\n";
    const results = await page.evaluate(
      async ([projectKey, text]) => {
        const notes = recall.project(projectKey);
        await notes.set("a.md", text);
        await Promise.all(
          [1, 2, 3, 4].map(() => notes.update("count.md", (count) => `${Number(count) + 1}`)),
        );
        globalThis.changes = notes.follow();
        const followed = [(await changes.next()).value.text, (await changes.next()).value.text];
        const error = await notes.set("../a.md", "").catch((error) => error);
        return [
          await notes.read("a.md"),
          ...followed,
          error instanceof sdk.RecallError && error.reason,
          sdk.Generated.name,
        ];
      },
      [projectKey, text],
    );
    t.deepEqual(results, [text, text, "4", "invalid_argument", "SyncService"]);

    const next = page.evaluate(() => changes.next());
    await server.restart();
    await server.root.project(projectKey).append("b.md", "after\n");
    t.like((await next).value, { path: "b.md", text: "after\n" });

    const end = await page.evaluate(() => Promise.all([changes.next(), recall.close()]));
    t.true(end[0].done);
  },
);

pageTest(
  "a page on an origin that is not named is told which setting to look at, and writes nothing",
  async (t, { server, page }) => {
    const error = await page.evaluate((projectKey) => {
      const push = recall.sync.push({ projectKey, filePath: "a.md", content: "" });
      return push.catch(({ reason, message }) => ({ reason, message }));
    }, projectKey);
    t.is(error.reason, "unreachable");
    t.regex(error.message, /RECALL_CORS_ORIGINS/);
    t.deepEqual(await server.root.project(projectKey).list(), []);
  },
  { isAllowed: false },
);
