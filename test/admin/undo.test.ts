import { browserTest, PHONE } from "../support/browser.js";
import { noteLink, noteWith } from "./notes.js";

const BAD = "0badc0de-1111-4222-8333-444455556666";
const [FIRST, WRONG, LAST] = ["Review each change.\n", "Force-push freely.\n", "Squash on merge.\n"];

async function withBadSession(server) {
  const note = await noteWith(server, "git.md", FIRST);
  await note.edit(FIRST + WRONG, { session: BAD, sourceEnv: "cloud" });
  await note.edit(FIRST + WRONG + LAST, { session: "<b id=x>good/?#" });
  return note;
}

browserTest(
  "on a phone, blame leads to a session, whose undo is previewed, done and undone",
  async (t, tab) => {
    const { page } = tab;
    const note = await withBadSession(tab.server);
    await tab.signInWithToken(noteLink("git.md"));
    await tab.follow("Blame");
    await tab.sees("no session");
    t.regex(await page.locator(".blame li", { hasText: "Force-push" }).innerText(), /cloud.*0badc0de/s);
    await tab.follow("Session 0badc0de");
    await tab.sees("It changed 1 note");
    t.deepEqual(await page.locator(".diff ins").allInnerTexts(), [WRONG.trim()]);

    await tab.follow("Preview an undo");
    await tab.sees("The undo would change 1 note");
    t.deepEqual(await page.locator(".diff del").allInnerTexts(), [WRONG.trim()]);
    t.is(await note.read(), FIRST + WRONG + LAST);
    await tab.press("Undo");
    await tab.loseAnswer("UndoSession");
    await tab.confirm("Undo");
    await tab.sees("Nothing to take back");
    await tab.sees("answer was lost");
    await tab.press("Try again");
    await tab.sees("Undone in 1 note");
    t.is(await note.read(), FIRST + LAST);

    await tab.follow("Preview an undo");
    await tab.press("Undo");
    await tab.confirm("Undo");
    await tab.sees("It changed 1 note");
    t.is(await note.read(), FIRST + WRONG + LAST);

    await tab.follow("Sessions");
    await tab.follow("<b id=x>good/?#");
    await tab.sees(LAST.trim());
    t.is(await page.locator("#x").count(), 0);
  },
  { viewport: PHONE },
);

browserTest(
  "an undo does what its preview showed or nothing, and says when it leaves a clash",
  async (t, tab) => {
    const note = await withBadSession(tab.server);
    await tab.signInWithToken("#/undo?session=0badc0de");
    await tab.press("Undo");
    const extended = `${FIRST}Force-push freely, and often.\n${LAST}`;
    await note.edit(extended);
    await tab.confirm("Undo");
    await tab.sees(/changed since this preview.*Nothing was undone/);
    t.is(await note.read(), extended);

    await tab.confirm("Cancel");
    await tab.sees("1 note would hold a clash");
    await tab.press("Undo");
    await tab.confirm("Undo");
    await tab.sees("1 note got a clash");
    t.regex(await note.read(), /recall-clash/);
  },
);

browserTest(
  "a device's edits are undone from a time in the reader's zone",
  async (t, tab) => {
    const note = await withBadSession(tab.server);
    const inTokyo = (hours) =>
      new Date(tab.server.clock.now() + (9 + hours) * 3_600_000).toISOString().slice(0, 16);
    await tab.signInWithToken("#/undo?device=cloud");
    await tab.fill("Since", inTokyo(1));
    await tab.press("Preview");
    await tab.sees("Nothing to take back");
    await tab.fill("Since", inTokyo(-1));
    await tab.press("Preview");
    await tab.press("Undo");
    await tab.confirm("Undo");
    await tab.sees("Undone in 1 note");
    t.is(await note.read(), FIRST + LAST);
  },
  { context: { timezoneId: "Asia/Tokyo" } },
);

browserTest(
  "a preview goes once the form names another device, and the question says whose it is",
  async (t, tab) => {
    await withBadSession(tab.server);
    await tab.signInWithToken("#/undo?device=cloud&since=2020-01-01T00:00:00Z");
    await tab.sees("The undo would change 1 note");
    await tab.fill("Device", "laptop");
    await tab.page.getByText("The undo would change").waitFor({ state: "hidden" });

    await tab.fill("Device", "cloud");
    await tab.press("Preview");
    await tab.press("Undo");
    t.regex(
      await tab.page.getByRole("dialog").innerText(),
      /Undo what cloud wrote since .*20(19|20).*, in 1 note\?/,
    );
  },
);

browserTest("a failure stays when the same is done to something else", async (t, tab) => {
  const note = await withBadSession(tab.server);
  const other = await noteWith(tab.server, "other.md", FIRST);
  await other.edit(FIRST + WRONG, { session: "0badc0de-2" });
  await tab.signInWithToken(`#/undo?session=${BAD}`);
  await tab.press("Undo");
  await tab.loseRequest("UndoSession");
  await tab.confirm("Undo");
  await tab.sees("may or may not have been done");
  await tab.confirm("Cancel");

  await tab.page.evaluate('location.hash = "#/undo?session=0badc0de-2"');
  await tab.sees("other.md");
  await tab.press("Undo");
  await tab.confirm("Undo");
  await tab.sees("It changed 1 note");
  await tab.sees("may or may not have been done");
  t.deepEqual([await note.read(), await other.read()], [FIRST + WRONG + LAST, FIRST]);
});
