import test from "ava";
import { RECALL } from "../../support/cli.js";
import { firstRelease } from "./first-release.js";
import { install, projectKey, startTodaysServer, syncInTurn } from "./installation.js";

const OLD = firstRelease().recall;
const KILN = "Fire to cone 6.\nHold for 5 minutes.\n";

/** Two machines that hold `kiln.md`. The first runs the first release. */
async function setup(t, otherProgram) {
  const server = await startTodaysServer(t);
  const [old, other] = [
    await install(t, server, OLD, "old"),
    await install(t, server, otherProgram, "other"),
  ];
  old.save("kiln.md", KILN);
  await syncInTurn(old, other);
  return { server, old, other };
}

for (const [peer, program] of Object.entries({ "another old one": OLD, "today's": RECALL })) {
  test(`the old client merges, deletes and restores beside ${peer}`, async (t) => {
    const { server, old, other } = await setup(t, program);
    other.save("kiln.md", `Vent first.\n${KILN}`);
    other.save("global/tabs.md", "Use tabs.\n");
    old.save("kiln.md", `${KILN}Cool slowly.\n`);
    await syncInTurn(other, old, other);
    const merged = `Vent first.\n${KILN}Cool slowly.\n`;
    t.deepEqual([old.read("kiln.md"), other.read("kiln.md")], [merged, merged]);
    t.is(old.read("global/tabs.md"), "Use tabs.\n");

    old.save("glaze.md", "Dip twice.\n");
    old.remove("kiln.md");
    await syncInTurn(old, other);
    t.deepEqual([other.read("kiln.md"), other.read("glaze.md")], [undefined, "Dip twice.\n"]);

    await old.recall("restore", "kiln.md");
    await other.recall("sync");
    other.remove("glaze.md");
    await syncInTurn(other, old);
    t.deepEqual([other.read("kiln.md"), old.read("glaze.md")], [merged, undefined]);

    t.regex(await old.recall("log", "kiln.md"), /restore.*delete.*merge/s);
    t.regex(await old.recall("search", "slowly"), /kiln\.md/);
    t.regex(await old.recall("audit", "verify"), /The log is sound/);
    await server.check();
  });
}

test("the old client cannot bring a forgotten note back, and can write it afresh before and after its upgrade", async (t) => {
  const { server, old, other } = await setup(t, OLD);
  old.save("kiln.md", `${KILN}The door code is 4242.\n`);
  await syncInTurn(old, other);
  other.save("kiln.md", `${other.read("kiln.md")}Cool slowly.\n`);
  await server.host.succeeds("forget", projectKey, "kiln.md", "--yes");
  t.regex((await other.start("sync").ended).stderr, /set-aside/);
  await old.recall("sync");
  t.deepEqual([old.read("kiln.md"), other.read("kiln.md")], [undefined, undefined]);

  old.save("kiln.md", KILN);
  await syncInTurn(old, other);
  t.is(other.read("kiln.md"), KILN);

  other.upgradeTo(RECALL);
  other.save("kiln.md", `${KILN}Vent.\n`);
  await syncInTurn(other, old);
  t.is(old.read("kiln.md"), `${KILN}Vent.\n`);
  await server.check();
});

test("the old client is told of a clash, and settles it", async (t) => {
  const { old, other } = await setup(t, RECALL);
  other.save("kiln.md", KILN.replace("5", "7"));
  old.save("kiln.md", KILN.replace("5", "9"));
  await other.recall("sync");
  const { stdout, stderr } = await old.start("sync").ended;
  t.regex(stdout + stderr, /clash/);
  t.regex(old.read("kiln.md"), /7 minutes.*recall-clash: or.*9 minutes/s);

  await old.recall("resolve", "kiln.md", "--keep", "second");
  await other.recall("sync");
  t.is(other.read("kiln.md"), KILN.replace("5", "9"));
});

test("the old hook sends when a turn ends, and fetches when a session starts", async (t) => {
  const { old, other } = await setup(t, RECALL);
  await old.recall("init", "--yes");
  other.save("kiln.md", `Vent first.\n${KILN}`);
  await other.recall("sync");

  old.save("kiln.md", `${KILN}Cool slowly.\n`);
  t.deepEqual(await old.fire("Stop"), {});
  await other.recall("sync");
  t.is(other.read("kiln.md"), `Vent first.\n${KILN}Cool slowly.\n`);
  t.is((await old.fire("SessionStart")).systemMessage, undefined);
  t.is(old.read("kiln.md"), other.read("kiln.md"));
});

test("the old watcher follows the server and the disk", async (t) => {
  const { old, other } = await setup(t, RECALL);
  const watch = old.start("watch");
  await watch.printed(/Watching/);
  other.save("glaze.md", "Dip twice.\n");
  await other.recall("sync");
  await watch.printed(/received +glaze\.md/);
  old.save("clay.md", "Wedge it.\n");
  await watch.printed(/sent +clay\.md/);
  watch.child.kill("SIGTERM");
  t.like(await watch.ended, { code: 0 });

  await other.recall("sync");
  t.deepEqual([old.read("glaze.md"), other.read("clay.md")], ["Dip twice.\n", "Wedge it.\n"]);
});

test("today's client takes over the old one's home, with its unsent edits", async (t) => {
  const { server, old, other } = await setup(t, OLD);
  old.save("glaze.md", "Dip twice.\n");
  await old.recall("init", "--yes");
  await old.recall("ignore", "corp/*");
  await syncInTurn(old, other);
  other.save("kiln.md", `Vent first.\n${KILN}`);
  await other.recall("sync");

  // Only the bases that the old client saved can show these two to be removals.
  old.save("kiln.md", "Fire to cone 6.\n");
  old.remove("glaze.md");
  old.save("global/tabs.md", "Use tabs.\n");
  old.upgradeTo(RECALL);
  await syncInTurn(old, other);
  t.deepEqual(["kiln.md", "glaze.md", "global/tabs.md"].map(other.read), [
    "Vent first.\nFire to cone 6.\n",
    undefined,
    "Use tabs.\n",
  ]);
  t.regex(await old.recall("ignore"), /corp\/\*/);

  // Nobody has run `recall init` since the upgrade, and the hook must still sync.
  old.save("clay.md", "Wedge it.\n");
  t.deepEqual(await old.fire("Stop"), {});
  await syncInTurn(other, old);
  t.is(other.read("clay.md"), "Wedge it.\n");
  t.regex(await old.recall("audit", "verify"), /The log is sound/);
  await server.check();
});
