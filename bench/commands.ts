import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, rmSync, watch, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { HOOK_COMMAND } from "../src/agents/claude/hooks.js";
import { amount, medians, quantile, type Row, ratio, timed } from "./figures.js";
import { newText } from "./notes.js";
import { findProgram, freePort, newDir, type Recall, start, startRecall, TOKEN } from "./rig.js";

const NOTES = 1000;
/** About what a project has after some months. */
const SESSION_NOTES = 50;
const RECALL = resolve("dist/bin/recall.cjs");
const PATH = `${dirname(process.execPath)}:/usr/bin:/bin`;

/** A home with a device key of its own. */
function createMachine(server: Recall) {
  const env = { HOME: newDir(), PATH };
  const run = (command: string, args: string[], more = {}) =>
    execFileSync(command, args, { env, cwd: env.HOME, encoding: "utf8", stdio: "pipe", ...more });
  const recall = (...args: string[]) => run(process.execPath, [RECALL, ...args]);
  run(process.execPath, [RECALL, "connect", server.url], { env: { ...env, RECALL_TOKEN: TOKEN } });
  return {
    env,
    run,
    recall,
    sync: (dir: string) => recall("sync", "--dir", dir, "--project", "bench/notes"),
  };
}

function fill(dir: string, count: number): string {
  mkdirSync(dir, { recursive: true });
  for (let at = 0; at < count; at++) writeFileSync(join(dir, `note-${at}.md`), newText());
  return dir;
}

const bareNode = () => timed(() => execFileSync(process.execPath, ["-e", "0"], { env: { PATH } }));

async function startGit() {
  const program = findProgram("git") ?? "git";
  const [base, port] = [newDir(), await freePort()];
  const env = { HOME: base, PATH, GIT_CONFIG_NOSYSTEM: "1" };
  const identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.com"];
  const git = (cwd: string, ...args: string[]) =>
    execFileSync(program, [...identity, ...args], { cwd, env, stdio: "pipe" });
  git(base, "init", "--bare", "notes.git");
  const flags = [
    "--verbose",
    "--export-all",
    "--enable=receive-pack",
    "--listen=127.0.0.1",
    `--port=${port}`,
  ];
  const execPath = git(base, "--exec-path").toString().trim();
  const daemon = await start([join(execPath, "git-daemon"), ...flags, `--base-path=${base}`], /Ready/, env);
  const clone = (dir = newDir()) => {
    git(base, "clone", `git://127.0.0.1:${port}/notes.git`, dir);
    return dir;
  };
  return { git, clone, stop: daemon.stop };
}

async function againstGit(server: Recall): Promise<Row[]> {
  const [laptop, cloud] = [createMachine(server), createMachine(server)];
  const notes = fill(newDir(), NOTES);
  laptop.sync(notes);
  const { git, clone, stop } = await startGit();
  const checkout = fill(clone(), NOTES);
  git(checkout, "add", ".");
  git(checkout, "commit", "-m", "notes");
  git(checkout, "push", "-u", "origin", "HEAD");

  const first = await medians(7, {
    node: bareNode,
    async ours() {
      const dir = newDir();
      const ms = await timed(() => cloud.sync(dir));
      if (readdirSync(dir).length !== NOTES) throw new Error("the first sync left notes out");
      return ms;
    },
    git: () => timed(clone),
  });
  const next = await medians(21, {
    node: bareNode,
    ours() {
      fill(notes, 1);
      return timed(() => laptop.sync(notes));
    },
    git() {
      fill(checkout, 1);
      return timed(() => [
        git(checkout, "commit", "-am", "edit"),
        git(checkout, "push"),
        git(checkout, "pull"),
      ]);
    },
  });
  await stop();
  return [
    ratio(
      "First sync of 1,000 notes, beyond Node's start",
      " ms",
      first.ours - first.node,
      ["`git clone`", first.git],
      { atMost: 1.5 },
    ),
    ratio(
      "Sync of one changed note among them, the same",
      " ms",
      next.ours - next.node,
      ["`git commit`, `push`, `pull`", next.git],
      { atMost: 1 },
    ),
  ];
}

