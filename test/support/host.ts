import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { createMachine } from "./cli.js";

export const RECALL_SERVER = resolve("dist/src/cli/recall-server.js");

/** Runs the real `recall-server` commands on the database at `dbPath`. */
export function hostOf(t, { dbPath }, env = {}, program = RECALL_SERVER) {
  const machine = createMachine(t, { RECALL_DB_PATH: dbPath, ...env });
  const start = (...args) => machine.start(args, { program });
  const run = (...args) => start(...args).ended;

  async function succeeds(...args) {
    const { code, stdout, stderr } = await run(...args);
    if (code !== 0) throw new Error(`recall-server ${args.join(" ")} exited ${code}:\n${stdout}${stderr}`);
    return stdout;
  }

  return {
    start,
    run,
    succeeds,
    json: async (...args) => JSON.parse(await succeeds(...args, "--json")),
    /** Asserts that a command exits 1, with a message that matches. */
    async fails(pattern, ...args) {
      const { code, stderr } = await run(...args);
      t.regex(stderr, pattern);
      t.is(code, 1);
    },
  };
}

/** Whether these bytes are anywhere in a database's files. `grep` reads them, since `fs` would drop this process's locks. */
export function isOnDisk({ dbPath }, text) {
  const files = [dbPath, `${dbPath}-wal`].filter(existsSync);
  return spawnSync("grep", ["-qaF", text, ...files]).status === 0;
}
