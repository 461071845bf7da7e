import { execFile } from "node:child_process";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { checkoutAt, write } from "../../claude/checkouts.js";
import { createMachine } from "../../support/cli.js";
import { hostOf } from "../../support/host.js";

export const projectKey = "acme/kiln";

/** Today's `recall-server`, as a process. `check()` requires its database and its log to be sound. */
export async function startTodaysServer(t) {
  const token = "test-root-token";
  const host = hostOf(
    t,
    { dbPath: join(createMachine(t).home, "recall.db") },
    { RECALL_PORT: "0", RECALL_TOKEN: token, RECALL_RATE_LIMIT_MAX: "1000000" },
  );
  const [, url] = await host.start().printed(/serving at (\S+),/);
  return { url, token, host, check: () => host.succeeds("check") };
}

/** A machine with a checkout of the project, which `program` has connected to the server with a key of its own. */
export async function install(t, server, program, name) {
  const machine = createMachine(t, { RECALL_SOURCE_ENV: name });
  const cwd = checkoutAt(join(machine.home, "kiln"), `git@git.example:${projectKey}.git`);
  const memory = join(machine.home, ".claude/projects", cwd.replace(/[^a-z0-9]/gi, "-"), "memory");

  const start = (args, env = {}) => machine.start(args, { cwd, program, env });
  async function succeed(args, env) {
    const { code, stdout, stderr } = await start(args, env).ended;
    if (code !== 0) throw new Error(`recall ${args.join(" ")} exited ${code}:\n${stdout}${stderr}`);
    return stdout;
  }
  const asOwner = (...args) => succeed(args, { RECALL_TOKEN: server.token });
  await asOwner("connect", server.url, "--name", name, "--global", "me");

  return {
    start: (...args) => start(args),
    recall: (...args) => succeed(args),
    asOwner,
    /** From now on, commands are run by another program, on the same home. */
    upgradeTo(newer) {
      program = newer;
    },
    save: (path, content) => write(join(memory, path), content),
    remove: (path) => rmSync(join(memory, path)),
    read: (path) => (existsSync(join(memory, path)) ? readFileSync(join(memory, path), "utf8") : undefined),

    /** Runs what `recall init` put in Claude Code's settings for an event, and returns its answer. */
    async fire(event) {
      const { hooks } = JSON.parse(readFileSync(join(machine.home, ".claude/settings.json"), "utf8"));
      const env = { ...machine.env, CLAUDE_PROJECT_DIR: cwd };
      const running = promisify(execFile)("/bin/sh", ["-c", hooks[event][0].hooks[0].command], { cwd, env });
      running.child.stdin.end(JSON.stringify({ hook_event_name: event, cwd }));
      return JSON.parse((await running).stdout || "{}");
    },
  };
}

/** Syncs the machines one after the other. */
export async function syncInTurn(...machines) {
  for (const machine of machines) await machine.recall("sync");
}
