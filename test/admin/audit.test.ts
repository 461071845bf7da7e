import { ACTIONS } from "../../src/audit/actions/index.js";
import { HOUR_MS, SECOND_MS } from "../../src/platform/clock.js";
import { sha256 } from "../../src/sdk/index.js";
import { doEverything } from "../audit/logs.js";
import { browserTest, PHONE } from "../support/browser.js";
import { noteOf } from "../support/notes.js";
import { addMember } from "../support/people.js";

const sentences = (page) => page.locator(".leaf p").allTextContents();

const pushMany = (client, count, projectKey = "many") =>
  client.sync.batchPush({
    projectKey,
    files: Array.from({ length: count }, (_, n) => ({ filePath: `n${n}.md`, content: "" })),
  });

browserTest(
  "an old entry is found by any filter, and leads to its version, session and device",
  async (t, { server, page, ...tab }) => {
    const laptop = await server.enroll({ name: "laptop" });
    await noteOf(laptop, "kiln.md").push("Cone 6.\n");
    await server.advance(HOUR_MS);
    const hour = new Date(server.clock.now() + 9 * HOUR_MS).toISOString().slice(0, 16);
    await noteOf(laptop, "kiln.md").push("Cone 60.\n", sha256("Cone 6.\n"), { session: "bad" });
    await server.advance(HOUR_MS);
    await noteOf(server.root, "oven.md").push("Cone 60.\n", sha256("Cone 60.\n"), { renamedFrom: "kiln.md" });
    for (const projectKey of ["many", "more"]) await pushMany(server.root, 600, projectKey);

    await tab.signInWithToken("#/audit");
    await tab.fill("Note", "oven.md");
    await tab.press("Filter");
    await tab.sees("The root token renamed kiln.md to oven.md in acme/app.");
    t.is((await sentences(page)).length, 4);

    await tab.fill("Device or token", "laptop");
    await tab.fill("From", hour);
    await tab.fill("Until", hour);
    await tab.press("Filter");
    await page.locator(".leaf").nth(1).waitFor({ state: "detached" });
    t.deepEqual(await sentences(page), ["laptop wrote kiln.md in acme/app."]);
    t.regex(
      await page.locator(".leaf time").textContent(),
      new RegExp(`\\d{4}, \\d+:${hour.slice(-2)}:\\d\\d`),
    );
    t.deepEqual(await tab.barriers(), []);

    for (const [link, text] of [
      ["What changed", "Cone 60."],
      ["kiln.md", "oven.md"],
      ["Session bad", "Cone 60."],
      ["laptop", "Enrolled"],
    ]) {
      await tab.follow(link);
      await tab.sees(text);
      await page.goBack();
      await tab.heading("Audit");
    }
    t.is(await page.getByLabel("From").inputValue(), hour);
  },
  { viewport: PHONE, context: { timezoneId: "Asia/Tokyo" } },
);

browserTest(
  "the page and the open entry are in the link, and new entries leave them be",
  async (t, { server, page, ...tab }) => {
    await pushMany(server.root, 30);
    await tab.signInWithToken("#/audit");
    await tab.press("Next");
    await tab.sees("n0.md");
    await tab.focusIsOn(page.getByRole("button", { name: "Next" }));
    await page.goBack();

    await tab.press("Leaf 20");
    await tab.sees(`"seq": 20`);
    await pushMany(server.root, 40, "later");
    await tab.sees("71 leaves");
    await page.reload();
    await tab.sees(`"seq": 20`);
    await tab.isOnScreen(page.getByRole("button", { name: "Leaf 20" }));
    t.regex((await sentences(page))[0], /n29\.md in many/);
    t.deepEqual(await tab.barriers(), []);

    await tab.follow("Show the newest");
    await tab.sees("n39.md in later");
    await tab.visit("#/audit?entry=3");
    await tab.sees(`"seq": 3,`);
  },
);

browserTest(
  "a silent stream is given up and opened again, under the entry being read",
  async (t, { server, page, ...tab }) => {
    await noteOf(server.root, "early.md").push("text");
    await page.clock.install();
    await tab.signInWithToken("#/audit");
    await tab.sees("Live");
    await noteOf(server.root, "late.md").push("text");
    await tab.sees("late.md");
    await tab.press("Leaf 1");

    // The server's clock stands still, so it sends no heartbeat.
    const stream = await tab.hold("FollowEntries");
    await page.clock.fastForward(36 * SECOND_MS);
    await tab.sees("Reconnecting");
    await page.clock.fastForward(4 * SECOND_MS);
    await stream.asked;
    stream.release();
    await tab.sees("Live");
    t.regex(await page.locator(".leaf pre").textContent(), /early\.md/);
  },
);

browserTest("every action has its sentence", async (t, { server, page, ...tab }) => {
  await doEverything(server);
  await addMember(server, "ana");
  await server.root.people.removePerson({ name: "ana" });
  await tab.signInWithToken("#/audit?action=all");
  const offered = await page
    .locator("optgroup option:not(:first-child)")
    .evaluateAll((options) => options.map(({ value }) => value));
  t.deepEqual(offered.sort(), [...ACTIONS.keys()].sort());

  for (let seq = server.leaves().length - 1; seq >= 0; seq -= 25) {
    await tab.visit(`#/audit?action=all&top=${seq}`);
    await page.locator(".leaf").first().getByText(`Leaf ${seq}`).waitFor();
    for (const sentence of await sentences(page))
      t.notRegex(sentence, /undefined|null|object|recorded| {2}| \.$/);
  }
});

browserTest(
  "a name that is no credential's is told from one with no matches",
  async (t, { server, page, ...tab }) => {
    await server.enroll({ name: "desk" });
    await noteOf(server.root).push("text\n", undefined, { sourceEnv: "laptop" });
    await tab.signIn("#/audit?device=laptop", "");
    await tab.sees("laptop is not a device or token");
    await tab.sees("The log knows credentials only");
    await tab.visit("#/audit?device=desk&action=push");
    await tab.sees("Nothing matches");

    await tab.visit("#/audit");
    await tab.sees("added a passkey.");
    const options = await page.locator("optgroup option").allTextContents();
    t.deepEqual(
      options.filter((label) => /^[a-z]|_/.test(label)),
      [],
    );
    await page.getByLabel("Action").selectOption({ label: "Note written" });
    await tab.press("Filter");
    await page.locator(".leaf").nth(1).waitFor({ state: "detached" });
    t.deepEqual(await sentences(page), ["The root token wrote note.md in acme/app."]);
  },
);
