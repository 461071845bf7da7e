import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { DAY_MS, isoTime, MINUTE_MS } from "../../src/platform/clock.js";
import { claim, failForGood, queueJob, startQueue } from "../jobs/queue.js";
import { browserTest } from "../support/browser.js";
import { createMachine } from "../support/cli.js";
import { startServer } from "../support/server.js";

const DAILY = { RECALL_BACKUP_INTERVAL_HOURS: "24" };

async function troublesOf(server) {
  const { status, json } = await server.http("GET /health", undefined, { credential: null });
  return `${status} ${(json.troubles ?? []).map(({ kind, message }) => `${kind}: ${message}`).join("\n")}`.trim();
}

/** Puts a file where the backup folder should be, and returns the repair. */
async function breakBackups(server) {
  const dir = join(server.dir, "backups");
  await server.restart(() => {
    rmSync(dir, { recursive: true, force: true });
    writeFileSync(dir, "");
  }, DAILY);
  return () => rmSync(dir);
}

test("failing backups are named without their path, until one works", async (t) => {
  const server = await startServer(t, { env: DAILY });
  t.is(await troublesOf(server), "200");
  const repair = await breakBackups(server);
  t.regex(await troublesOf(server), /^200 backups: backups are failing.*RECALL_BACKUP_DIR[^/]*$/);
  await server.advance(10 * MINUTE_MS);
  t.is(server.logs.filter(({ task }) => task === "back up").length, 1);
  repair();
  await server.advance(10 * MINUTE_MS);
  t.is(await troublesOf(server), "200");
});

test("an off-site copy that is stale, or whose time is unreadable, is named", async (t) => {
  const server = await startServer(t);
  mkdirSync(join(server.dir, "backups"));
  const daysAgo = (days) => isoTime(server.clock.now() - days * DAY_MS);
  for (const [text, expected] of [
    [`\uFEFF${daysAgo(2)}\r\n`, /^200$/],
    [daysAgo(4), /backups: .* 4 days old/],
    [daysAgo(-30), /backups: .* 30 days ahead/],
    ["last Tuesday", /backups: .* unreadable/],
    ["1799999999", /backups: .* unreadable/],
    ["2027-02-30T08:00:00Z", /backups: .* unreadable/],
    ["\n", /backups: .* unreadable/],
  ] as const) {
    writeFileSync(join(server.dir, "backups/.last-offbox"), text);
    t.regex(await troublesOf(server), expected);
  }
});

test("failed jobs, a logged-out claude and a silent worker are named, and no note is", async (t) => {
  const { server, worker } = await startQueue(t);
  await claim(worker, { claudeCli: { available: true, loggedIn: false } });
  t.regex(await troublesOf(server), /^200 queue: the worker's claude is logged out[^\n]*$/);
  await claim(worker, { claudeCli: { available: true, loggedIn: true } });
  t.is(await troublesOf(server), "200");

  await queueJob(server, "secret.md");
  await failForGood(server, worker, "secret.md broke");
  await server.advance(5 * MINUTE_MS);
  const troubles = await troublesOf(server);
  t.regex(troubles, /^200 queue: 1 job failed.*\nqueue: no worker is asking/);
  t.notRegex(troubles, /secret/);
});

test("doctor names the server's troubles", async (t) => {
  const server = await startServer(t);
  await breakBackups(server);
  const { stdout } = await createMachine(t, { RECALL_URL: server.url, RECALL_TOKEN: server.token }).run([
    "doctor",
  ]);
  t.regex(stdout, /warning +server +backups: backups are failing/);
  t.notRegex(stdout, /is healthy/);
});

browserTest("the overview names a trouble, and does not say healthy", async (t, { server, page, ...tab }) => {
  await tab.signIn();
  await tab.sees("Healthy");
  mkdirSync(join(server.dir, "backups"));
  writeFileSync(join(server.dir, "backups/.last-offbox"), "last Tuesday");
  await page.reload();
  await tab.sees("Needs attention");
  t.regex(await page.getByRole("alert").first().innerText(), /^Backups: .*unreadable/);
});
