import { sha256 } from "../../src/sdk/index.js";
import { browserTest, PHONE } from "../support/browser.js";
import { noteLink, noteWith } from "./notes.js";

const changedLines = async ({ page }) =>
  (await page.locator(".diff ins, .diff del").allInnerTexts()).filter(Boolean);

browserTest("a deleted note that a machine has written again is not restored over", async (t, tab) => {
  const note = await noteWith(tab.server, "a.md", "v1\n");
  await note.remove();
  await tab.signInWithToken(noteLink("a.md"));
  const restore = await tab.hold("RestoreFile");
  await tab.press("Restore it");
  await note.edit("written again\n");
  restore.release();
  await tab.sees("written again");
  await tab.sees(/has changed since you opened it.*Nothing was restored/);
  t.is(await note.read(), "written again\n");
});

browserTest(
  "a deleted note that was written and deleted again is not restored to its older text",
  async (t, tab) => {
    const note = await noteWith(tab.server, "a.md", "old\n");
    await note.remove();
    await tab.signInWithToken(noteLink("a.md"));
    const restore = await tab.hold("RestoreFile");
    await tab.press("Restore it");
    await note.edit("old\nimportant\n");
    await note.remove();
    restore.release();
    await tab.sees(/has changed since you opened it.*Nothing was restored/);
    await tab.sees("important");
    await tab.press("Restore it");
    await tab.sees("Note restored");
    t.is(await note.read(), "old\nimportant\n");
  },
);

browserTest("a restore whose answer is lost is repeated, not taken a step further", async (t, tab) => {
  const note = await noteWith(tab.server, "a.md", "v1\n", "v2\n");
  await note.remove();
  await tab.signInWithToken(noteLink("a.md"));
  await tab.sees("v2");
  const reload = await tab.hold("GetFile");
  await tab.loseAnswer("RestoreFile");
  await tab.press("Restore it");
  await tab.sees("answer was lost");
  await tab.press("Restore it");
  await tab.sees("Note restored");
  reload.release();
  t.is(await note.read(), "v2\n");
  t.is((await note.versions()).length, 4);

  const first = (await note.versions()).at(-1);
  await tab.visit(noteLink("a.md", `?view=history&seq=${first.seq}`));
  await tab.press("Restore this version");
  await tab.hold("GetFile");
  await tab.loseAnswer("RestoreFile");
  await tab.confirm("Restore");
  await tab.sees("answer was lost");
  t.is(await note.read(), "v1\n");
  await note.edit("v3\n");
  await tab.confirm("Restore");
  await tab.sees("a.md was restored, but has since been written again.");
  t.is(await note.read(), "v3\n");
});

browserTest("a repeat says when the note has moved on since the first try", async (t, tab) => {
  const note = await noteWith(tab.server, "a.md", "v1\n");
  await tab.signInWithToken(noteLink("a.md"));
  await tab.press("Delete");
  await tab.loseAnswer("Push");
  await tab.confirm("Delete");
  await tab.sees("This note is deleted");
  await note.push("v2\n");
  await tab.press("Try again");
  await tab.sees("a.md was deleted, but has since been written again.");

  await note.remove();
  await tab.refresh();
  await tab.loseAnswer("RestoreFile");
  await tab.press("Restore it");
  await tab.heading("Current text");
  await note.remove();
  await tab.press("Try again");
  await tab.sees("a.md was restored, but has since been deleted.");
  t.is(await tab.page.getByText("Note restored").count(), 0);
});

browserTest("the history follows the server, and restores only over what was seen", async (t, tab) => {
  const { page } = tab;
  const note = await noteWith(tab.server, "a.md", "Cone 6.\n");
  await tab.signInWithToken(noteLink("a.md"));
  await tab.sees("Cone 6.");
  await note.edit("Cone 60.\n", { sourceEnv: "cloud" });
  await tab.follow("History");
  await page.locator(".row", { hasText: "cloud" }).getByText("Current").waitFor();
  await tab.follow("laptop");
  await page.reload();
  await tab.press("Restore this version");
  await note.edit("Cone 7.\n", { sourceEnv: "desktop" });
  // Nobody asks it to: it polls.
  await page.locator(".row", { hasText: "desktop" }).getByText("Current").waitFor();
  await tab.confirm("Restore");
  await tab.sees("Nothing was restored");
  await tab.confirm("Cancel");
  await tab.press("Restore this version");
  await tab.confirm("Restore");
  await tab.sees("Version restored");
  t.is(await note.read(), "Cone 6.\n");
});

browserTest("what a machine changed is its difference from its own base", async (t, tab) => {
  const base = "# Kiln\n\nCone 5.\n\nCool fast.\n";
  const note = await noteWith(tab.server, "a.md", base, base.replace("5", "6"));
  await note.push(base.replace("fast", "slowly"), sha256(base), { sourceEnv: "cloud" });
  await note.edit(`${await note.read()}Unload.`.replaceAll("\n", "\r\n"));
  await note.remove();
  const [deleted, crlf, merge, sent] = await note.versions();
  await tab.signInWithToken();
  for (const [{ id }, said, lines] of [
    [sent, "as it was sent", ["Cool fast.", "Cool slowly."]],
    [crlf, "An edit", ["Unload."]],
    [merge, "result of a merge", ["Cool fast.", "Cool slowly."]],
    [deleted, "deleted the note", ["# Kiln", "Cone 6.", "Cool slowly.", "Unload."]],
  ]) {
    await tab.visit(noteLink("a.md", `?view=history&version=${id}`));
    await tab.sees(said);
    t.deepEqual(await changedLines(tab), lines);
  }
  await tab.visit(noteLink("a.md", "?view=history&version=x"));
  await tab.sees("no such version");
});

browserTest(
  "a tapped version shows its diff on screen, with its machine, and Back returns to its page",
  async (t, tab) => {
    const { page } = tab;
    const note = await noteWith(tab.server, "a.md");
    const long = (n) => Array.from({ length: 40 }, (_, line) => `Edit ${n}, line ${line}\n`).join("");
    for (let n = 1; n <= 14; n++) await note.edit(long(n), { sourceEnv: `machine-${n}` });
    await tab.signInWithToken(noteLink("a.md", "?view=history"));
    await tab.press("Next");
    await page.getByRole("link", { name: "machine-2" }).tap();
    await page.getByRole("heading", { name: /^machine-2,/ }).waitFor();
    await tab.isOnScreen(page.getByRole("heading", { name: /^machine-2,/ }));
    await tab.isOnScreen(page.getByText("Edit 1, line 0"));

    await tab.follow("Text");
    await page.goBack();
    await tab.sees("Page 2");
    t.is(await page.locator("[aria-current=true]").innerText(), "machine-2");
  },
  { viewport: PHONE },
);