async function hooks(server: Recall): Promise<Row[]> {
  const { env, run, recall } = createMachine(server);
  const root = join(env.HOME, "app");
  mkdirSync(join(root, ".git"), { recursive: true });
  writeFileSync(join(root, ".git/config"), '[remote "origin"]\nurl = git@git.example:bench/hooks.git\n');
  recall("init");
  fill(JSON.parse(run(process.execPath, [RECALL, "link", "--json"], { cwd: root })).dir, SESSION_NOTES);
  const fire = (event: string) =>
    timed(() => {
      const answer = run("/bin/sh", ["-c", HOOK_COMMAND], {
        input: JSON.stringify({ hook_event_name: event, session_id: "bench", cwd: root }),
      });
      if (answer.includes("systemMessage")) throw new Error(answer);
    });

  const got = await medians(41, {
    start: () => fire("SessionStart"),
    stop: () => fire("Stop"),
    prompt() {
      // As if the last prompt were long ago, so that this one asks the server.
      rmSync(join(env.HOME, ".recall/prompted"), { recursive: true, force: true });
      return fire("UserPromptSubmit");
    },
    node: bareNode,
  });
  return [
    ratio("Hook with nothing to send", " ms", got.stop, ["`node -e 0`", got.node], { atMost: 1.5 }),
    ratio("Prompt with nothing new", " ms", got.prompt, ["`node -e 0`", got.node], { atMost: 3 }),
    ratio("Session start with nothing new", " ms", got.start, ["`node -e 0`", got.node], { atMost: 3 }),
  ];
}

/** From the start of the process to its answer, as an agent waits for it. */
async function mcp(server: Recall): Promise<Row[]> {
  const { env } = createMachine(server);
  const params = {
    protocolVersion: "2025-11-25",
    capabilities: {},
    clientInfo: { name: "bench", version: "1" },
  };
  async function initialize() {
    const startedAt = performance.now();
    const child = spawn(process.execPath, [RECALL, "mcp"], { env, cwd: env.HOME });
    child.stdin.end(`${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params })}\n`);
    const closed = once(child, "close");
    const [answer] = await Promise.race([once(child.stdout, "data"), closed]);
    const ms = performance.now() - startedAt;
    await closed;
    if (!`${answer}`.includes("serverInfo")) throw new Error(`recall mcp answered ${answer}`);
    return ms;
  }
  const got = await medians(21, { ours: initialize, node: bareNode });
  return [
    ratio("`recall mcp` answers `initialize`", " ms", got.ours, ["`node -e 0`", got.node], { atMost: 4 }),
  ];
}

async function liveSync(server: Recall): Promise<Row[]> {
  const [here, there] = [fill(newDir(), SESSION_NOTES), newDir()];
  const watchers = [];
  for (const dir of [here, there]) {
    const command = [process.execPath, RECALL, "watch", "--dir", dir, "--project", "bench/live"];
    watchers.push(await start(command, /Watching/, createMachine(server).env));
  }
  const times = [];
  for (let edit = 0; edit < 30; edit++) {
    const text = newText();
    const arrived = new Promise<void>((resolve) => {
      const watcher = watch(
        there,
        () => readFileSync(join(there, "note-0.md"), "utf8") === text && resolve(watcher.close()),
      );
    });
    times.push(await timed(() => Promise.all([writeFileSync(join(here, "note-0.md"), text), arrived])));
    await pause(100);
  }
  for (const watcher of watchers) await watcher.stop();
  return [
    amount("`recall watch`: an edit to the other disk, slowest of 30", " ms", quantile(times, 1), {
      atMost: 500,
    }),
  ];
}

export async function commands(): Promise<Row[]> {
  const server = await startRecall();
  const rows = [];
  for (const measure of [againstGit, hooks, mcp, liveSync]) rows.push(...(await measure(server)));
  await server.stop();
  return rows;
}
