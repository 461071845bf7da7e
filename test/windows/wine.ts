// The real Windows build of Node, run by Wine. WINDOWS_NODE is the path of its node.exe.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import test from "ava";
import { slugOf } from "../../src/agents/claude/machine.js";
import { checkoutAt, write } from "../claude/checkouts.js";
import { findProgram, testWith } from "../support/programs.js";
import { tempDir } from "../support/temp.js";

const WINE = process.env.WINDOWS_NODE && findProgram("wine");
export const NODE = "C:\\Program Files\\nodejs\\node.exe";
/** What is known of a program that the end of its test has killed. */
const NOTHING = { stdout: "", stderr: "" };
const POLL_MS = 50;

let [root, machines] = ["", 0];
const wineEnv = () => ({
  ...{
    PATH: "/usr/bin:/bin",
    HOME: root,
    LANG: "C.UTF-8",
    WINEPREFIX: join(root, "prefix"),
    WINEDEBUG: "-all",
  },
  // Or Wine would offer to download .NET and a browser.
  WINEDLLOVERRIDES: "mscoree=;mshtml=",
});
const control = (program, ...args) => spawnSync(program, args, { env: wineEnv(), stdio: "ignore" });

/** Where Linux sees a path of drive C. */
export const onLinux = (path) => join(root, "prefix/drive_c", path.slice(3).replaceAll("\\", "/"));

if (WINE) {
  test.before(() => {
    root = fs.mkdtempSync(join(tmpdir(), "recall-wine-"));
    fs.mkdirSync(join(root, "prefix"));
    // It would otherwise end with each program, and take seconds to start again.
    control("wineserver", "--persistent=120");
    control("wineboot", "--init");
    control("winecfg", "-v", "win10");
    fs.cpSync(process.env.WINDOWS_NODE ?? "", onLinux(NODE));
  });
  test.after.always(() => {
    control("wineserver", "--kill");
    control("wineserver", "--wait");
    fs.rmSync(root, { recursive: true, force: true });
  });
}

export const testOnWindows = (title, implementation) =>
  testWith("wine", title, implementation, { serial: true, path: WINE || "" });

/** Wine shows Linux no event for what a Windows program does, so this looks until `check` holds. */
export async function until(check) {
  while (!(await check())) await pause(POLL_MS);
}

