import { sha256 } from "../../src/sdk/index.js";
import { queueJob } from "../jobs/queue.js";
import { browserTest } from "../support/browser.js";
import { noteOf } from "../support/notes.js";
import { noteLink, noteWith } from "./notes.js";

async function type(tab, filePath, text) {
  await tab.visit(noteLink(filePath));
  await tab.heading(filePath);
  await tab.press("Edit");
  await tab.fill("Note text", text);
}

const typed = (tab) => tab.page.getByLabel("Note text").inputValue();

browserTest("a save that is changed after its answer was lost replaces the first", async (t, tab) => {
  const planned = (when) => `# Plan\n\nTest first.\n\ndeploy at ${when}\n`;
  await tab.signInWithToken();
  for (const lose of ["loseAnswer", "loseRequest"]) {
    for (const title of ["# Plan", "# The plan"]) {
      const filePath = `${lose} ${title}.md`;
      const note = await noteWith(tab.server, filePath, "# Plan\n\nTest first.\n");
      await type(tab, filePath, planned("five"));
      // With another title, the lost save is merged on arrival.
      await note.edit(`${title}\n\nTest first.\n`);
      await tab[lose]("Push");
      await tab.press("Save");
      await tab.sees("may or may not have been done");
      await tab.page.reload();
      await tab.fill("Note text", planned("six"));
      await tab.press("Save");
      await tab.heading("Current text");
      t.is(await note.read(), planned("six").replace("# Plan", title));
    }
  }
});

browserTest("a save that is repeated is stored once, with the note's line endings", async (t, tab) => {
  const note = await noteWith(tab.server, "a.md", "\uFEFFone\r\n");
  await tab.signInWithToken(noteLink("a.md"));
  await tab.press("Edit");
  await tab.page.keyboard.press("Control+End");
  await tab.page.keyboard.type("twö");
  await tab.loseAnswer("Push");
  await tab.press("Save");
  await tab.sees("answer was lost");
  await tab.press("Save");
  await tab.sees("Note saved");
  t.is(await note.read(), "\uFEFFone\r\ntwö");
  t.is((await note.versions()).length, 2);
});

browserTest("a draft outlasts another view, a reload, a new sign-in and a slow save", async (t, tab) => {
  const { server, page } = tab;
  const note = await noteWith(server, "a.md", "one\n");
  const { secret, token } = await server.root.enrollment.createToken({
    name: "page",
    scope: "admin",
    expiresInDays: 1,
  });
  await tab.signInWithToken("", secret);
  await type(tab, "a.md", "one\ntwo\n");
  await tab.follow("History");
  await tab.follow("Text");
  t.is(await typed(tab), "one\ntwo\n");
  await page.reload();
  t.is(await typed(tab), "one\ntwo\n");

  const refused = await tab.hold("Push");
  await tab.press("Save");
  await server.root.enrollment.revokeToken({ tokenId: token.id });
  refused.release();
  await tab.sees("Nothing was saved, and your text is kept");
  await tab.signInWithToken(noteLink("a.md"));
  t.is(await typed(tab), "one\ntwo\n");

  const slow = await tab.hold("Push");
  await tab.press("Save");
  await slow.asked;
  await tab.fill("Note text", "one\ntwo and three\n");
  slow.release();
  await tab.sees("except for what you have typed since");
  t.is(await page.getByRole("alert").count(), 0);
  await tab.press("Cancel");
  await tab.confirm("Cancel");
  await tab.press("Save");
  await tab.heading("Current text");
  t.is(await note.read(), "one\ntwo and three\n");

  await type(tab, "a.md", "unwanted");
  await tab.press("Cancel");
  await tab.confirm("Discard");
  await page.reload();
  await tab.heading("Current text");
});

