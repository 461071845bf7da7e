import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { cloneOn, startSyncServer, withHooks } from "../claude/sessions.js";
import { createMachine } from "../support/cli.js";

// Made up, and in pieces so that no scanner takes this file for a leak.
const TOKEN_LINE = `token: ghp${"_"}aWq9Zk3Lm7Rt2Xv8Bn4Cd6Fg1Hj5Ps0Yu9Ae\n`;

test.serial("a saved file of the wrong shape is named with its remedy, and nothing is sent", async (t) => {
  const server = await startSyncServer(t);
  const machine = createMachine(t);
  await machine.run(["connect", server.url], { env: server.env });
  await machine.recall("ignore", "corp/*");
  const kiln = cloneOn(machine);
  await kiln.recall("init");
  kiln.save("allowed.md", TOKEN_LINE);
  await kiln.recall("allow", "allowed.md");
  kiln.save("allowed.md", `${TOKEN_LINE}Unsent.\n`);

  const home = join(machine.home, ".recall");
  const paths = readdirSync(home, { recursive: true }).map((path) => join(home, path));
  const find = (pattern, text = "") =>
    paths.find((path) => pattern.test(path) && readFileSync(path, "utf8").includes(text));
  for (const [path, from, to, problem] of [
    [find(/choices.json$/), '"ignore"', '"ignroe"', /know the name "ignroe"/],
    [find(/choices.json$/), /\[\s*"corp\/\*"\s*\]/, '"corp/*"', /"ignore" must be/],
    [find(/choices.json$/), '"corp/*"', "null", /"ignore.0" must be/],
    [find(/choices.json$/), /^.*$/s, "[]", /lacks "format": 1/],
    [find(/choices.json$/), '"only"', '"ignore": [], "only"', /one name twice/],
    [find(/settings.json$/), '"url"', '"URL"', /know the name "URL"/],
    [find(/allowed.json$/), '"sha256"', '"sha"', /"sha256" is missing/],
    [find(/devices\/.*json$/), "false", '"no"', /"allowCleartext" must be/],
    [find(/pins\/.*json$/), "verifierKey", "key", /"verifierKey" is missing/],
    [find(/tenants\/.*json$/), '"key"', '"project"', /"key" is missing/],
    [find(/state\/.*json$/, "allowed.md"), '"bases"', '"base"', /allowed.md.bases" is missing/],
  ]) {
    const sound = readFileSync(path, "utf8");
    writeFileSync(path, sound.replace(from, to));
    const { code, stderr } = await kiln.recall("sync");
    t.is(code, 1, `${problem}`);
    for (const message of [stderr, (await kiln.fire("Stop")).systemMessage]) {
      t.true(message.includes(path), message);
      t.regex(message, problem);
      t.regex(message, /; (mend|remove) it/);
      t.notRegex(message, /PRIVATE KEY/);
    }
    writeFileSync(path, sound);
  }
  t.deepEqual(await server.notes(), { "allowed.md": TOKEN_LINE });

  for (const path of paths.filter((path) => path.endsWith(".json")))
    writeFileSync(path, `\uFEFF${readFileSync(path, "utf8").trimEnd().replaceAll("\n", "\r\n")}`);
  t.is((await kiln.recall("sync")).code, 0);
});

test.serial("a damaged code cache is made again, and stops no hook or command", async (t) => {
  const server = await startSyncServer(t);
  const machine = await withHooks(t, server.env);
  const kiln = cloneOn(machine);
  const cache = join(machine.home, ".recall/cache");
  const damages = [
    (bytes) => bytes,
    (bytes) => bytes.fill(0, 4096, 8192),
    (bytes) => bytes.subarray(0, 9000),
  ];
  for (const [at, damage] of damages.entries()) {
    const damaged = readdirSync(cache).map((name) => [name, damage(readFileSync(join(cache, name)))]);
    for (const [name, bytes] of damaged) writeFileSync(join(cache, name), bytes);
    kiln.save("glaze.md", `Dip ${at} times.\n`);
    t.deepEqual(await kiln.fire("Stop"), {});
    t.is((await kiln.recall("status")).code, 0);
    t.deepEqual(await server.notes(), { "glaze.md": `Dip ${at} times.\n` });
    for (const [name, bytes] of damaged.filter(([name]) => name.includes("-send-")))
      t.false(readFileSync(join(cache, name)).equals(bytes));
  }
});
