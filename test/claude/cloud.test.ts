import { execFile } from "node:child_process";
import { once } from "node:events";
import { chmodSync, cpSync, existsSync, mkdirSync, symlinkSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import test from "ava";
import { createMachine } from "../support/cli.js";
import { cloneOn, startSyncServer, withHooks } from "./sessions.js";

const CLOUD = { CLAUDE_CODE_REMOTE: "true", CLAUDE_CODE_DISABLE_AUTO_MEMORY: "0" };

/** Runs the script that `init --repo` prints on a new machine, whose Node is in a folder with `mode`. */
async function setUpImage(t, server, mode) {
  const { key } = await server.root.enrollment.createAuthkey({
    tag: "cloud",
    expiresInDays: 1,
    ephemeral: true,
  });
  const { stdout } = await cloneOn(createMachine(t, server.env)).recall("init", "--repo");
  const [, script] = /setup script:\n((?: {2}.*\n)+)/.exec(stdout);

  const image = createMachine(t, { ...CLOUD, RECALL_URL: server.url, RECALL_AUTHKEY: key });
  // The script writes beside Node, which must not be in the real one's folder.
  const tools = join(image.home, "node tools");
  mkdirSync(tools);
  symlinkSync(process.execPath, join(tools, "node"));
  image.env.PATH = `${tools}:/usr/bin:/bin`;
  const shell = (line) => promisify(execFile)("/bin/sh", ["-c", line], { cwd: image.home, env: image.env });
  chmodSync(tools, mode);
  await shell(script).finally(() => chmodSync(tools, 0o755));
  return { image, shell };
}

// No folder is closed to root.
(process.getuid() === 0 ? test.serial.skip : test.serial)(
  "the printed script puts recall in ~/.local/bin if it may not write beside Node",
  async (t) => {
    const { shell } = await setUpImage(t, await startSyncServer(t), 0o555);
    t.regex((await shell("~/.local/bin/recall --help")).stdout, /^Usage: recall/);
  },
);

test.serial("the printed script sets up an image, and each start of it is a device of its own", async (t) => {
  const server = await startSyncServer(t);
  const { image, shell } = await setUpImage(t, server, 0o755);
  t.regex((await shell("recall --help")).stdout, /^Usage: recall/);
  t.false(existsSync(join(image.home, ".recall/devices")));

  for (const start of [1, 2, 3, 4, 5]) {
    const container = createMachine(t);
    cpSync(image.home, container.home, { recursive: true });
    container.env = { ...image.env, HOME: container.home };
    const kiln = cloneOn(container);
    kiln.save(`${start}.md`, "text");
    t.deepEqual(await kiln.fire("Stop"), {});
  }
  const { devices } = await server.root.enrollment.listDevices({});
  t.is(new Set(devices.map(({ fingerprint }) => fingerprint)).size, 5);
  t.is(Object.keys(await server.notes()).length, 5);
});

test.serial("the last push outlasts failures that any other hook gives up on", async (t) => {
  const server = await startSyncServer(t);
  let failures = 0;
  const flaky = createServer((socket) => {
    if (failures-- > 0) return socket.resetAndDestroy();
    const upstream = connect(Number(new URL(server.url).port), "127.0.0.1");
    for (const end of [socket, upstream]) end.on("error", () => {});
    socket.pipe(upstream).pipe(socket);
  }).listen(0, "127.0.0.1");
  await once(flaky, "listening");
  t.teardown(() => flaky.close());
  const kiln = cloneOn(
    await withHooks(t, { ...server.env, RECALL_URL: `http://127.0.0.1:${flaky.address().port}` }),
  );
  kiln.save("glaze.md", "Dip twice.\n");

  failures = 3;
  t.regex((await kiln.fire("Stop")).systemMessage, /will be sent later/);
  failures = 3;
  t.deepEqual(await kiln.fire("Stop", CLOUD), {});
  t.deepEqual(await server.notes(), { "glaze.md": "Dip twice.\n" });
});

test.serial("a cloud session is told what it would lose, and when its memory is off", async (t) => {
  const server = await startSyncServer(t);
  const kiln = cloneOn(await withHooks(t, { ...CLOUD, ...server.env, RECALL_TOKEN: "revoked" }));
  kiln.save("glaze.md", "Dip twice.\n");
  t.regex((await kiln.fire("Stop")).systemMessage, /changes to glaze.md will be lost/);
  t.regex(
    (await kiln.fire("SessionStart", { CLAUDE_CODE_DISABLE_AUTO_MEMORY: "" })).systemMessage,
    /init --repo/,
  );
});

test.serial("a note that cannot be sent counts as lost too, at every turn", async (t) => {
  const server = await startSyncServer(t);
  const kiln = cloneOn(await withHooks(t, { ...CLOUD, ...server.env }));
  kiln.save("huge.md", "x".repeat(5 * 1024 * 1024));
  for (const event of ["Stop", "Stop", "SessionEnd"])
    t.regex(
      (await kiln.fire(event)).systemMessage,
      /^Recall: changes to huge.md will be lost.*too large.*split it$/,
    );
});
