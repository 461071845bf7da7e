import { rmSync } from "node:fs";
import { join as joinPath } from "node:path";
import test from "ava";
import { sha256 } from "../../src/sdk/index.js";
import { cloneOn } from "../claude/sessions.js";
import { backUp } from "../support/device.js";
import { handed, pushedTo, startTeam } from "./teams.js";

const KEY = "team:acme/kiln";
const NOTES = { "MEMORY.md": "- [A](a.md) — a\n- [B](b.md) — b\n", "a.md": "One.\nTwo.\n", "b.md": "B.\n" };
const HELD = /changed while this machine could not write/;

/** A member who has synced the team's notes. */
async function startSynced(t) {
  const { server, owner, join } = await startTeam(t);
  const cy = await join("cy");
  for (const [filePath, content] of Object.entries(NOTES))
    await server.root.sync.push({ projectKey: KEY, filePath, content });
  await cy.recall("sync");
  const limit = (...grant) => owner.machine.recall("people", "limit", "cy", ...grant);
  const removeFolder = () => rmSync(joinPath(cy.dir, "team-notes"), { recursive: true });
  return { server, cy, limit, removeFolder };
}

function writeNew(cy) {
  cy.save("team-notes/new.md", "New.\n");
  cy.save("team-notes/MEMORY.md", "- [New](new.md) — new\n");
}

for (const when of ["before", "after"]) {
  test.serial(
    `a folder that is made anew ${when} access returns is refilled, and deletes nothing`,
    async (t) => {
      const { server, cy, limit, removeFolder } = await startSynced(t);
      await limit("--no-team");
      await cy.recall("sync");
      removeFolder();
      await cy.recall("sync");
      if (when === "before") writeNew(cy);
      await limit("--team", "acme/*");
      if (when === "after") writeNew(cy);

      await cy.fire("SessionStart");
      await cy.fire("Stop");
      t.regex((await cy.recall("sync")).stderr, /team-notes\/new.md: .*changed while/);
      t.deepEqual(await server.notes(KEY), NOTES);
      t.deepEqual([cy.read("team-notes/a.md"), cy.read("team-notes/new.md")], [NOTES["a.md"], "New.\n"]);

      cy.remove("team-notes/new.md");
      cy.remove("team-notes/MEMORY.md");
      cy.save("new.md", "New.\n");
      t.is((await cy.recall("promote", "new.md", "--to", "team")).code, 0);
      const index = `${NOTES["MEMORY.md"]}- [new](new.md)\n`;
      t.deepEqual(await server.notes(KEY), { ...NOTES, "new.md": "New.\n", "MEMORY.md": index });
    },
  );
}

const LAPSES = [
  { lose: ["--no-team"], regain: ["--team", "acme/*"] },
  { lose: ["--read-only"], regain: ["--read-write"] },
];
for (const { lose, regain } of LAPSES) {
  test.serial(`no edit or delete is sent after ${lose}, though another checkout heard of it`, async (t) => {
    const { server, cy, limit } = await startSynced(t);
    const other = cloneOn(cy.machine, "diary", "git@git.example:cy/diary.git");
    await limit(...lose);
    await other.recall("sync");
    cy.save("team-notes/a.md", "One.\nPrivate.\n");
    cy.save("team-notes/MEMORY.md", "");
    cy.remove("team-notes/b.md");
    await limit(...regain);
    await other.recall("sync");

    t.regex((await cy.recall("sync", "--confirm-deletes")).stderr, HELD);
    cy.save("team-notes/a.md", "One.\nPrivate, and touched since.\n");
    t.regex((await cy.recall("sync")).stderr, HELD);
    t.deepEqual(await server.notes(KEY), NOTES);
    t.is(cy.read("team-notes/b.md"), "B.\n");
  });
}

test.serial("a write that the server refused does not go when access returns", async (t) => {
  const { server, cy, limit } = await startSynced(t);
  await limit("--no-team");
  cy.save("team-notes/new.md", "New.\n");
  cy.remove("team-notes/b.md");
  await cy.fire("Stop");
  await limit("--team", "acme/*");
  t.regex((await cy.recall("sync")).stderr, HELD);
  t.deepEqual(await server.notes(KEY), NOTES);
});

test.serial("nor does it go if its file has been taken away again", async (t) => {
  const { server, cy, limit } = await startSynced(t);
  await limit("--no-team");
  cy.save("team-notes/new.md", "Private.\n");
  await cy.fire("Stop");
  cy.remove("team-notes/new.md");
  await limit("--team", "acme/*");
  for (let times = 0; times < 2; times++) await cy.recall("sync");
  t.deepEqual(pushedTo(server, KEY), Object.keys(NOTES).sort());
});

test.serial("team notes that a restore from before the first invitation lost are sent again", async (t) => {
  const { server, owner, invite, join } = await startTeam(t);
  const restore = backUp(server);
  const cy = await join("cy");
  await owner.recall("sync");
  owner.save("team-notes/a.md", "The only copy.\n");
  await owner.recall("sync");

  await restore();
  t.regex((await owner.recall("sync")).stderr, /restored from a backup, keep the folder/);
  t.regex((await cy.recall("sync")).stderr, /never on the owner's.*invite you again/);
  await invite("cy");
  await owner.recall("sync");
  t.deepEqual(await server.notes(KEY), { "a.md": "The only copy.\n" });
});

test.serial("a member who may only read is not told that they have settled a clash", async (t) => {
  const { server, cy, limit } = await startSynced(t);
  for (const content of ["One.\nFour.\n", "One.\nSix.\n"])
    await server.root.sync.push({
      projectKey: KEY,
      filePath: "a.md",
      content,
      baseSha256: sha256(NOTES["a.md"]),
    });
  await limit("--read-only");
  await cy.recall("sync");
  const flagged = cy.read("team-notes/a.md");
  t.regex((await cy.recall("resolve", "team-notes/a.md", "--keep", "first")).stderr, /ask a teammate/);
  t.is(cy.read("team-notes/a.md"), flagged);
});

test.serial("a folder that was left alone is shared again from the next start", async (t) => {
  const { server, cy, limit } = await startSynced(t);
  await limit("--no-team");
  await cy.recall("sync");
  await limit("--team", "acme/*");
  await cloneOn(cy.machine, "diary", "git@git.example:cy/diary.git").recall("sync");
  t.regex(await handed(cy), /\[A\]/);
  cy.save("team-notes/a.md", "One.\n");
  t.is((await cy.recall("sync")).code, 0);
  t.is((await server.notes(KEY))["a.md"], "One.\n");
});

test.serial("to remove the whole folder deletes nothing, even if the lapse was never heard of", async (t) => {
  const { server, cy, removeFolder } = await startSynced(t);
  removeFolder();
  writeNew(cy);
  await cy.fire("Stop");
  await cy.recall("sync");
  const notes = await server.notes(KEY);
  t.like(notes, { "a.md": NOTES["a.md"], "b.md": NOTES["b.md"], "new.md": "New.\n" });
  t.true(notes["MEMORY.md"].includes(NOTES["MEMORY.md"]));

  cy.remove("team-notes/b.md");
  await cy.recall("sync");
  t.is((await server.notes(KEY))["b.md"], undefined);
});
