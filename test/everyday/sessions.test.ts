import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { twoClones } from "../claude/sessions.js";

const BAD = "4f9c2a10-0000-4000-8000-000000000001";

/** Saves a note and sends it under a session. */
async function edit(clone, session, path, content) {
  clone.save(path, content);
  const { code, stderr } = await clone.machine.run(["sync"], {
    cwd: clone.root,
    env: { RECALL_SESSION: session },
  });
  if (code !== 0) throw new Error(stderr);
}

test.serial("a bad session is found by blame, shown, undone and brought back", async (t) => {
  const { server, a, b } = await twoClones(t, { "git.md": "Rebase first.\n" });
  await edit(a, BAD, "git.md", "Rebase first.\nForce-push \u001b[2Jfreely.\n");
  await b.recall("sync");
  await edit(b, "good", "git.md", `${b.read("git.md")}Sign commits.\n`);

  const blamed = await a.recall("blame", "git.md");
  t.regex(
    blamed.stdout,
    new RegExp(`\n2 .* ${BAD} +Force-push \\\\u001b\\[2Jfreely.\n3 .* good +Sign commits.\n$`),
  );
  t.regex(blamed.stderr, /the one here differs/);
  const { lines } = JSON.parse((await b.recall("blame", "git.md", "--json")).stdout);
  t.deepEqual(Object.keys(lines[0]), ["number", "text", "session", "source_env", "created_at", "version_id"]);
  t.deepEqual(
    lines.map(({ session }) => session),
    ["", BAD, "good"],
  );
  t.regex((await a.recall("blame", "gti.md")).stderr, /did you mean git.md/);

  t.regex((await b.recall("sessions")).stdout, new RegExp(`\ngood .*\n${BAD} .* \\+1 -0 +acme/kiln\n$`));
  const folder = join(a.machine.home, ".claude/projects/-elsewhere");
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, `${BAD}.jsonl`), `${JSON.stringify({ cwd: "/my kiln" })}\n`);
  const shown = (await a.recall("sessions", "4f9c")).stdout;
  t.regex(shown, /\n\+Force-push /);
  t.true(shown.includes(`cd '/my kiln' && claude --resume ${BAD}\n`));
  t.notRegex((await b.recall("sessions", "4f9c")).stdout, /resume/);

  const before = await server.notes();
  t.regex(
    (await a.recall("undo", "--session", "4f9c", "--dry-run")).stdout,
    /\n-Force-push .*would change 1 note/s,
  );
  t.like(await a.recall("undo", "--session", "4f9c"), { code: 1 });
  t.deepEqual(await server.notes(), before);

  const undone = await a.recall("undo", "--session", "4f9c", "--yes");
  t.like(undone, { code: 0, stderr: "" });
  t.is(a.read("git.md"), "Rebase first.\nSign commits.\n");
  t.is((await a.recall("undo", "--session", BAD)).stdout, "Nothing is left to take back.\n");
  await a.recall("undo", "--session", /undo-\w+/.exec(undone.stdout)[0], "--yes");
  t.is(a.read("git.md"), before["git.md"]);
});

test.serial("an undone session's edit that arrives late is named, once", async (t) => {
  const { server, a, b } = await twoClones(t, { "git.md": "Rebase first.\n" });
  await edit(a, BAD, "git.md", "Rebase first.\nForce-push freely.\n");
  await b.recall("undo", "--session", BAD, "--yes");
  a.save("late.md", "Skip the tests.\n");
  const { stderr } = await a.machine.run(["sync"], { cwd: a.root, env: { RECALL_SESSION: BAD } });
  t.regex(stderr, new RegExp(`has been undone, but its change to late.md .*recall undo --session ${BAD}\n`));

  a.save("good.md", "Sign commits.\n");
  t.like(await a.machine.run(["sync"], { cwd: a.root, env: { RECALL_SESSION: "good" } }), { stderr: "" });
  await a.recall("undo", "--session", BAD, "--yes");
  t.deepEqual(await server.notes(), { "git.md": "Rebase first.\n", "good.md": "Sign commits.\n" });
});

test.serial("an undo sends this machine's edits first, from any directory", async (t) => {
  const { server, a } = await twoClones(t, { "git.md": "Rebase first.\n" });
  await edit(a, BAD, "git.md", "Rebase first.\nForce-push freely.\n");
  await edit(a, BAD, "new.md", "Skip the tests.\n");
  a.save("git.md", "By hand.\nRebase first.\nForce-push freely.\n");
  writeFileSync(join(a.machine.home, ".claude.json"), JSON.stringify({ projects: { [a.root]: {} } }));

  const { diffs } = JSON.parse(await a.machine.recall("undo", "--session", BAD, "--yes", "--json"));
  t.like(diffs, [
    { file_path: "git.md", lines_removed: 1 },
    { file_path: "new.md", deleted: true },
  ]);
  t.deepEqual([a.read("git.md"), a.has("new.md")], ["By hand.\nRebase first.\n", false]);
  t.deepEqual(await server.notes(), { "git.md": "By hand.\nRebase first.\n" });
});

test.serial("undo needs a session, or a device and a time", async (t) => {
  const { a } = await twoClones(t, {});
  for (const flags of [[], ["--device", "x"], ["--session", ""], ["--session", "x", "--since", "2h"]])
    t.like(await a.recall("undo", ...flags), { code: 2 });
  t.like(await a.recall("undo", "--session", "nobody"), { code: 1 });
});

test.serial("a restore of a note or of a project is its session's, and can be undone", async (t) => {
  const { server, a } = await twoClones(t, { "git.md": "Rebase first.\n" });
  const { versions } = await server.root.sync.listVersions({ projectKey: "acme/kiln", filePath: "git.md" });
  const [{ id, createdAt }] = versions;
  await edit(a, "good", "git.md", "Merge first.\n");
  const ways = { note: ["git.md", `${id}`], project: ["--at", createdAt, "--yes"] };
  for (const [RECALL_SESSION, how] of Object.entries(ways)) {
    await a.machine.run(["restore", ...how], { cwd: a.root, env: { RECALL_SESSION } });
    t.is(a.read("git.md"), "Rebase first.\n");
    await a.recall("undo", "--session", RECALL_SESSION, "--yes");
    t.is(a.read("git.md"), "Merge first.\n");
  }
});
