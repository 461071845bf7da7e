import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import test from "ava";
import { systemClock } from "../../src/platform/clock.js";
import { runExamples } from "../sdk/examples.js";
import { typeErrors } from "../sdk/programs.js";
import { createMachine } from "../support/cli.js";
import { output, startProgram } from "../support/programs.js";
import { startServer } from "../support/server.js";
import { tempDir } from "../support/temp.js";
import { commit, npm, pack } from "./install.js";

const PROGRAM = `
import { createRecallClient } from "recall-sync";

const client = createRecallClient({ url: process.argv[2], credential: { token: process.argv[3] } });
const { files } = await client.sync.pull({ projectKey: "app" });
console.log(files.map((file) => file.filePath).join());
client.close();

// @ts-expect-error: without its types, the SDK would take this
export const mistake = () => client.sync.pull({ projectKey: 1 });
`;

/** Returns a function that syncs a new machine's notes, after an edit if one is given, and gives its note. */
function syncer(t, bin, url, token) {
  const { home, env } = createMachine(t, { RECALL_URL: url, RECALL_TOKEN: token });
  const dir = join(home, "notes");
  mkdirSync(dir);
  return async (content) => {
    if (content) writeFileSync(join(dir, "a.md"), content);
    await output(join(bin, "recall"), ["sync", "--dir", dir, "--project", "app"], { cwd: home, env });
    return readFileSync(join(dir, "a.md"), "utf8");
  };
}

async function useEverything(t, source) {
  const project = tempDir(t);
  writeFileSync(join(project, "package.json"), '{ "type": "module" }');
  await npm(t, project, ["install", source]);
  const bin = join(project, "node_modules/.bin");
  const { home, env } = createMachine(t);

  const serverEnv = { ...env, RECALL_PORT: "0", RECALL_DB_PATH: join(home, "recall.db") };
  const [, url] = await startProgram(t, join(bin, "recall-server"), [], serverEnv).printed(
    /serving at (\S+),/,
  );
  const host = (command) => output(join(bin, "recall-server"), [command], { env: serverEnv });
  const token = (await host("token")).trim();
  const post = (path, body) =>
    fetch(url + path, {
      method: "POST",
      headers: { authorization: `Bearer ${token}` },
      body: JSON.stringify(body),
    });

  const workerEnv = { ...env, RECALL_CLAUDE_BIN: join(home, "no-claude") };
  const worker = startProgram(t, join(bin, "recall-worker"), ["--server", url], workerEnv);
  const [code] = await worker.printed(/\b[A-Z]{4}-[A-Z]{4}\b/);
  const working = worker.printed(/waiting for jobs/);
  t.true((await post("/v1/devices/approve", { user_code: code, scope: "worker" })).ok);
  await working;

  const [laptop, desk] = [syncer(t, bin, url, token), syncer(t, bin, url, token)];
  await laptop("shared\n");
  await desk();
  await laptop("laptop\nshared\n");
  t.is(await desk("shared\ndesk\n"), "laptop\nshared\ndesk\n");
  const metrics = await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${token}` } });
  t.regex(await metrics.text(), /^recall_merges_total{outcome="clean"} 1$/m);
  t.regex(await host("backup"), /recall-.*\.db/);

  const page = await (await fetch(`${url}/admin`)).text();
  const assets = [...page.matchAll(/(?:src|href)="([^"]+)"/g)].map(
    ([, path]) => new URL(path, `${url}/admin`),
  );
  t.true(assets.some(({ pathname }) => pathname.endsWith(".js")));
  for (const asset of assets) t.is((await fetch(asset)).status, 200, asset.pathname);

  writeFileSync(join(project, "program.ts"), PROGRAM);
  const flags = [
    "--strict",
    "--module",
    "nodenext",
    "--types",
    "node",
    "--typeRoots",
    resolve("node_modules/@types"),
  ];
  await output(resolve("node_modules/.bin/tsc"), [...flags, "program.ts"], { cwd: project, env });
  t.is(await output(process.execPath, ["program.js", url, token], { cwd: project, env }), "a.md\n");

  const installed = join(project, "node_modules/recall-sync");
  t.deepEqual(readdirSync(join(installed, "proto/recall/v1")), readdirSync("proto/recall/v1"));
  t.false(existsSync(join(installed, "dist/test")));
}

test.serial("from the tarball, a global install without a compiler still syncs", async (t) => {
  const prefix = tempDir(t);
  const noCompiler = { CC: "false", CXX: "false" };
  await npm(t, prefix, ["install", "--global", "--prefix", prefix, await pack(t)], noCompiler);
  const bin = join(prefix, "bin");
  const { url, token } = await startServer(t, { clock: systemClock });

  await syncer(t, bin, url, token)("hello\n");
  t.is(await syncer(t, bin, url, token)(), "hello\n");
  const { home: cwd, env } = createMachine(t, { RECALL_PORT: "0" });
  t.regex(await output(join(bin, "recall-worker"), ["--help"], { cwd, env }), /^Usage/);
  for (const args of [[], ["backup"]]) {
    const { stderr } = await t.throwsAsync(output(join(bin, "recall-server"), args, { cwd, env }), {
      code: 1,
    });
    t.regex(stderr, /^recall-server: SQLite is not installed.*compiler/);
  }
});

test.serial("from the tarball, the examples compile and run", async (t) => {
  const project = tempDir(t);
  writeFileSync(join(project, "package.json"), '{ "type": "module" }');
  const { devDependencies } = JSON.parse(readFileSync("package.json", "utf8"));
  const grpc = ["@grpc/grpc-js", "@grpc/proto-loader"].map((name) => `${name}@${devDependencies[name]}`);
  // A program on the SDK needs no SQLite.
  await npm(t, project, ["install", "--omit=optional", await pack(t), ...grpc]);
  cpSync(join(project, "node_modules/recall-sync/examples"), project, { recursive: true });

  const programs = readdirSync(project).filter((name) => name.endsWith(".js"));
  t.is(await typeErrors(project, ["--types", "node", "--checkJs", ...programs]), "");
  await runExamples(t, project);
});

test.serial("from the tarball, the commands, the admin page and the typed SDK work", async (t) => {
  await useEverything(t, await pack(t));
});

test.serial("from a git URL, the commands, the admin page and the typed SDK work", async (t) => {
  await useEverything(t, await commit(t));
});
