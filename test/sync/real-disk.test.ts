import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import test from "ava";
import { systemClock } from "../../src/platform/clock.js";
import { sweepDevices } from "../../src/store/devices.js";
import { SERVER } from "../../src/store/transaction.js";
import { write } from "../claude/checkouts.js";
import { cloneOn, startSyncServer, twoClones } from "../claude/sessions.js";
import { createMachine } from "../support/cli.js";
import { startServer } from "../support/server.js";

test.serial(
  "a link to the directory is followed, and a link inside it is named and leads nowhere",
  async (t) => {
    const { server, a } = await twoClones(t, { "kiln.md": "Cone 6.\n" });
    const [real, outside] = [join(a.machine.home, "dotfiles"), join(a.machine.home, "outside")];
    renameSync(a.dir, real);
    symlinkSync(real, a.dir);
    write(join(outside, "private.md"), "Not a note.\n");
    symlinkSync(outside, join(real, "linked"));
    symlinkSync(join(outside, "private.md"), join(real, "alias.md"));
    await server.put("linked/planted.md", "Planted.\n");
    await server.put("glaze.md", "Dip twice.\n");

    const { code, stderr } = await a.recall("sync");
    t.is(code, 1);
    for (const name of ["linked", "alias.md"])
      t.true(stderr.includes(`skipped ${name}: it is a symbolic link`));
    t.is(readFileSync(join(real, "glaze.md"), "utf8"), "Dip twice.\n");
    t.deepEqual(readdirSync(outside), ["private.md"]);
    t.deepEqual(Object.keys(await server.notes()).sort(), ["glaze.md", "kiln.md", "linked/planted.md"]);
  },
);

test.serial(
  "files arrive as they were saved, and one in UTF-16 or with a folder's name is named",
  async (t) => {
    const notes = { "bom.md": "\uFEFFCafé\r\nno end", "empty.md": "", "日本/ノート.md": "😀\n" };
    const { a, b } = await twoClones(t, notes);
    for (const [path, content] of Object.entries(notes)) t.is(b.read(path), content);

    writeFileSync(join(a.dir, "wide.md"), Buffer.from("\uFEFFwide", "utf16le"));
    a.save("taken.md", "A file here.\n");
    mkdirSync(join(b.dir, "taken.md"));
    t.regex((await a.recall("sync")).stderr, /skipped wide.md: it is not UTF-8/);
    t.regex((await b.recall("sync")).stderr, /skipped taken.md: it cannot be written here/);
  },
);

test.serial(
  "a client that is killed between the commit and the reply leaves no lock, and its change counts once",
  async (t) => {
    const { server, a } = await twoClones(t, { "kiln.md": "Cone 6.\n" });
    const swallowing = createServer((incoming) => {
      const { url, method, headers } = incoming;
      incoming.pipe(
        request(server.url + url, { method, headers }, (answer) =>
          swallowing.emit("answered", answer.resume()),
        ),
      );
    }).listen(0, "127.0.0.1");
    await once(swallowing, "listening");
    t.teardown(() => swallowing.close().closeAllConnections());

    a.save("kiln.md", "Cone 6.\nVent first.\n");
    const env = { RECALL_URL: `http://127.0.0.1:${swallowing.address().port}` };
    const input = JSON.stringify({ hook_event_name: "Stop", cwd: a.root });
    const { child, ended } = a.machine.start(["hook"], { env, input });
    await once(swallowing, "answered");
    child.kill("SIGKILL");
    await ended;

    t.is((await a.recall("sync")).code, 0);
    t.deepEqual(await server.notes(), { "kiln.md": "Cone 6.\nVent first.\n" });
    t.is(server.leaves().filter(({ action }) => action === "push").length, 2);
  },
);

test.serial("with a clock that is off, the message names it and the edit keeps waiting", async (t) => {
  let offsetMs = 0;
  const server = await startServer(t, { clock: { ...systemClock, now: () => Date.now() + offsetMs } });
  const machine = createMachine(t);
  await machine.run(["connect", server.url], { env: { RECALL_TOKEN: server.token } });
  const kiln = cloneOn(machine);
  kiln.save("kiln.md", "retries: 5\n");

  offsetMs = 7_200_000;
  t.regex((await kiln.recall("sync")).stderr, /clock is 72\d\d s behind/);
  t.regex((await kiln.recall("status")).stdout, /waiting +kiln.md/);
  offsetMs = 0;
  t.regex((await kiln.recall("sync")).stdout, /sent +kiln.md/);
});

test.serial("a new server at the old address gets nothing until 'recall audit reset'", async (t) => {
  const { server, a } = await twoClones(t, { "kiln.md": "Cone 6.\n" });
  await server.restart(() => renameSync(server.dbPath, `${server.dbPath}.old`));
  const refused = await a.recall("sync");
  t.is(refused.code, 1);
  t.regex(refused.stderr, /different server.*recall audit reset/);
  t.deepEqual([await server.notes(), a.has("kiln.md")], [{}, true]);

  await a.recall("audit", "reset", "--yes");
  t.like(await a.recall("sync"), { code: 0, stderr: "" });
  t.deepEqual(await server.notes(), { "kiln.md": "Cone 6.\n" });
});

test.serial("an authkey enrolls again after a sweep, and never after a revocation", async (t) => {
  const server = await startSyncServer(t);
  const { enrollment } = server.root;
  const { key } = await enrollment.createAuthkey({ tag: "cloud", expiresInDays: 90, ephemeral: true });
  const machine = createMachine(t, { RECALL_URL: server.url, RECALL_AUTHKEY: key });
  const kiln = cloneOn(machine);
  await kiln.recall("sync");
  await server.context.store.write(SERVER, (tx) => sweepDevices(tx, "9999"));
  t.is((await kiln.recall("sync")).code, 0);

  const [device] = (await enrollment.listDevices({})).devices;
  await enrollment.revokeDevice({ deviceId: device.id });
  t.regex((await kiln.recall("sync")).stderr, /revoked/);
  machine.env.RECALL_URL = server.url.replace("127.0.0.1", "localhost");
  t.regex((await kiln.recall("sync")).stderr, /revoked/, "at the server's new address");
  t.is(server.leaves().filter(({ action }) => action === "enroll").length, 2);
});
