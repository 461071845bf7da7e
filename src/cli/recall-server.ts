#!/usr/bin/env node
import type { Command } from "commander";
import { createProgram, exitWith } from "./options.js";

const acceptClock = () => import("./host/accept-clock.js");
const admin = () => import("./host/admin.js");
const backup = () => import("./host/backup.js");
const credentials = () => import("./host/credentials.js");
const eraseSpace = () => import("./host/erase-space.js");
const forget = () => import("./host/forget.js");
const pack = () => import("./host/pack.js");
const replace = () => import("./host/replace.js");

/** In the order of `recall-server --help`. A command is loaded only when it runs, so that help needs no SQLite. */
const COMMANDS: [name: string, summary: string, load: () => Promise<(command: Command) => void>][] = [
  ["backup", "write a snapshot of the database", async () => (await backup()).defineBackup],
  ["restore", "replace the database with a snapshot", async () => (await replace()).defineRestore],
  [
    "start-afresh",
    "begin with no notes, though there are snapshots",
    async () => (await replace()).defineStartAfresh,
  ],
  ["check", "check the database against its audit log", async () => (await backup()).defineCheck],
  ["pack", "store old versions as deltas", async () => (await pack()).definePack],
  ["admin", "list, rename, remove or restore projects", async () => (await admin()).defineAdmin],
  ["forget", "erase a note that holds a secret", async () => (await forget()).defineForget],
  ["erase-space", "erase a removed member's own notes", async () => (await eraseSpace()).defineEraseSpace],
  [
    "reset-passkeys",
    "remove every passkey, and print a new bootstrap code",
    async () => (await credentials()).defineResetPasskeys,
  ],
  ["token", "show or rotate the root token", async () => (await credentials()).defineToken],
  [
    "accept-clock",
    "move back what is dated after the clock",
    async () => (await acceptClock()).defineAcceptClock,
  ],
  ["import", "read a pimlabs/recall database", async () => (await replace()).defineImport],
];

const description = "Serves Recall. Every setting is a RECALL_* variable; the common ones are also flags.";
const program = createProgram(
  "recall-server",
  description,
  "recall-server --port 8787 --db /var/lib/recall/recall.db",
)
  .option("--host <address>", "the address to listen on (RECALL_HOST, default 127.0.0.1)")
  .option("--port <number>", "the port to listen on (RECALL_PORT, default 8787)")
  .option("--db <path>", "the database file (RECALL_DB_PATH, default data/recall.db)")
  .option("--public-url <url>", "the address that browsers use (RECALL_PUBLIC_URL)")
  .helpCommand(true);

program.allowExcessArguments().action(async () => {
  if (program.args.length > 0) program.error(`error: unknown command '${program.args[0]}'`);
  const [{ serve }, { serverConfigOf }] = await Promise.all([
    import("./host/serve.js"),
    import("./host/host-store.js"),
  ]);
  await serve(serverConfigOf(program));
});

/** npm leaves SQLite out when it cannot build it, so that the client installs without a compiler. */
const NO_SQLITE =
  /Cannot find package 'better-sqlite3'|Could not locate the bindings file|NODE_MODULE_VERSION/;
const GET_SQLITE =
  "SQLite is not installed for this version of Node; get python3, make and a C++ compiler, then install Recall again with install scripts allowed";

try {
  for (const [name, summary, load] of COMMANDS) {
    const command = program.command(name).summary(summary);
    if (process.argv.includes(name)) (await load())(command);
  }
  await program.parseAsync();
} catch (error) {
  exitWith(program, NO_SQLITE.test(`${error}`) ? GET_SQLITE : error);
}
