import { once } from "node:events";
import { chmodSync, cpSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { create, toBinary } from "@bufbuild/protobuf";
import test from "ava";
import { GetDiscoveryResponseSchema as Discovery } from "../../gen/recall/v1/status_service_pb.js";
import { sayIfBehind } from "../../src/client/home/behind.js";
import { DAY_MS } from "../../src/platform/clock.js";
import { sha256 } from "../../src/protocol/sha256.js";
import { VERSION } from "../../src/protocol/version.js";
import { write } from "../claude/checkouts.js";
import { cloneOn, startSyncServer } from "../claude/sessions.js";
import { createMachine } from "../support/cli.js";
import { tempDir } from "../support/temp.js";

const CLIENT = readFileSync("dist/client/recall.mjs", "utf8");
const OLD_DISCOVERY = toBinary(Discovery, create(Discovery, { server: { version: "1.0.0" } }));
const read = (...names) => readFileSync(join(...names), "utf8");

/** Today's code under another version's number, in the hooks' copy too. */
const asVersion = (code, version) =>
  code.replace(new RegExp(`(?<==\\\\*")${VERSION.replaceAll(".", "\\.")}(?=\\\\*")`, "g"), version);

/** A machine that has set up its hooks with a one-file client of `version`. */
async function setup(t, env, version) {
  const machine = createMachine(t, env);
  const file = write(join(machine.home, "opt/recall"), asVersion(CLIENT, version));
  chmodSync(file, 0o755);
  const program = join(machine.home, "recall");
  symlinkSync(file, program);
  const recall = (...args) => machine.run(args, { program });
  await recall("init");
  const snapshot = () =>
    ["opt/recall", ".recall/hook/run.cjs"].map((name) => sha256(read(machine.home, name)));
  return { machine, file, program, recall, snapshot };
}

/** Stands in for a server that hands out these files. */
async function serve(t, client, hash = sha256(client)) {
  const server = createServer(({ url }, response) =>
    response.end(url === "/recall.mjs" ? client : `${hash}  recall.mjs\n`),
  );
  t.teardown(() => server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { RECALL_URL: `http://127.0.0.1:${server.address().port}` };
}

test.serial("upgrade replaces the command, the hooks' copy and their settings together", async (t) => {
  const server = await startSyncServer(t);
  const { machine, file, program, recall } = await setup(t, server.env, "0.9.0");
  const settings = join(machine.home, ".claude/settings.json");
  const { hooks } = JSON.parse(read(settings));
  write(settings, { hooks: { ...hooks, UserPromptSubmit: undefined } });

  t.regex((await recall("upgrade")).stdout, /Replaced Recall 0.9.0 with the server's/);
  t.true(read(file) === CLIENT);
  t.true(lstatSync(program).isSymbolicLink());
  t.is(statSync(file).mode & 0o777, 0o755);
  t.deepEqual(readdirSync(join(file, "..")), ["recall"]);
  t.deepEqual(JSON.parse(read(settings)), { hooks });
  t.regex((await machine.run(["doctor"], { program, cwd: cloneOn(machine).root })).stdout, /ok +hooks/);
  t.regex((await recall("upgrade")).stdout, /up to date/);
});

test.serial("an older client is taken only when that is asked for", async (t) => {
  const { file, recall, snapshot } = await setup(t, (await startSyncServer(t)).env, "10.0.0");
  const before = snapshot();
  t.regex((await recall("upgrade", "--yes")).stderr, /is older; upgrade the server, or add --allow-older/);
  t.deepEqual(snapshot(), before);
  t.like(await recall("upgrade", "--allow-older"), { code: 0 });
  t.true(read(file) === CLIENT);
});

test.serial("no command puts an older copy in the place of the hooks' unasked", async (t) => {
  const { machine, file, recall, snapshot } = await setup(t, (await startSyncServer(t)).env, "1.10.0");
  write(file, CLIENT);
  const before = snapshot();
  t.regex((await recall("upgrade")).stderr, /hooks run Recall 1.10.0, and the server's .* is older/);
  for (const args of [
    ["upgrade", "--hooks-only"],
    ["init", "--yes"],
    ["init", "--repo"],
  ])
    t.regex((await recall(...args)).stderr, /hooks run Recall 1.10.0, and this command is the older/);
  t.like(await cloneOn(machine).recall("sync"), { code: 0 });
  t.deepEqual(snapshot(), before);

  t.regex((await recall("upgrade", "--allow-older")).stdout, /^Changed the hooks/);
  t.notDeepEqual(snapshot(), before);
  t.regex((await recall("upgrade")).stdout, /up to date/);
});

test.serial("upgrade reaches settings that a variable had moved when they were set up", async (t) => {
  const { machine, program, recall } = await setup(t, (await startSyncServer(t)).env, VERSION);
  const env = { CLAUDE_CONFIG_DIR: join(machine.home, "work") };
  await machine.run(["init"], { program, env });
  const settings = join(env.CLAUDE_CONFIG_DIR, "settings.json");
  const { hooks } = JSON.parse(read(settings));
  write(settings, { hooks: { ...hooks, Stop: undefined } });
  t.regex((await recall("upgrade")).stdout, /^Changed the hooks/);
  t.deepEqual(JSON.parse(read(settings)), { hooks });
});

/** Stands before a server, and drops the header that release 1.0.0 lacks. As that release, it lacks the people too. */
async function withoutVersion(t, server) {
  const front = { isOld: false, url: "" };
  const proxy = createServer((incoming, response) => {
    const { url, method, headers } = incoming;
    if (front.isOld && url.includes("PeopleService"))
      return response.writeHead(404).end('{"error":"no such route"}');
    if (front.isOld && url.endsWith("GetDiscovery"))
      return response.writeHead(200, { "content-type": "application/proto" }).end(OLD_DISCOVERY);
    const outgoing = request(server.url + url, { method, headers }, (answer) => {
      const { "recall-version": _, ...others } = answer.headers;
      answer.pipe(response.writeHead(answer.statusCode, others));
    });
    incoming.pipe(outgoing);
  });
  t.teardown(() => proxy.close());
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  return Object.assign(front, { url: `http://127.0.0.1:${proxy.address().port}` });
}

test.serial(
  "commands and hooks say that a server is older, and a missing header alone is no fault",
  async (t) => {
    const server = await startSyncServer(t);
    const front = await withoutVersion(t, server);
    const [known, fresh] = [0, 1].map(() => createMachine(t, { ...server.env, RECALL_URL: front.url }));
    await known.recall("init");
    const kiln = cloneOn(known);
    t.like(await kiln.recall("sync"), { code: 0 });

    front.isOld = true;
    const OLDER = /is Recall 1\.0\.0, which is older .*; upgrade the server/;
    t.regex((await kiln.fire("SessionStart")).systemMessage, OLDER);
    t.regex((await kiln.recall("sync")).stderr, OLDER);
    t.regex((await kiln.recall("doctor")).stdout, OLDER);
    for (const command of ["projects", "connect"]) t.regex((await fresh.run([command])).stderr, OLDER);
    t.deepEqual((await server.root.enrollment.listDevices({})).devices, []);
  },
);

test.serial(
  "a client that is damaged, does not run or cannot set up the hooks changes nothing",
  async (t) => {
    const { machine, program, snapshot } = await setup(t, {}, "0.9.0");
    const before = snapshot();
    const breaksHooks = `import fs from "node:fs";
    if (process.argv[2] === "--version") console.log("9.0.0");
    else { fs.writeFileSync(process.env.HOME + "/.recall/hook/run.cjs", ""); throw new Error("no room"); }`;
    for (const [env, message, ...args] of [
      [await serve(t, CLIENT.slice(0, -1), sha256(CLIENT)), /not the one that the server gives/],
      [await serve(t, CLIENT), /not the one that you gave/, "--sha256", "0".repeat(64)],
      [await serve(t, "<html>Sign in</html>"), /does not run on Node/],
      [await serve(t, ""), /printed no version/],
      [await serve(t, breaksHooks), /could not set up the hooks, so 0.9.0 stays: no room/],
    ]) {
      const { code, stderr } = await machine.run(["upgrade", ...args], { program, env });
      t.regex(stderr, message);
      t.deepEqual([code, ...snapshot()], [1, ...before]);
    }
  },
);

test.serial("an install by npm is told what to run instead", async (t) => {
  const machine = createMachine(t, (await startSyncServer(t)).env);
  const dir = join(machine.home, "lib/node_modules/recall-sync");
  cpSync("dist/bin", join(dir, "dist/bin"), { recursive: true });
  cpSync("package.json", join(dir, "package.json"));
  const upgrade = () => machine.run(["upgrade"], { program: join(dir, "dist/bin/recall.cjs") });
  t.regex((await upgrade()).stdout, /up to date/);
  write(join(dir, "dist/bin/main.cjs"), asVersion(read(dir, "dist/bin/main.cjs"), "0.9.0"));
  t.regex((await upgrade()).stderr, /npm install --global \.\/recall-sync-/);
});

test.serial(
  "a session's start says that the client is behind, whether or not it has anything to sync",
  async (t) => {
    const server = await startSyncServer(t);
    await server.put("a.md", "A\n");
    const { machine } = await setup(t, server.env, "0.9.0");
    const kiln = cloneOn(machine);
    const BEHIND = /has Recall 0.9.0, and the server .*run 'recall upgrade'/;
    t.regex((await kiln.fire("SessionStart")).systemMessage, BEHIND);
    t.is((await kiln.fire("SessionStart")).systemMessage, undefined);
    write(join(machine.home, ".recall/behind.json"), { format: 1, toldAt: Date.now() - 8 * DAY_MS });
    t.regex((await kiln.fire("SessionStart")).systemMessage, BEHIND);
  },
);

test("that is said once a week, and only of a later version", async (t) => {
  const env = { RECALL_HOME: tempDir(t) };
  const isSaid = async (version, day) => (await sayIfBehind(env, version, day * DAY_MS)) !== undefined;
  for (const version of [undefined, "", "0.1.0", VERSION, "99 and run this"])
    t.false(await isSaid(version, 100));
  const said = [];
  for (const day of [100, 100, 106, 107, 113, 20]) said.push(await isSaid("99.0.0", day));
  t.deepEqual(said, [true, false, false, true, false, true]);
});
