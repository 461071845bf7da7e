import { chmodSync, readdirSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { write } from "../claude/checkouts.js";
import { cloneOn, startSyncServer, twoClones, withHooks } from "../claude/sessions.js";
import { createMachine, RECALL } from "../support/cli.js";
import { createTestClock } from "../support/clock.js";
import { backUp } from "../support/device.js";
import { startServer } from "../support/server.js";

async function clashing(t, path = "kiln.md") {
  const clones = await twoClones(t, { [path]: "Intro\nFire to cone 5.\nEnd\n" });
  clones.a.save(path, "Intro\nFire to cone 6.\nEnd\n");
  clones.b.save(path, "Intro\nFire to cone 7.\nEnd\n");
  await clones.a.recall("sync");
  await clones.b.recall("sync");
  return clones;
}

test.serial("status and session start name what is waiting, held and clashing", async (t) => {
  const { server, b } = await clashing(t);
  for (const name of "wxyz") b.save(`${name}.md`, name);
  await b.recall("sync");
  await b.recall("init", "--yes");
  await server.stop();
  for (const name of "xyz") b.remove(`${name}.md`);
  b.save("w.md", "edited");

  const status = JSON.parse((await b.recall("status", "--json")).stdout);
  t.like(status, { waiting: ["w.md"], held: ["x.md", "y.md", "z.md"], clashes: ["kiln.md"] });
  t.regex(
    (await b.recall("status")).stdout,
    /Last sync +20.*waiting +w.md.*--confirm-deletes.*recall resolve kiln.md/s,
  );
  t.regex((await b.recall("status", "--all")).stdout, /acme\/kiln +20\S+ +1 +3 +1 /);
  t.regex(
    (await b.fire("SessionStart")).systemMessage,
    /^Recall: .*1 change will go later, or with 'recall sync'.*3 notes went missing.*--confirm-deletes.*recall resolve kiln.md$/,
  );
});

test.serial("session start warns two weeks before the authkey expires", async (t) => {
  const server = await startSyncServer(t);
  async function warningWith(expiresInDays) {
    const { key } = await server.root.enrollment.createAuthkey({ tag: "cloud", expiresInDays });
    const machine = await withHooks(t, { RECALL_URL: server.url, RECALL_AUTHKEY: key });
    return (await cloneOn(machine).fire("SessionStart")).systemMessage;
  }
  t.is(await warningWith(15), undefined);
  t.regex(await warningWith(14), /authkey expires on 20.*recall authkey create/);
});

test.serial("resolve keeps a side, also on a machine that has not seen the clash yet", async (t) => {
  const { server, a, b } = await clashing(t);
  t.regex(
    (await b.recall("resolve", "kiln.md")).stderr,
    /Fire to cone 6.\n +From b, .*\n +Fire to cone 7.\n.*add --keep first/,
  );
  t.is((await a.recall("resolve", "kiln.md", "--keep", "second")).code, 0);
  t.deepEqual(await server.notes(), { "kiln.md": "Intro\nFire to cone 7.\nEnd\n" });
  t.like(await b.recall("sync"), { code: 0, stderr: "" });
  t.regex((await b.recall("resolve", "kiln.md")).stdout, /holds no clash/);
});

test.serial("resolve says so when the clash has been settled elsewhere, before or meanwhile", async (t) => {
  const { a, b } = await clashing(t);
  await a.recall("sync");
  const settle = `node ${RECALL} resolve kiln.md --keep second`;
  const EDITOR = `(cd ${a.root} && HOME=${a.machine.home} ${settle}); sed -i -e /recall-clash/d -e s/End/Stop/`;
  const meanwhile = await b.machine.run(["resolve", "kiln.md", "--edit"], { cwd: b.root, env: { EDITOR } });
  t.is(meanwhile.code, 1);
  t.regex(meanwhile.stderr, /also changed elsewhere just now/);

  const later = await clashing(t);
  await later.a.recall("resolve", "kiln.md", "--keep", "second");
  t.regex(
    (await later.b.recall("resolve", "kiln.md", "--keep", "first")).stdout,
    /received +kiln.md\n.*holds no clash/,
  );
  t.deepEqual(await later.server.notes(), { "kiln.md": "Intro\nFire to cone 7.\nEnd\n" });
});

test.serial("resolve opens the editor, on a name that stays a name", async (t) => {
  const path = "it's $(touch owned) `x`.md";
  const { server, b } = await clashing(t, path);
  const edit = (EDITOR) => b.machine.run(["resolve", path, "--edit"], { cwd: b.root, env: { EDITOR } });
  t.regex((await edit("true")).stderr, /still holds 1 clash/);
  t.regex((await edit("false")).stderr, /the editor \(false\) failed/);
  t.is((await edit("sed -i /recall-clash/d")).code, 0);
  t.deepEqual(await server.notes(), { [path]: "Intro\nFire to cone 6.\nFire to cone 7.\nEnd\n" });
  t.deepEqual(readdirSync(b.root), [".git"]);
});

const problemsIn = ({ stdout }) =>
  JSON.parse(stdout).findings.flatMap(({ check, status, message }) =>
    status === "problem" ? `${check}: ${message}` : [],
  );

test.serial("doctor passes a sound machine, and names each fault with its remedy", async (t) => {
  const server = await startSyncServer(t);
  const machine = createMachine(t);
  const kiln = cloneOn(machine);
  const doctor = async () => problemsIn(await kiln.recall("doctor", "--json")).join("\n");
  t.regex(await doctor(), /^server: .*recall connect URL.*\nhooks: .*recall init'$/);

  await machine.run(["connect", server.url], { env: server.env });
  await kiln.recall("init");
  kiln.save("MEMORY.md", "\uFEFF- [Café](caf%C3%A9.md) — see [[glazes]]\r\n- [Glaze](./a/glaze.md)");
  kiln.save("café.md", "`[[bin]]` and [the site](https://example.com/a.md)\n");
  kiln.save("a/glaze.md", "---\nname: glazes\n---\n[back](../café.md)\n");
  const restore = backUp(server);
  await kiln.recall("sync");
  t.is((await kiln.recall("doctor")).code, 0);

  kiln.save("MEMORY.md", `- [Gone](gone.md)\n- [Glaze](a/glaze.md)\n${"- text\n".repeat(200)}`);
  write(join(machine.home, ".recall/hook/hook.cjs"), "");
  const devices = join(machine.home, ".recall/devices");
  for (const name of readdirSync(devices)) chmodSync(join(devices, name), 0o644);
  await restore();
  t.is((await kiln.recall("doctor")).code, 1);
  const expected = [
    /^key: other users can read it; run: chmod 600/,
    /^log: .*recall audit reset/,
    /^hooks: .*another version; run 'recall init'/,
    /^notes: 1 dead link: gone.md in MEMORY.md; remove/,
    /^notes: missing from MEMORY.md.*: café.md; add a line/,
    /^notes: MEMORY.md is past the 200 lines/,
  ];
  const found = (await doctor()).split("\n");
  t.is(found.length, expected.length);
  for (const [at, pattern] of expected.entries()) t.regex(found[at], pattern);

  const [device] = (await server.root.enrollment.listDevices({})).devices;
  await server.root.enrollment.revokeDevice({ deviceId: device.id });
  t.regex(await doctor(), /^key: .*revoked/);
  await server.stop();
  t.regex(await doctor(), /^server: cannot reach.*If it has moved, run: recall connect/);
});

test.serial("doctor names a clock that is off", async (t) => {
  const server = await startServer(t, { clock: createTestClock(Date.now() + 7_200_000) });
  const machine = createMachine(t, { RECALL_URL: server.url, RECALL_TOKEN: server.token });
  const [found] = problemsIn(await machine.run(["doctor", "--dir", "notes", "--project", "a/b", "--json"]));
  t.regex(found, /^clock: this machine is 7,\d+ seconds behind the server/);
});