browserTest("a save says that it merged, clashed, revived the note or followed it", async (t, tab) => {
  const [base, mine] = ["# Kiln\n\nCone 5.\n", "# Kiln\n\nCone 6.\n"];
  const moved = (note) =>
    noteOf(tab.server.root, "moved.md").push(base, sha256(base), { renamedFrom: note.ref.filePath });
  await tab.signInWithToken();
  for (const [filePath, meanwhile, said] of [
    ["merged.md", (note) => note.edit("# The kiln\n\nCone 5.\n"), "Saved, and merged with a newer edit"],
    ["clashed.md", (note) => note.edit("# Kiln\n\nCone 7.\n"), "holds a clash for you to settle"],
    ["deleted.md", (note) => note.remove(), "your save brought it back"],
    ["renamed.md", moved, "your edit went to moved.md"],
  ] as const) {
    const note = await noteWith(tab.server, filePath, base);
    await type(tab, filePath, mine);
    const save = await tab.hold("Push");
    await tab.press("Save");
    await meanwhile(note);
    save.release();
    await tab.sees(said);
  }
  t.is(await tab.page.getByRole("alert").count(), 3);
  t.is(await noteOf(tab.server.root, "moved.md").read(), mine);
});

browserTest(
  "with merging off, a save says that it replaced a newer edit",
  async (t, tab) => {
    const note = await noteWith(tab.server, "a.md", "one\n");
    await tab.signInWithToken();
    await type(tab, "a.md", "mine\n");
    await note.edit("theirs\n");
    await tab.press("Save");
    await tab.sees("replaced a newer edit");
    t.is(await note.read(), "mine\n");
  },
  { env: { RECALL_MERGE_ENABLED: "false" } },
);

browserTest("a clash is settled by choosing, or by editing, and only as it was seen", async (t, tab) => {
  const { server, page } = tab;
  const texts = { base: "Cone 5.\n", stored: "Cone 6.\n", incoming: "Cone 7.\n" };
  const [chosen, edited] = [await queueJob(server, "a.md", texts), await queueJob(server, "b.md", texts)];
  await tab.signInWithToken();

  await tab.follow("a.md");
  await page.getByLabel(/Keep the first.*By laptop/).waitFor();
  await page.getByLabel(/Keep the second.*By cloud/).check();
  const settle = await tab.hold("Push");
  await tab.press("Settle");
  await chosen.append("Cool slowly.\n");
  settle.release();
  await tab.sees(/has changed since you opened it.*Nothing was changed/);
  await tab.sees("Cool slowly.");
  await tab.press("Settle");
  await tab.sees("Note saved");
  t.is(await chosen.read(), "Cone 7.\nCool slowly.\n");

  await tab.visit(noteLink("b.md"));
  await tab.heading("b.md");
  await tab.press("Edit by hand");
  await tab.fill("Note text", "Cone 6 or 7.\n");
  await tab.press("Save");
  await tab.heading("Current text");
  t.is(await edited.read(), "Cone 6 or 7.\n");
});

browserTest("a delete is of the text that was seen, and its failure outlives its dialog", async (t, tab) => {
  const note = await noteWith(tab.server, "a.md", "one\n");
  await tab.signInWithToken(noteLink("a.md"));
  await tab.press("Delete");
  await note.edit("one\ntwo\n");
  await tab.refresh();
  await tab.sees("two");
  const remove = await tab.hold("Push");
  await tab.confirm("Delete");
  await tab.page.keyboard.press("Escape");
  remove.release();
  await tab.sees(/^Delete this note: The note has changed.*Nothing was deleted/);
  t.is(await note.read(), "one\ntwo\n");

  await tab.press("Delete");
  await tab.confirm("Delete");
  await tab.sees("This note is deleted");
  t.is(await tab.page.getByRole("alert").count(), 0);
});

browserTest("discarding after a lost answer does not claim that nothing was saved", async (t, tab) => {
  await noteWith(tab.server, "a.md", "one\n");
  await tab.signInWithToken();
  await type(tab, "a.md", "one\ntwo\n");
  await tab.loseAnswer("Push");
  await tab.press("Save");
  await tab.sees("answer was lost");
  await tab.press("Cancel");
  t.regex(await tab.page.getByRole("dialog").innerText(), /last save may have gone through/);
});
