import { readFileSync } from "node:fs";
import test from "ava";
import { twoClones } from "../claude/sessions.js";
import { backUp } from "../support/device.js";
import { hostOf } from "../support/host.js";

async function withHooks(t, notes) {
  const clones = await twoClones(t, notes, { RECALL_GLOBAL_NAME: "me" });
  await clones.a.recall("init", "--yes");
  return clones;
}

test.serial("what a background hook set aside is kept for whoever comes next, and told once", async (t) => {
  const { server, a } = await withHooks(t, { "kiln.md": "Cone 6.\n", "global/leak.md": "A leak.\n" });
  await hostOf(t, server).succeeds("forget", "global:me", "leak.md", "--yes");
  a.save("global/leak.md", "A leak.\nNew findings.\n");
  for (const event of ["PostToolUse", "FileChanged", "SessionEnd"]) await a.fire(event);

  // The session, which has not been told, saves the note again.
  a.save("global/leak.md", "A leak.\nNew findings.\n");
  await a.fire("PostToolUse");
  t.deepEqual(await server.notes("global:me"), {});

  const erased = /erased global\/leak.md, .* moved to (\S+leak.md)/;
  for (const command of ["status", "doctor", "status"]) t.regex((await a.recall(command)).stdout, erased);
  t.regex((await a.recall("sync", "--dry-run")).stderr, erased);
  const [, movedTo] = erased.exec((await a.fire("Stop")).systemMessage);
  t.is(readFileSync(movedTo, "utf8"), "A leak.\nNew findings.\n");
  t.deepEqual(await a.fire("Stop"), {});
  t.like(await a.recall("sync"), { code: 0, stderr: "" });
});

test.serial(
  "a clash, a declined delete and held deletes in the background are told at the turn's end",
  async (t) => {
    const many = Object.fromEntries(["x", "y", "z"].map((name) => [`global/${name}.md`, name]));
    const { a, b } = await withHooks(t, {
      "kiln.md": "Cone 5.\n",
      "clay.md": "Clay.\n",
      "global/w.md": "w",
      ...many,
    });
    b.save("kiln.md", "Cone 6.\n");
    b.save("clay.md", "Clay.\nMore.\n");
    await b.recall("sync");
    a.save("kiln.md", "Cone 7.\n");
    for (const path of ["clay.md", ...Object.keys(many)]) a.remove(path);
    t.deepEqual(await a.fire("FileChanged"), {});

    t.regex(
      (await a.fire("Stop")).systemMessage,
      /clay.md was not deleted.*deletes are held: global\/x.md.*recall resolve kiln.md$/,
    );
    t.deepEqual(await a.fire("Stop"), {});
    t.regex(
      (await a.fire("SessionStart")).systemMessage,
      /^Recall: 3 notes went missing.*recall resolve kiln.md$/,
    );
  },
);

test.serial(
  "a restored server that a background hook met fails the next sync, and only that one",
  async (t) => {
    const { server, a } = await withHooks(t, { "kiln.md": "Cone 6.\n" });
    const restore = backUp(server);
    await server.put("lost.md", "Written after the backup.\n");
    await a.recall("sync");
    await restore();
    a.save("kiln.md", "Cone 6.\nVent first.\n");
    a.save("global/tabs.md", "Use tabs.\n");
    a.save("machine/gpu.md", "No GPU.\n");
    await a.fire("PostToolUse");
    t.deepEqual([(await a.recall("sync")).code, (await a.recall("sync")).code], [1, 0]);
  },
);

test.serial("every command that syncs exits 1 while a note is held back", async (t) => {
  const { server, a, b } = await withHooks(t, { "kiln.md": "Cone 5.\n", "tabs.md": "Use tabs.\n" });
  b.save("kiln.md", "Cone 6.\n");
  await b.recall("sync");
  a.save("kiln.md", "Cone 7.\n");
  a.save("huge.md", "x".repeat(5 * 1024 * 1024));
  for (const command of [
    "sync",
    "resolve kiln.md --keep first",
    "allow kiln.md",
    "promote tabs.md",
    "restore kiln.md 1",
  ]) {
    const { code, stderr } = await a.recall(...command.split(" "));
    t.is(code, 1, command);
    t.regex(stderr, /^recall: skipped huge.md: it is too large/);
  }
  const watch = a.start("watch");
  await watch.printed(/Watching/);
  watch.child.kill("SIGTERM");
  t.is((await watch.ended).code, 1);

  a.remove("huge.md");
  t.is((await a.recall("allow", "kiln.md")).code, 0);
  await server.stop();
  t.is((await a.recall("allow", "kiln.md")).code, 1);
});
