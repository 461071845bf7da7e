import { readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { backUp } from "../support/device.js";
import { sessionIn } from "./agent.js";
import { cloneOn, startSyncServer, twoClones, withHooks } from "./sessions.js";

const projectKey = "acme/kiln";
const SECRET = `The key is ${"AKIA"}Q7RZ3LMW8XVB2NCD`;
const NOTES = { "firing.md": "Fire to cone 6.\n", "clay.md": "Use stoneware.\n" };

/** What writers sent for a note, oldest first: the session, and the text or "deleted". */
async function writesOf({ root: { sync } }, filePath = "firing.md") {
  const { versions } = await sync.listVersions({ projectKey, filePath });
  const sent = versions.filter(({ kind }) => kind !== "merge").reverse();
  const textOf = async ({ id }) =>
    (await sync.getVersion({ projectKey, versionId: id })).content ?? "deleted";
  return Promise.all(sent.map(async (version) => [version.session, await textOf(version)]));
}

const lastLines = (writes) => writes.map(([session, text]) => [session, text.trim().split("\n").at(-1)]);
const savedFiles = ({ machine }) =>
  readdirSync(join(machine.home, ".recall/edits"), { recursive: true }).slice(1);

async function twoSessions(t) {
  const { server, a, b } = await twoClones(t, NOTES);
  return { server, a, b, one: sessionIn(a, "one"), two: sessionIn(a, "two") };
}

test("sessions that take turns on a note with the server away are each credited with their own lines", async (t) => {
  const { server, a, b, one, two } = await twoSessions(t);
  b.save("firing.md", "# Firing\n\nFire to cone 6.\n");
  await b.recall("sync");
  a.isOffline = true;
  await one.add("firing.md", "Vent until 600.");
  await two.add("firing.md", "Hold for ten minutes.");
  a.save("firing.md", `${a.read("firing.md")}Wear gloves.\n`);
  await one.add("firing.md", "Cool slowly.");
  await one.add("firing.md", "Unload at dawn.");
  a.save("firing.md", `${a.read("firing.md")}Sweep up.\n`);
  await a.recall("sync");

  t.deepEqual(lastLines(await writesOf(server)).slice(2), [
    ["one", "Vent until 600."],
    ["two", "Hold for ten minutes."],
    ["", "Wear gloves."],
    ["one", "Unload at dawn."],
    ["", "Sweep up."],
  ]);
  const lines =
    "Vent until 600.\nHold for ten minutes.\nWear gloves.\nCool slowly.\nUnload at dawn.\nSweep up.\n";
  t.is(a.read("firing.md"), `# Firing\n\nFire to cone 6.\n${lines}`);
  t.deepEqual(savedFiles(a), []);
});

for (const [name, beat] of [
  ["another session's FileChanged", ({ two }) => two.fire("FileChanged")],
  ["another session's Stop", ({ two }) => two.fire("Stop")],
  ["its own Stop", ({ one }) => one.fire("Stop")],
  ["a sync by hand", ({ a }) => a.recall("sync")],
]) {
  test(`an edit is its writer's when ${name} comes before the tool's hook`, async (t) => {
    const world = await twoSessions(t);
    const end = await world.one.beginWrite("firing.md");
    world.a.save("firing.md", "Fire to cone 10.\n");
    world.a.save("clay.md", "Use porcelain.\n");
    await beat(world);
    await end();
    t.deepEqual((await writesOf(world.server)).slice(1), [["one", "Fire to cone 10.\n"]]);
    t.deepEqual((await writesOf(world.server, "clay.md")).slice(1), [["", "Use porcelain.\n"]]);
  });
}

test("a tool's hook that runs late does not take the next session's edit", async (t) => {
  const { server, a, one, two } = await twoSessions(t);
  const endFirst = await one.beginWrite("firing.md");
  a.save("firing.md", "Fire to cone 7.\n");
  const endSecond = await two.beginWrite("firing.md");
  a.save("firing.md", "Fire to cone 8.\n");
  await endFirst();
  await endSecond();
  t.deepEqual((await writesOf(server)).slice(1), [
    ["one", "Fire to cone 7.\n"],
    ["two", "Fire to cone 8.\n"],
  ]);
});

test("a tool that failed, or only read, is not credited with an edit by hand", async (t) => {
  const { server, a, one } = await twoSessions(t);
  await one.beginWrite("firing.md");
  await one.fire("Stop");
  a.save("firing.md", "Fire to cone 7.\n");
  await one.run(`cat ${a.dir}/firing.md`);
  await one.run("prettier --write docs/*.md", () => a.save("firing.md", "Fire to cone 8.\n"));
  await one.run(`cat ${a.dir}/clay.md`, () => a.save("firing.md", "Fire to cone 9.\n"));
  t.deepEqual(
    (await writesOf(server)).map(([session]) => session),
    ["", "", "", ""],
  );
});

test("a command's delete and rename are its session's, after the edits that came first", async (t) => {
  const { server, a, one, two } = await twoSessions(t);
  a.isOffline = true;
  await one.add("firing.md", "Vent until 600.");
  await one.add("clay.md", "Wedge it well.");
  await two.run(`cd ${a.dir} && mv firing.md "kiln notes.md" && rm c*.md`, () => {
    renameSync(join(a.dir, "firing.md"), join(a.dir, "kiln notes.md"));
    a.remove("clay.md");
  });
  await one.add("kiln notes.md", "Cool slowly.");
  await a.recall("sync");

  t.deepEqual(lastLines(await writesOf(server, "kiln notes.md")), [
    ["", "Fire to cone 6."],
    ["one", "Vent until 600."],
    ["two", "Vent until 600."],
    ["one", "Cool slowly."],
  ]);
  t.deepEqual(lastLines(await writesOf(server, "clay.md")).slice(1), [
    ["one", "Wedge it well."],
    ["two", "deleted"],
  ]);
  t.deepEqual(Object.keys(await server.notes()), ["kiln notes.md"]);
});

test("an edit that is held for a secret folds into the next, and no version holds the secret", async (t) => {
  const { server, a, one, two } = await twoSessions(t);
  a.isOffline = true;
  await two.add("firing.md", "Vent until 600.");
  await one.write("firing.md", `Vent until 600.\n${SECRET}\n`);
  a.isOffline = false;
  await one.fire("Stop");
  t.is((await server.notes())["firing.md"], "Fire to cone 6.\nVent until 600.\n");

  await two.write("firing.md", "Vent until 600.\nThe key is in the vault.\n");
  t.deepEqual((await writesOf(server)).slice(2), [["two", "Vent until 600.\nThe key is in the vault.\n"]]);
  t.deepEqual(savedFiles(a), []);
});

test("an edit that is taken back before it could be sent never leaves the machine", async (t) => {
  const { server, a, one, two } = await twoSessions(t);
  a.isOffline = true;
  // For all that the machine knows, this one has arrived. Nothing else leaves until it is answered.
  await one.add("clay.md", "Wedge it well.");
  await one.add("firing.md", "A private remark.");
  await two.write("firing.md", NOTES["firing.md"]);
  await two.add("firing.md", "Vent until 600.");
  await a.recall("sync");
  t.deepEqual(lastLines(await writesOf(server)).slice(1), [["two", "Vent until 600."]]);
});

test("after a restore of the server only the disk's text is sent", async (t) => {
  const { server, a, one, two } = await twoSessions(t);
  const restore = backUp(server);
  await one.add("firing.md", "Vent until 600.");
  a.isOffline = true;
  await two.add("firing.md", "A passing thought.");
  await one.write("firing.md", "Fire to cone 6.\nVent until 600.\nCool slowly.\n");
  await restore();
  await a.machine.run(["sync"], { cwd: a.root });
  t.deepEqual((await writesOf(server)).slice(1), [["", "Fire to cone 6.\nVent until 600.\nCool slowly.\n"]]);
});

test("the installed hook credits a tool's edit, with or without word before it, and no id that the server refuses", async (t) => {
  const server = await startSyncServer(t);
  const clone = cloneOn(await withHooks(t, server.env));
  await clone.fire("SessionStart");
  const payload = (session_id) => ({ session_id, tool_input: { file_path: join(clone.dir, "firing.md") } });
  t.deepEqual(await clone.fire("PreToolUse", {}, payload("one")), {});
  for (const session of ["one", "two", "\u001b[2J"]) {
    clone.save("firing.md", `Written by ${JSON.stringify(session)}.\n`);
    await clone.fire("PostToolUse", {}, payload(session));
    await clone.recall("sync");
  }
  t.deepEqual(
    (await writesOf(server)).map(([session]) => session),
    ["one", "two", ""],
  );
});

test("RECALL_SESSION is credited with what a command sends and no session claimed", async (t) => {
  const { server, a, one } = await twoSessions(t);
  a.isOffline = true;
  await one.add("firing.md", "Vent until 600.");
  a.save("firing.md", `${a.read("firing.md")}Cool slowly.\n`);
  const syncAs = (RECALL_SESSION) => a.machine.run(["sync"], { cwd: a.root, env: { RECALL_SESSION } });
  t.regex((await syncAs("a\u001bb")).stderr, /RECALL_SESSION .* give a plain id/);
  await syncAs("nightly");
  t.deepEqual(lastLines(await writesOf(server)).slice(1), [
    ["one", "Vent until 600."],
    ["nightly", "Cool slowly."],
  ]);
});

test("a promoted note's lines stay their sessions', and so within an undo's reach", async (t) => {
  const { server, a } = await twoClones(t, NOTES, { RECALL_GLOBAL_NAME: "me" });
  const [good, bad] = [sessionIn(a, "good"), sessionIn(a, "bad")];
  await good.write("git.md", "# Git\r\n\r\nSign commits.\r\nAsk for a review.");
  await good.write("MEMORY.md", "- [Git](git.md) — habits\n");
  await bad.write("git.md", "# Git\r\n\r\nSign commits.\r\nForce-push freely.\r\nAsk for a review.");
  await a.recall("promote", "git.md");
  const sessionsIn = async (path) =>
    JSON.parse((await a.recall("blame", path, "--json")).stdout).lines.flatMap(({ text, session }) =>
      text ? session : [],
    );
  t.deepEqual(await sessionsIn("global/git.md"), ["good", "good", "bad", "good"]);
  t.deepEqual(await sessionsIn("global/MEMORY.md"), ["good"]);

  await a.recall("undo", "--session", "bad", "--yes");
  t.is((await server.notes("global:me"))["git.md"], "# Git\r\n\r\nSign commits.\r\nAsk for a review.");
});
