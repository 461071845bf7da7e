import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { HOOK_COMMAND } from "../../src/agents/claude/hooks.js";
import { slugOf } from "../../src/agents/claude/machine.js";
import { systemClock } from "../../src/platform/clock.js";
import { createMachine } from "../support/cli.js";
import { startServer } from "../support/server.js";
import { checkoutAt, write } from "./checkouts.js";

export const ORIGIN = "git@git.example:acme/kiln.git";

export async function startSyncServer(t, env = {}) {
  const server = await startServer(t, { clock: systemClock, env });
  return Object.assign(server, {
    env: { RECALL_URL: server.url, RECALL_TOKEN: server.token },
    put: (filePath, content) => server.root.sync.push({ projectKey: "acme/kiln", filePath, content }),
    /** A project's notes, by path. */
    async notes(projectKey = "acme/kiln") {
      const { files } = await server.root.sync.pull({ projectKey });
      return Object.fromEntries(
        files.filter(({ content }) => content !== undefined).map((file) => [file.filePath, file.content]),
      );
    },
  });
}

/** A machine on which `recall init` has run. */
export async function withHooks(t, env = {}) {
  const machine = createMachine(t, env);
  await machine.recall("init");
  return machine;
}

/** The same checkout on two machines, both of which hold `notes`. */
export async function twoClones(t, notes = {}, env = {}) {
  const server = await startSyncServer(t);
  const machines = ["a", "b"].map((name) =>
    createMachine(t, { ...server.env, RECALL_SOURCE_ENV: name, ...env }),
  );
  const [a, b] = machines.map((machine) => ({ ...cloneOn(machine), machine }));
  for (const [path, content] of Object.entries(notes)) a.save(path, content);
  await a.recall("sync");
  await b.recall("sync");
  return { server, a, b };
}

/** A checkout on a machine, with Claude Code's part played by the test. */
export function cloneOn(machine, name = "kiln", origin = ORIGIN) {
  const root = checkoutAt(join(machine.home, name), origin);
  const dir = join(machine.home, ".claude/projects", slugOf(root), "memory");
  return {
    root,
    dir,
    save: (path, content) => write(join(dir, path), content),
    read: (path) => readFileSync(join(dir, path), "utf8"),
    has: (path) => existsSync(join(dir, path)),
    remove: (path) => rmSync(join(dir, path), { recursive: true }),
    recall: (...args) => machine.run(args, { cwd: root }),
    start: (...args) => machine.start(args, { cwd: root }),

    /** Runs the hook's command in a shell, as Claude Code does, and returns its answer. It must exit 0. */
    async fire(event, env = {}, payload = {}) {
      const child = spawn("/bin/sh", ["-c", HOOK_COMMAND], {
        cwd: root,
        env: { ...machine.env, CLAUDE_PROJECT_DIR: root, ...env },
      });
      child.stdin
        .on("error", () => {})
        .end(JSON.stringify({ hook_event_name: event, cwd: machine.home, ...payload }));
      const [stdout, stderr, [code]] = await Promise.all([
        text(child.stdout),
        text(child.stderr),
        once(child, "close"),
      ]);
      if (code !== 0) throw new Error(`the hook exited ${code}: ${stderr}`);
      return JSON.parse(stdout || "{}");
    },
  };
}
