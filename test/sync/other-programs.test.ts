import { execFileSync } from "node:child_process";
import { once } from "node:events";
import {
  closeSync,
  mkdirSync,
  openSync,
  readdirSync,
  renameSync,
  symlinkSync,
  utimesSync,
  writeSync,
} from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import test from "ava";
import { localDisk } from "../../src/sync/disk.js";
import { twoClones } from "../claude/sessions.js";
import { createDevice } from "../support/device.js";
import { noteOf } from "../support/notes.js";
import { startServer } from "../support/server.js";
import { tempDir } from "../support/temp.js";

/** Only Linux shows which files are open. */
const onLinux = process.platform === "linux" ? test.serial : test.skip;

onLinux("a note between its writer's truncate and its last write is not sent", async (t) => {
  const { server, a, b } = await twoClones(t, { "n.md": "keep\nremoved\n" });
  const file = openSync(join(a.dir, "n.md"), "w");
  b.save("n.md", "keep\n");
  await b.recall("sync");
  for (const part of ["keep\n", "removed\nmine\n"]) {
    t.like(await a.recall("sync"), { code: 0 });
    t.deepEqual(await server.notes(), { "n.md": "keep\n" });
    writeSync(file, `top\n${part}`.slice(part === "keep\n" ? 0 : 4));
  }
  closeSync(file);
  await a.recall("sync");
  t.is(a.read("n.md"), "top\nkeep\nmine\n");
});

test.serial("a note that was just emptied waits for the next sync", async (t) => {
  const { server, a } = await twoClones(t, { "n.md": "text\n" });
  a.save("n.md", "");
  // However slowly the command starts, the write is then a recent one.
  utimesSync(join(a.dir, "n.md"), new Date(), new Date(Date.now() + 60_000));
  t.regex((await a.recall("sync")).stderr, /n.md waits: it was emptied a moment ago/);
  t.deepEqual(await server.notes(), { "n.md": "text\n" });
  await a.recall("sync");
  t.deepEqual(await server.notes(), { "n.md": "" });
});

onLinux("a note that a program holds open is not replaced under it", async (t) => {
  const { a, b } = await twoClones(t, { "n.md": "base\n" });
  const file = openSync(join(a.dir, "n.md"), "a");
  b.save("n.md", "theirs\nbase\n");
  await b.recall("sync");
  t.regex((await a.recall("sync")).stderr, /n.md waits: a program is writing it/);
  writeSync(file, "mine\n");
  closeSync(file);
  await a.recall("sync");
  t.is(a.read("n.md"), "theirs\nbase\nmine\n");
  t.deepEqual(
    readdirSync(a.dir).filter((name) => name.endsWith(".tmp")),
    [],
  );
});

test.serial(
  "what a program writes to a file that was replaced just after it opened it is not lost",
  async (t) => {
    const server = await startServer(t);
    const [dir, note, device] = [tempDir(t), noteOf(server.root, "n.md"), createDevice(server)];
    const disk = localDisk(dir, tempDir(t));
    await note.push("base\n");
    await device.sync({ disk });
    await note.push("theirs\nbase\n");

    let file;
    function commit(id, name) {
      file = openSync(join(dir, name), "a");
      disk.commit(id, name);
    }
    await device.sync({ disk: { ...disk, commit } });
    writeSync(file, "late\n");
    closeSync(file);
    await device.sync({ disk });
    t.is(disk.read("n.md").toString(), "theirs\nbase\nlate\n");
  },
);

onLinux("a sync that was stopped, and lost its lock, writes nothing when it goes on", async (t) => {
  const { server, a, b } = await twoClones(t, { "n.md": "base\n", "own.md": "own\n" });
  const proxy = createServer((incoming, outgoing) => {
    const { url, method, headers } = incoming;
    incoming.pipe(
      request(server.url + url, { method, headers }, (answer) =>
        proxy.emit("answered", () => answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers)), url),
      ),
    );
  }).listen(0, "127.0.0.1");
  await once(proxy, "listening");
  t.teardown(() => proxy.close().closeAllConnections());
  const env = { RECALL_URL: `http://127.0.0.1:${proxy.address().port}` };
  await server.put("new.md", "new\n");
  const stopped = a.machine.start(["sync"], { cwd: a.root, env });
  const pass = await new Promise((resolve) =>
    proxy.on("answered", (pass, url) => (url.endsWith("/Pull") ? resolve(pass) : pass())),
  );
  stopped.child.kill("SIGSTOP");

  b.save("n.md", "base\nregretted\n");
  await b.recall("sync");
  const states = join(a.machine.home, ".recall/state");
  for (const name of readdirSync(states).filter((name) => name.endsWith(".lock")))
    utimesSync(join(states, name), 0, 0);
  t.like(await a.recall("sync"), { code: 0 });
  pass();
  stopped.child.kill("SIGCONT");
  t.regex((await stopped.ended).stderr, /took over/);

  a.save("n.md", "base\n");
  await a.recall("sync");
  t.is((await server.notes())["n.md"], "base\n");
});

test.serial("switching the git checkout that holds the notes to an older branch is held", async (t) => {
  const { server, a } = await twoClones(t, { "n.md": "first\n" });
  const repository = join(a.machine.home, "dotfiles");
  mkdirSync(repository);
  renameSync(a.dir, join(repository, "memory"));
  symlinkSync(join(repository, "memory"), a.dir);
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.test"];
  const git = (...args) =>
    execFileSync("git", [...identity, ...args], { cwd: repository, env: a.machine.env, stdio: "pipe" });
  const commit = () => [git("add", "-A"), git("commit", "-m", "Notes")];
  git("init", "-b", "main");
  a.save("n.md", "never synced\n");
  commit();
  git("branch", "old");
  await a.recall("sync", "--confirm-deletes");

  const notes = { "n.md": "newer\n", "later.md": "later\n" };
  for (const [path, text] of Object.entries(notes)) a.save(path, text);
  commit();
  t.like(await a.recall("sync"), { code: 0, stderr: "" });
  git("switch", "old");
  const { code, stderr } = await a.recall("sync");
  t.is(code, 1);
  t.regex(stderr, /when git switched the checkout.*n\.md/);
  t.deepEqual(await server.notes(), notes);
  git("switch", "main");
  t.like(await a.recall("sync"), { code: 0, stderr: "" });
});