/** A Windows account with the one-file client, and with no shell, git or ssh. */
export function createWindowsMachine(t) {
  const home = `C:\\users\\Zoë O'Neil ${++machines}`;
  const client = `${home}\\bin\\recall.mjs`;
  fs.cpSync("dist/client/recall.mjs", onLinux(client));

  /** Node under Wine cannot use Linux's pipes, so its standard streams are files. */
  function start(program, args, { cwd = home, env = {}, input = undefined } = {}) {
    const [stdin, stdout, stderr] = ["in", "out", "err"].map((name) => write(join(tempDir(t), name), ""));
    const stdio = [stdin, stdout, stderr].map((file) => fs.openSync(file, "r+"));
    // Wine sets USERPROFILE itself, so a first Node starts the program with the account's.
    const call = {
      program,
      args,
      cwd,
      input,
      env: { USERPROFILE: home, Path: "C:\\Program Files\\nodejs", ...env },
    };
    const child = spawn(WINE || "", [NODE, "-e", START, JSON.stringify(call)], { env: wineEnv(), stdio });
    for (const descriptor of stdio) fs.closeSync(descriptor);
    t.teardown(() => child.kill("SIGKILL"));
    const seen = () => ({ stdout: fs.readFileSync(stdout, "utf8"), stderr: fs.readFileSync(stderr, "utf8") });
    const ended = once(child, "close").then(([code, signal]) => ({ code, ...(signal ? NOTHING : seen()) }));
    const printed = (pattern) =>
      until(() => {
        const text = Object.values(seen()).join("");
        if (child.exitCode !== null && !pattern.test(text)) throw new Error(`it ended after:\n${text}`);
        return pattern.test(text);
      });
    return { ended, printed };
  }

  const run = (args, options = {}) => start(NODE, [client, ...args], options).ended;
  const settingsFile = onLinux(`${home}\\.claude\\settings.json`);

  /** A checkout, with Claude Code's part played by the test. */
  function clone(origin) {
    const checkout = `${home}\\src\\my_kiln`;
    checkoutAt(onLinux(checkout), origin);
    const dir = `${home}\\.claude\\projects\\${slugOf(checkout)}\\memory`;
    const file = (path) => join(onLinux(dir), path);
    return {
      ...{ root: checkout, dir, file },
      save: (path, content) => write(file(path), content),
      read: (path) => fs.readFileSync(file(path), "utf8"),
      names: () => fs.readdirSync(file(""), { recursive: true, encoding: "utf8" }).sort(),
      recall: (...args) => run(args, { cwd: checkout }),
      start: (...args) => start(NODE, [client, ...args], { cwd: checkout }),

      /** Runs the event's hook as the settings give it, and returns its answer. It must exit 0. */
      async fire(event, launchDir = checkout, triesLeft = 5) {
        const [{ command, args }] = JSON.parse(fs.readFileSync(settingsFile, "utf8")).hooks[event][0].hooks;
        const input = JSON.stringify({ hook_event_name: event, session_id: "one", cwd: launchDir });
        const options = { cwd: launchDir, env: { CLAUDE_PROJECT_DIR: launchDir }, input };
        const { code, stdout, stderr } = await start(command, args, options).ended;
        if (code !== 0) throw new Error(`the hook exited ${code}: ${stderr}`);
        // Under Wine on a busy machine a hook can meet its deadline, and it then leaves the work to the next.
        if (/in time|time ran out/.test(stdout) && triesLeft > 0)
          return this.fire(event, launchDir, triesLeft - 1);
        return JSON.parse(stdout || "{}");
      },
    };
  }

  /** Has another program hold a file open until the returned function is called. With `alone`, nobody else may open it. */
  async function hold(path, { alone = false } = {}) {
    const flag = `${home}\\release-${Math.random()}`;
    const holder = start(NODE, ["-e", HOLD, path, `${alone ? UV_FS_O_EXLOCK : 0}`, flag]);
    await holder.printed(/held/);
    return () => write(onLinux(flag), "") && holder.ended;
  }

  /** Starts an MCP server as an agent does, calls its tools in turn, and returns their results. */
  async function callTools({ command, args }, cwd, calls) {
    const { stdout, stderr } = await start(
      NODE,
      ["-e", CALL_TOOLS, JSON.stringify({ command, args, calls })],
      { cwd },
    ).ended;
    if (!stdout) throw new Error(`the server did not answer: ${stderr}`);
    return JSON.parse(stdout);
  }

  return { home, client, settingsFile, start, run, clone, hold, callTools };
}

const UV_FS_O_EXLOCK = 0x10000000;

/** With an `input`, the program gets Windows's pipes, as a hook does from Claude Code. */
const START = `
  const { program, args, ...options } = JSON.parse(process.argv[1]);
  const stdio = options.input ? ["pipe", "pipe", "inherit"] : "inherit";
  const { status, stdout, error } = child_process.spawnSync(program, args, { ...options, stdio });
  if (error) throw error;
  if (stdout) fs.writeSync(1, stdout);
  process.exit(status);`;

const HOLD = `
  const [, path, flags, flag] = process.argv;
  fs.openSync(path, Number(flags));
  console.log("held");
  setInterval(() => fs.existsSync(flag) && process.exit(), ${POLL_MS});`;

const CALL_TOOLS = `
  const { command, args, calls } = JSON.parse(process.argv[1]);
  const server = child_process.spawn(command, args, { stdio: ["pipe", "pipe", "inherit"] });
  const send = (message) => server.stdin.write(JSON.stringify({ jsonrpc: "2.0", ...message }) + "\\n");
  const results = [];
  readline.createInterface({ input: server.stdout }).on("line", (line) => {
    const { id, result } = JSON.parse(line);
    if (id === 0) send({ method: "notifications/initialized" });
    else results.push(result);
    if (id < calls.length) return send({ id: id + 1, method: "tools/call", params: calls[id] });
    console.log(JSON.stringify(results));
    server.stdin.end();
  });
  const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "test", version: "1" } };
  send({ id: 0, method: "initialize", params });`;
