import { existsSync } from "node:fs";
import type { Command } from "commander";
import { type Config, readConfig } from "../../server/config.js";
import { Store } from "../../store/store.js";
import { HOST, type Transaction } from "../../store/transaction.js";

export interface ChangeOptions {
  dryRun?: boolean;
  yes?: boolean;
  json?: boolean;
}

/** The server's settings, with flags beating the environment. */
export function configOf(command: Command): Config {
  const { host, port, db, publicUrl } = command.optsWithGlobals<Record<string, string | undefined>>();
  const flags = { RECALL_HOST: host, RECALL_PORT: port, RECALL_DB_PATH: db, RECALL_PUBLIC_URL: publicUrl };
  return readConfig({
    ...process.env,
    ...Object.fromEntries(Object.entries(flags).filter(([, value]) => value)),
  });
}

/** A host command never creates a database: a mistyped path would pass for an empty server. */
export function requireDatabase({ dbPath }: Config): void {
  if (!existsSync(dbPath)) {
    throw new Error(`there is no database at ${dbPath}; give the server's path with --db or RECALL_DB_PATH`);
  }
}

/** Opens the database, which a server may be using too. */
export async function withStore<T>(config: Config, use: (store: Store) => T | Promise<T>): Promise<T> {
  requireDatabase(config);
  const store = Store.open(config.dbPath);
  try {
    return await use(store);
  } finally {
    // Not `store.close`, whose checkpoint would hold up a running server.
    store.connection.close();
  }
}

export function changeOptions(command: Command): Command {
  return command
    .option("--dry-run", "say what would change, and change nothing")
    .option("-y, --yes", "do not ask")
    .option("--json", "print JSON");
}

/** Makes a change and undoes it, so that a dry run reports what the real one would do, and fails as it would. */
export async function rehearse<T>(store: Store, change: (tx: Transaction) => T): Promise<T> {
  const undo = new Error("rehearsal");
  let outcome: T;
  return store
    .write(HOST, (tx) => {
      outcome = change(tx);
      throw undo;
    })
    .catch((error) => {
      if (error !== undo) throw error;
      return outcome;
    });
}
