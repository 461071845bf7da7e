import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { claim, failForGood, queueJob } from "../jobs/queue.js";
import { browserTest, PHONE } from "../support/browser.js";
import { noteOf, projectKey } from "../support/notes.js";
import { noteWith } from "./notes.js";

const titles = ({ page }) => page.locator(".row-title > a").allInnerTexts();
const button = ({ page }, name) => page.getByRole("button", { name, exact: true });

/** Failing each for real would take four claims and 36 minutes. */
async function withFailedJobs(server, amount) {
  await server.enroll({ scope: "worker" });
  for (let n = 0; n < amount; n++) await queueJob(server, `${n}.md`);
  server.context.store.db.values("UPDATE jobs SET state = 'failed' RETURNING id");
}

browserTest(
  "every one of 226 failed jobs is counted and reached, and retrying the last page's only one steps back",
  async (t, tab) => {
    await withFailedJobs(tab.server, 226);
    await tab.signInWithToken();
    await tab.sees("Queue: 226 jobs failed.");
    await tab.follow("See why, and retry");
    await tab.sees("226 failed jobs");
    for (let number = 1; number <= 9; number++) {
      await tab.heading("Jobs");
      await tab.page.getByRole("link", { name: `${250 - 25 * number}.md`, exact: true }).waitFor();
      await tab.press("Next");
    }
    await tab.page.getByRole("link", { name: "0.md", exact: true }).waitFor();
    await tab.focusIsOn(button(tab, "Next"));
    await tab.page.reload();
    await tab.sees("Page 10");
    await tab.press("Retry");
    await tab.sees("Page 9");
    await tab.sees("225 failed jobs");

    await button(tab, "Retry").nth(3).click();
    await tab.sees("224 failed jobs");
    await tab.focusIsOn(tab.page.getByRole("link", { name: "21.md", exact: true }));
    t.is((await tab.server.root.jobs.listJobs({ state: "queued" })).total, 2);
  },
  { check: false },
);

browserTest("every one of 27 clashes is counted and reached", async (t, tab) => {
  for (let n = 0; n < 27; n++) await queueJob(tab.server, `${n}.md`);
  await tab.signInWithToken();
  await tab.follow("See all 27");
  await tab.heading("Clashes");
  await tab.sees("27 notes");
  const first = await titles(tab);
  await tab.press("Next");
  await tab.page.getByRole("link", { name: "0.md", exact: true }).waitFor();
  t.is(new Set([...first, ...(await titles(tab))]).size, 27);

  await tab.visit("#/clashes?page=nonsense");
  await tab.sees("This link leads to no page of the list");
});

browserTest(
  "troubles are at the top with their remedies, and no bad time is shown as one",
  async (t, tab) => {
    const { server, page } = tab;
    await tab.signInWithToken();
    await tab.sees("Healthy");

    const worker = await server.enroll({ scope: "worker" });
    await queueJob(server);
    await failForGood(server, worker);
    await claim(worker, { claudeCli: { available: true, loggedIn: false } });
    await tab.refresh();
    await tab.sees("Needs attention");
    await tab.sees("Queue: 1 job failed.");
    await tab.sees("claude is logged out; log it in");

    mkdirSync(join(server.dir, "backups"));
    for (const text of ["1799999999", "01/02/2027", "2027-01-15 08:00", ""]) {
      writeFileSync(join(server.dir, "backups/.last-offbox"), text);
      await page.reload();
      await tab.sees("such as 2027-01-15T08:00:00Z");
      t.is(await page.locator("dt:text('Off-site copy') + dd").innerText(), "Unreadable");
    }

    const backups = join(server.dir, "backups");
    rmSync(backups, { recursive: true });
    await server.restart(() => writeFileSync(backups, ""), { RECALL_BACKUP_INTERVAL_HOURS: "24" });
    await tab.sees(/^Backups: backups are failing.*check RECALL_BACKUP_DIR/);

    await server.stop();
    await tab.refresh();
    await tab.sees("Not answering");
  },
);

