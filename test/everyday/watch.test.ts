import { EventEmitter, once } from "node:events";
import { join } from "node:path";
import test from "ava";
import { watchWorkspaces } from "../../src/client/workspace/watch.js";
import { openWorkspace } from "../../src/client/workspace/workspace.js";
import { HOUR_MS } from "../../src/platform/clock.js";
import { cloneOn, startSyncServer, twoClones } from "../claude/sessions.js";
import { createMachine } from "../support/cli.js";
import { createTestClock } from "../support/clock.js";
import { backUp } from "../support/device.js";
import { tempDir } from "../support/temp.js";

async function watching(clone) {
  const watch = clone.start("watch");
  await watch.printed(/Watching/);
  return watch;
}

async function stop(watch) {
  watch.child.kill("SIGTERM");
  return watch.ended;
}

test.serial("edits, deletes and shared notes cross in both directions, and none is echoed", async (t) => {
  const { server, a, b } = await twoClones(t, { "kiln.md": "Cone 6.\n" }, { RECALL_GLOBAL_NAME: "me" });
  const [onA, onB] = [await watching(a), await watching(b)];

  a.save("glaze/blue.md", "Dip twice.\n");
  await onB.printed(/received +glaze\/blue.md/);
  b.save("global/tabs.md", "Use tabs.\n");
  await onA.printed(/received +global\/tabs.md/);
  b.remove("glaze/blue.md");
  await onA.printed(/removed +glaze\/blue.md/);

  for (const watch of [onA, onB]) t.is((await stop(watch)).code, 0);
  t.deepEqual([a.read("global/tabs.md"), a.has("glaze")], ["Use tabs.\n", false]);
  const writes = server.leaves().filter(({ action }) => action === "push" || action === "delete");
  t.deepEqual(
    writes.map(({ action, subject }) => `${action} ${subject.file_path}`),
    ["push kiln.md", "push glaze/blue.md", "push tabs.md", "delete glaze/blue.md"],
  );
});

test.serial("it waits out a restart, and heals a restored backup", async (t) => {
  const { server, a, b } = await twoClones(t, { "kiln.md": "Cone 6.\n" });
  const [onA, onB] = [await watching(a), await watching(b)];
  await server.restart(async () => {
    await onA.printed(/tries again by itself/);
    a.save("offline.md", "Written while it was down.\n");
  });
  await onB.printed(/received +offline.md/);
  await stop(onB);

  const restore = backUp(server);
  a.save("lost.md", "After the backup.\n");
  await onA.printed(/sent +lost.md/);
  await restore();
  await onA.printed(/sent +lost.md.*sent +lost.md/s);
  t.is((await server.notes())["lost.md"], "After the backup.\n");
});

test.serial("beside the hooks, a change is applied once", async (t) => {
  const { server, a } = await twoClones(t, { "kiln.md": "Cone 6.\n" });
  await a.recall("init", "--yes");
  const watch = await watching(a);
  for (const round of [1, 2, 3]) {
    a.save("kiln.md", `${a.read("kiln.md")}Round ${round}.\n`);
    await Promise.all([a.fire("FileChanged"), a.fire("Stop")]);
  }
  await stop(watch);
  t.is((await server.notes())["kiln.md"], "Cone 6.\nRound 1.\nRound 2.\nRound 3.\n");
  t.is(server.leaves().filter(({ action }) => action === "push").length, 4);
});

test.serial("a directory that is removed is refilled, and watched again", async (t) => {
  const { server, a } = await twoClones(t, { "kiln.md": "Cone 6.\n" });
  const watch = await watching(a);
  a.remove("");
  await watch.printed(/refilled +kiln.md/);
  a.save("glaze.md", "Dip twice.\n");
  await watch.printed(/sent +glaze.md/);
  t.deepEqual(await server.notes(), { "kiln.md": "Cone 6.\n", "glaze.md": "Dip twice.\n" });
});

test.serial("an ignore rule pauses it, and a revocation ends it", async (t) => {
  const server = await startSyncServer(t);
  const machine = createMachine(t);
  await machine.run(["connect", server.url], { env: server.env });
  const [kiln, work] = [cloneOn(machine), cloneOn(machine, "work", "git@git.example:corp/work.git")];
  const [onKiln, onWork] = [await watching(kiln), await watching(work)];

  await machine.recall("ignore", "corp/*");
  work.save("plan.md", "Theirs.\n");
  await onWork.printed(/kept off the server/);
  t.deepEqual(await server.notes("corp/work"), {});

  const { devices } = await server.root.enrollment.listDevices({});
  await server.root.enrollment.revokeDevice({ deviceId: devices[0].id });
  const { code, stderr } = await onKiln.ended;
  t.is(code, 1);
  t.regex(stderr, /stopped watching: .*revoked/);
});

test.serial("after a sleep it connects afresh", async (t) => {
  const server = await startSyncServer(t);
  const home = tempDir(t);
  const env = { ...server.env, RECALL_HOME: home };
  const workspace = openWorkspace(env, { dir: join(home, "notes"), projectKey: "acme/kiln" });
  const [clock, events, stopping] = [createTestClock(), new EventEmitter(), new AbortController()];
  let syncs = 0;
  const watched = {
    open: async () => workspace,
    onSync: () => syncs++,
    onLive: () => events.emit("live"),
    onBreak: (error) => events.emit("error", error),
    onEnd: (error) => events.emit("error", error),
  };
  const done = watchWorkspaces([watched], clock, stopping.signal);
  await once(events, "live");

  clock.advance(8 * HOUR_MS);
  await once(events, "live");
  t.is(syncs, 2);
  stopping.abort();
  await done;
});
