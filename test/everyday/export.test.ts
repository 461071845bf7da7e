import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { createLayout } from "../../src/client/workspace/export/layout.js";
import { sha256 } from "../../src/protocol/sha256.js";
import { write } from "../claude/checkouts.js";
import { cloneOn, startSyncServer } from "../claude/sessions.js";
import { createMachine } from "../support/cli.js";
import { hostOf } from "../support/host.js";

async function serverAndMachine(t) {
  const server = await startSyncServer(t);
  const machine = createMachine(t, server.env);
  const push = (projectKey, filePath, content, more) =>
    server.root.sync.push({ projectKey, filePath, content, sourceEnv: "laptop", ...more });
  const out = join(machine.home, "deep/out");
  const git = (...args) => execFileSync("git", args, { cwd: out, env: machine.env, encoding: "utf8" });
  return { server, machine, push, out, git };
}

/** The files under a directory, by path, but for a repository's own. */
function filesIn(dir) {
  const files = readdirSync(dir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map(({ parentPath, name }) => join(parentPath, name).slice(dir.length + 1));
  const own = paths.filter((path) => !path.startsWith(".git/"));
  return Object.fromEntries(own.map((path) => [path, readFileSync(join(dir, path), "utf8")]));
}

test("projects and ls show what the server holds, from any directory", async (t) => {
  const { machine, push } = await serverAndMachine(t);
  await push("acme/kiln", "firing.md", "Cone 6.\n");
  await push("acme/kiln", "old.md", "Gone.\n");
  await push("acme/kiln", "old.md", undefined, { deleted: true });
  await push("acme/\u001b[2Jwheel", "a.md", "A\n");

  t.regex(await machine.recall("projects"), /^PROJECT.*\nacme\/\\u001b\[2Jwheel +1 +0 .*\nacme\/kiln +1 +0 /);
  t.regex(await machine.recall("ls", "acme/kiln"), /^BYTES.*\n8 .* laptop +firing\.md\n$/);
  t.regex(await machine.recall("ls", "--project", "acme/kiln", "--deleted"), /^BYTES.*\n.* old\.md\n$/);
  const { files } = JSON.parse((await cloneOn(machine).recall("ls", "--json")).stdout);
  t.like(files, [{ file_path: "firing.md", size_bytes: 8, source_env: "laptop" }]);
  const missing = await machine.run(["ls", "acme/klin"]);
  t.is(missing.code, 1);
  t.regex(missing.stderr, /no notes for acme\/klin; 'recall projects'/);
});

test("an export names the edits of its projects that this machine has not sent", async (t) => {
  const { machine, push, out } = await serverAndMachine(t);
  const clone = cloneOn(machine);
  clone.save("firing.md", "Cone 6.\n");
  await clone.recall("sync");
  await push("acme/other", "a.md", "A\n");
  t.is((await clone.recall("export", `${out}/sent`)).stderr, "");

  clone.save("firing.md", "Cone 10.\n");
  t.regex((await clone.recall("export", `${out}/one`)).stderr, /lacks 1 change.*firing\.md.*recall sync/);
  t.regex((await machine.run(["export", `${out}/all`, "--all", "--json"])).stderr, /lacks 1 change/);
  t.is((await clone.recall("export", `${out}/other`, "--project", "acme/other")).stderr, "");
});

test("an export is the project's notes byte for byte, and overwrites nothing", async (t) => {
  const { machine, push, out } = await serverAndMachine(t);
  await push("acme/kiln", "glazes/café.md", "\uFEFFBlue\r\nno final newline");
  await push("acme/other", "a.md", "A\n");
  const clone = cloneOn(machine);
  t.regex((await clone.recall("export", out)).stdout, /Wrote 1 note of 1 project/);
  t.deepEqual(filesIn(out), { "acme/kiln/glazes/café.md": "\uFEFFBlue\r\nno final newline" });

  symlinkSync(machine.home, join(out, "link"));
  t.regex((await clone.recall("export", out, "--all")).stderr, /is not empty; name a new or empty directory/);
});

test("whatever keys and paths are called, each note gets a place of its own inside the directory", async (t) => {
  const { machine, push, out, git } = await serverAndMachine(t);
  const keys = [
    "..",
    "../../up",
    "/root",
    "a//b",
    "a/b",
    "a",
    ".git",
    ".GIT/hooks",
    ...[
      ".gitattributes",
      ".gitmodules",
      ".GitModules. ",
      ".gitmodules:x",
      ".gitmod\u200cules",
      ".gitignore",
      ".mailmap",
    ],
    ...["GITMOD~1", "gitatt~4", "gi7eba~9", "gi7d2~10", "~1000000"],
    ".g\u200cit",
    "a\\..\\b",
    'q"\n',
    "é/".repeat(900),
  ];
  const notes = [
    ...keys.map((key) => [key, "x.md"]),
    ...[
      "b/x.md",
      "c",
      "c/d.md",
      ".git/config",
      ".gitmodules/x.md",
      ".gitattributes",
      ".gitignore",
      `${"n".repeat(300)}.md`,
    ].map((path) => ["a", path]),
  ];
  for (const [at, [key, path]] of notes.entries()) await push(key, path, `Note ${at}\n`);
  const { moved } = JSON.parse(await machine.recall("export", out, "--all", "--git", "--json"));

  const files = filesIn(out);
  t.is(
    Object.keys(filesIn(machine.home)).filter((path) => /\.md$/.test(path) && !path.startsWith("deep/out/"))
      .length,
    0,
  );
  for (const [at, [key, path]] of notes.entries()) {
    const entry = moved.find(({ project_key, file_path }) => project_key === key && file_path === path);
    t.is(files[entry?.place ?? `${key}/${path}`], `Note ${at}\n`);
  }
  t.is(files["a/b/x.md"], "Note 4\n");
  t.is(git("status", "--porcelain"), "");
  t.is(git("fsck", "--strict"), "");
});

test("no note gets a name that git obeys, and names that only look like one are kept", (t) => {
  const layout = createLayout(["k"], { windowsNames: false, ignoresCase: true });
  const places = {
    ".gitignore": "%2egitignore",
    ".MAILMAP": "%2eMAILMAP",
    gitmod: "gitmod",
    GITMOD: "%47ITMOD~2",
  };
  for (const [path, place] of Object.entries(places)) t.is(layout("k", path), `k/${place}`);
  for (const path of [".github/a.md", ".gitignore.md", "backup~1", "m~2"])
    t.is(layout("k", path), `k/${path}`);
});

test("on Windows, names that it cannot hold or tell apart are changed", (t) => {
  const layout = createLayout(["global:me", "C:"], { windowsNames: true, ignoresCase: true });
  t.deepEqual(
    ["aux.md", "why?.md", "API.md", "api.md", "end./a.md"].map((path) => layout("global:me", path)),
    ["%61ux.md", "why%3f.md", "API.md", "api~2.md", "end%2e/a.md"].map((path) => `global%3ame/${path}`),
  );
  t.is(layout("C:", "a.md"), "C%3a/a.md");
});

test("with --git each version is a commit, by its machine and at its time", async (t) => {
  const { server, machine, push, out, git } = await serverAndMachine(t);
  write(join(machine.home, ".gitconfig"), "[core]\nautocrlf = true\n");
  const [first, merged] = ["Cone 6.\n", "# Firing\n\nCone 6.\nVent.\n"];
  const edit = (path, content, more) => push("acme/kiln", path, content, more);
  await edit("firing.md", first);
  await edit("firing.md", `${first}Vent.\n`, { baseSha256: sha256(first), session: "one" });
  await edit("firing.md", `# Firing\n\n${first}`, { baseSha256: sha256(first), sourceEnv: "cloud <1>" });
  await edit("kiln.md", merged, { baseSha256: sha256(merged), renamedFrom: "firing.md" });
  await edit("clay.md", "Stoneware.\r\n");
  await edit("clay.md", undefined, { deleted: true });
  await machine.run(["export", out, "--project", "acme/kiln", "--git"], { env: { GIT_DIR: "/nonexistent" } });

  t.deepEqual(git("log", "--reverse", "--topo-order", "--format=%an: %s").trim().split("\n"), [
    "laptop: write acme/kiln/firing.md",
    "laptop: write acme/kiln/firing.md",
    "cloud 1: sent acme/kiln/firing.md",
    "cloud 1: merge acme/kiln/firing.md",
    "laptop: rename acme/kiln/kiln.md",
    "laptop: write acme/kiln/clay.md",
    "laptop: delete acme/kiln/clay.md",
  ]);
  const [newest] = (await server.root.sync.listVersions({ projectKey: "acme/kiln" })).versions;
  t.is(Number(git("log", "-1", "--format=%at")), Math.floor(Date.parse(newest.createdAt) / 1000));
  t.is(git("log", "--format=%(trailers:key=Session)").trim(), "Session: one");
  t.is(git("show", "HEAD~:acme/kiln/clay.md"), "Stoneware.\r\n");
  t.deepEqual(filesIn(out), { "acme/kiln/kiln.md": merged });
  t.is(git("status", "--porcelain"), "");
});

test("a history of many pages and large texts is whole, but for what was erased", async (t) => {
  const { server, machine, push, out, git } = await serverAndMachine(t);
  const files = Array.from({ length: 250 }, (_, at) => ({
    filePath: "a.md",
    content: `${at}\n`,
    replace: true,
  }));
  await server.root.sync.batchPush({ projectKey: "acme/kiln", files });
  for (const letter of "xyz")
    await push("acme/kiln", "large.md", letter.repeat(2_000_000), { replace: true });
  await push("acme/kiln", "leak.md", "A secret.\n");
  await hostOf(t, server).succeeds("forget", "acme/kiln", "leak.md", "--yes");
  const page = await server.root.sync.listVersions({ projectKey: "acme/kiln", withTexts: true });
  t.deepEqual(
    page.texts.map(({ content }) => content?.[0]),
    [undefined, undefined, "z", "y"],
  );

  t.regex(await machine.recall("export", out, "--all", "--git"), /2 notes of 1 project .* with 255 commits/);
  t.is(git("show", "HEAD~254:acme/kiln/a.md"), "0\n");
  t.regex(git("log", "-2", "--patch"), /^(?!.*A secret).*Text: erased/s);
});