browserTest("a project is browsed by folder and by filter, each with a link of its own", async (t, tab) => {
  const { server, page } = tab;
  const many = Array.from({ length: 1030 }, (_, n) => `log/${1000 + n}.md`);
  const files = ["MEMORY.md", "a b/c#d/é?.md", "a b/gone.md", ...many].map((filePath) => ({
    filePath,
    content: "x",
  }));
  await server.root.sync.batchPush({ projectKey, files: files.slice(0, 1000) });
  await server.root.sync.batchPush({ projectKey, files: files.slice(1000) });
  await noteOf(server.root, "a b/gone.md").remove();
  await tab.signInWithToken("#/notes/acme%2Fapp");
  await tab.sees("1,030 notes");
  t.deepEqual(await titles(tab), ["a b/", "log/", "MEMORY.md"]);

  await tab.follow("log/");
  await tab.press("Next");
  await page.reload();
  await tab.sees("Page 2 of 42");
  await tab.follow("1025.md");
  await page.goBack();
  await tab.sees("Page 2 of 42");

  await page.getByRole("navigation", { name: "Folder" }).getByRole("link").click();
  await tab.follow("Deleted");
  await tab.sees("a b/gone.md");
  t.deepEqual(await titles(tab), ["a b/gone.md"]);
  await noteOf(server.root, "MEMORY.md").remove();
  await tab.sees("MEMORY.md");

  await tab.follow("Current");
  for (const name of ["a b/", "c#d/", "é?.md"]) await tab.follow(name);
  await tab.heading("a b/c#d/é?.md");
});

browserTest(
  "a search hit opens at its line, and its errors are in the page's words",
  async (t, tab) => {
    const { page } = tab;
    const lines = Array.from({ length: 4500 }, (_, n) =>
      [299, 4199].includes(n) ? `Fire to cone ${n + 1}.` : "Wait.",
    );
    await noteWith(tab.server, "kiln.md", `\uFEFF${lines.join("\r\n")}`);
    await tab.signInWithToken("#/notes");
    await tab.fill("Search all notes", "cone");
    await page.keyboard.press("Enter");
    await tab.follow("kiln.md");
    await tab.isOnScreen(page.locator("[data-number='300']", { hasText: "cone 300" }));
    await page.goBack();
    await page.getByRole("link", { name: /cone 4200/ }).tap();
    await tab.isOnScreen(page.locator("[data-number='4200']", { hasText: "cone 4200" }));
    await tab.press("Previous");
    await tab.sees("Page 2 of 3");

    for (const link of [
      `#/notes?q=${"a".repeat(2000)}`,
      "#/notes/acme/nothing.md",
      "#/notes/a%00",
      "#/notes/a/..%2Fb",
    ]) {
      await tab.visit(link);
      await page.reload();
      t.notRegex(await page.getByRole("alert").innerText(), /_|'recall /);
    }
  },
  { viewport: PHONE },
);

browserTest("a time goes on ageing in a view whose data stays the same", async (t, tab) => {
  await noteWith(tab.server, "a.md", "one\n");
  await tab.page.clock.install({ time: tab.server.clock.now() });
  await tab.signInWithToken("#/notes");
  await tab.sees("just now");
  await tab.page.clock.fastForward("02:00:00");
  await t.notThrowsAsync(tab.sees("2 hours ago"));
});

browserTest("a job that ended for want of a worker says so", async (t, { server, page, ...tab }) => {
  const worker = await server.enroll({ scope: "worker" });
  await queueJob(server);
  await server.root.enrollment.revokeDevice({ deviceId: worker.id });
  await tab.signInWithToken("#/jobs");
  await tab.sees("no worker was there to take it, so its clash was left in the note");
  t.is(await page.locator(".row .badge").textContent(), "Ended");
});
