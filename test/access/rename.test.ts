import test from "ava";
import { cloneOn, startSyncServer } from "../claude/sessions.js";
import { createMachine } from "../support/cli.js";

/** The test server verifies its log at the end, so each test also shows that a rename leaves that sound. */
async function setup(t) {
  const server = await startSyncServer(t);
  async function connect(name) {
    const machine = createMachine(t);
    const env = { RECALL_TOKEN: server.token };
    return { ...machine, connected: await machine.run(["connect", server.url, "--name", name], { env }) };
  }
  return { server, connect, laptop: await connect("laptop") };
}

test.serial("a renamed device keeps its key and its own notes, and is undone by its new name", async (t) => {
  const { server, laptop } = await setup(t);
  const kiln = cloneOn(laptop);
  kiln.save("before.md", "Before.\n");
  kiln.save("machine/tools.md", "Has a wheel.\n");
  await kiln.recall("sync");

  t.regex(await laptop.recall("devices", "rename", "laptop", "studio"), /Renamed laptop to studio/);
  kiln.save("after.md", "After.\n");
  kiln.save("machine/tools.md", "Has two wheels.\n");
  t.like(await kiln.recall("sync"), { code: 0 });
  const { files } = await server.root.sync.pull({ projectKey: "acme/kiln" });
  t.deepEqual(Object.fromEntries(files.map(({ filePath, sourceEnv }) => [filePath, sourceEnv])), {
    "before.md": "laptop",
    "after.md": "studio",
  });
  t.deepEqual(await server.notes("machine:laptop"), { "tools.md": "Has two wheels.\n" });

  await server.root.sync.undoSession({ device: "studio", since: "2000-01-01T00:00:00Z" });
  t.deepEqual(await server.notes(), {});
});

test.serial("no other device takes a name that a live one has or had, however it is spelt", async (t) => {
  const { server, connect, laptop } = await setup(t);
  await connect("desk");
  const rename = (from, to) => laptop.run(["devices", "rename", from, to]);
  t.regex((await rename("laptop", "DESK")).stderr, /the device desk has or had/);
  t.regex((await rename("laptop", " ")).stderr, /name/);
  for (const [from, to] of [
    ["laptop", "Laptop"],
    ["Laptop", "studio"],
    ["studio", "studio"],
  ])
    t.like(await rename(from, to), { code: 0 });
  t.is(server.leaves().filter(({ action }) => action === "device_rename").length, 2);

  t.regex((await rename("desk", "laptop")).stderr, /the device studio has or had/);
  t.is((await connect("laptop")).connected.code, 1);
  await laptop.recall("devices", "revoke", "studio", "--yes");
  t.is((await connect("laptop")).connected.code, 0);
});
