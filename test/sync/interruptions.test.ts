import test from "ava";
import { syncAll, syncedPair } from "../support/device.js";
import { projectKey } from "../support/notes.js";
import { startServer } from "../support/server.js";

/** Lets a sync take `steps` steps, and fails every one after, as if the process had died. */
function dieAfter(steps) {
  let taken = 0;
  return (_step, proceed) => {
    if (++taken > steps) throw new Error("died");
    return proceed();
  };
}

const loseReply = async (proceed) => {
  await proceed();
  throw new Error("no reply");
};

test("a write whose reply was lost is applied once, and revives nothing", async (t) => {
  const server = await startServer(t);
  const [a, b] = await syncedPair(server, { "n.md": "base\n" });
  a.append("n.md", "regretted\n");
  await t.throwsAsync(
    a.sync({ around: (step, proceed) => (step === "batchPush" ? loseReply(proceed) : proceed()) }),
  );
  await b.sync();
  b.write("n.md", "base\n");
  await b.sync();

  a.append("n.md", "newer\n");
  await a.sync();
  t.is(a.read("n.md"), "base\nnewer\n");
  t.is(server.leaves().filter(({ action }) => action === "push").length, 4);
});

test("a session keeps its line behind two edits by hand, of which the first awaits its answer", async (t) => {
  const server = await startServer(t);
  const [a] = await syncedPair(server, { "n.md": "base\n" });
  a.append("n.md", "first\n");
  await t.throwsAsync(
    a.sync({ around: (step, proceed) => (step === "batchPush" ? loseReply(proceed) : proceed()) }),
  );
  a.append("n.md", "second\n");
  a.writeAs("one", "n.md", `${a.read("n.md")}third\n`);
  await a.sync();
  const { lines } = await server.root.sync.blame({ projectKey, filePath: "n.md" });
  t.deepEqual(
    lines.map(({ session }) => session),
    ["", "", "", "one"],
  );
});

test("wherever a sync dies, an edit made afterwards starts from what the disk then held", async (t) => {
  for (let steps = 0, isWhole = false; !isWhole; steps++) {
    const server = await startServer(t);
    const [a, b] = await syncedPair(server, { "n.md": "base\n", "gone.md": "x\n", "own.md": "" });
    b.append("n.md", "theirs\n");
    b.remove("gone.md");
    await b.sync();
    a.append("own.md", "own\n");
    isWhole = await a.sync({ around: dieAfter(steps) }).then(Boolean, () => false);

    const sawTheirs = a.read("n.md").includes("theirs");
    a.write("n.md", "base\nmine\n");
    await a.sync();
    const expected = sawTheirs ? "base\nmine\n" : "base\ntheirs\nmine\n";
    t.deepEqual(a.notes(), { "n.md": expected, "own.md": "own\n" }, `after ${steps} steps`);
    t.deepEqual(a.disk.staged(), []);
  }
});

const TIDYING = {
  "throws out the old name": (device) => device.read("new.md") && device.remove("old.md"),
  "throws out the new name": (device) => device.read("old.md") && device.remove("new.md"),
  "gives it its old name back": (device) => device.read("new.md") && device.rename("new.md", "old.md"),
};

for (const [how, tidy] of Object.entries(TIDYING)) {
  test(`wherever a sync dies in a rename, the note survives an owner who ${how}`, async (t) => {
    for (let steps = 0, isWhole = false; !isWhole; steps++) {
      const [a, b] = await syncedPair(await startServer(t), { "old.md": "base\n", "other.md": "x\n" });
      b.rename("old.md", "new.md");
      b.append("new.md", "theirs\n");
      await b.sync();
      isWhole = await a.sync({ around: dieAfter(steps) }).then(Boolean, () => false);

      tidy(a);
      await syncAll(a, b, a);
      t.deepEqual(Object.values(a.notes()), ["base\ntheirs\n", "x\n"], `after ${steps} steps`);
      t.deepEqual(b.notes(), a.notes());
    }
  });
}

test("an edit in the middle of a sync is neither overwritten nor removed", async (t) => {
  const [a, b] = await syncedPair(await startServer(t), { "n.md": "base\n", "gone.md": "x\n" });
  b.append("n.md", "theirs\n");
  b.remove("gone.md");
  await b.sync();
  const report = await a.sync({
    around(step, proceed) {
      if (step === "listChanges") for (const path of ["n.md", "gone.md"]) a.append(path, "mine\n");
      return proceed();
    },
  });
  t.like(report, { received: [], removed: [] });
  await a.sync();
  t.deepEqual(a.notes(), { "gone.md": "x\nmine\n", "n.md": "base\ntheirs\nmine\n" });
});

test("a change that could not be written is named, and is not forgotten", async (t) => {
  const [a, b] = await syncedPair(await startServer(t), { "n.md": "base\n" });
  b.append("n.md", "theirs\n");
  await b.sync();
  const diskFull = Object.assign(new Error("full"), { code: "ENOSPC" });
  const { skipped } = await a.sync({
    around: (step, proceed) => (step === "stage" ? Promise.reject(diskFull) : proceed()),
  });
  t.deepEqual(skipped, [{ path: "n.md", cause: { kind: "unwritable", code: "ENOSPC" } }]);
  t.deepEqual(a.pending().skipped, skipped);
  t.like(await a.sync(), { received: ["n.md"], skipped: [] });
});

test("after a crash, an edit that undoes what just arrived counts, and a text that never arrived still does", async (t) => {
  const server = await startServer(t);
  const [a, b] = await syncedPair(server, { "n.md": "base\n" });
  /** Dies at a step, and for good. */
  function dieFrom(isFatal) {
    let isDead = false;
    return (step, proceed) => {
      isDead ||= isFatal(step);
      if (isDead) throw new Error("died");
      return proceed();
    };
  }

  b.append("n.md", "unwanted\n");
  await b.sync();
  await t.throwsAsync(a.sync({ around: dieFrom(() => a.read("n.md").includes("unwanted")) }));
  a.write("n.md", "base\n");
  await a.sync();
  await b.sync();
  t.is(b.read("n.md"), "base\n");

  b.append("n.md", "wanted\n");
  await b.sync();
  await t.throwsAsync(a.sync({ around: dieFrom((step) => step === "commit") }));
  for (const id of a.disk.staged()) a.disk.discard(id);
  await a.sync();
  t.is(a.read("n.md"), "base\nwanted\n");
});
