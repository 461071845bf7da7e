// What the commands that erase text have in common: no byte may stay in the database, and backups may still hold it.
import { backupsOf } from "../../server/backups.js";
import type { Config } from "../../server/config.js";
import { recordedSettings } from "../../server/recorded-settings.js";
import { readDatabase } from "../../store/database.js";
import { scrub } from "../../store/erase.js";
import type { Reader } from "../../store/sql.js";
import type { Store } from "../../store/store.js";
import { HOST, type Transaction } from "../../store/transaction.js";
import { say } from "../terminal.js";
import { setAsideDatabases } from "./replace.js";

/** Makes the change, and then rewrites the file. `done` says, for an error, what has happened by then. */
export async function eraseForGood<T>(
  store: Store,
  change: (tx: Transaction) => T,
  done: string,
): Promise<T> {
  store.connection.pragma("secure_delete = ON");
  const outcome = await store.write(HOST, change);
  try {
    if (!scrub(store)) throw new Error("another program is reading the database");
  } catch (cause) {
    throw new Error(
      `${done}, but its bytes may linger on disk (${cause instanceof Error ? cause.message : cause}); fix that and run this again`,
      { cause },
    );
  }
  return outcome;
}

/** `holds` is given snapshots of any format. A file that cannot be read is listed too, since it may hold anything. */
export async function backupsWhere(config: Config, holds: (db: Reader) => boolean): Promise<string[]> {
  const holding = [];
  for (const path of [...backupsOf(config), ...setAsideDatabases(config)]) {
    if (await readDatabase(path, holds).catch(() => true)) holding.push(path);
  }
  return holding;
}

export function reportBackups(config: Config, backups: string[], what: string): void {
  sayList(`These backups still hold ${what}; delete them, and any copy off this machine:`, backups);
  if (!recordedSettings(config.dbPath) && !process.env.RECALL_BACKUP_DIR) {
    say(
      `Only ${config.backup.dir} was searched for backups, since no server has recorded its folder for this database. If RECALL_BACKUP_DIR names another, its snapshots may hold ${what}.`,
    );
  } else if (backups.length === 0) say(`No backup here holds ${what}. A copy off this machine may.`);
}

export function sayList(title: string, items: string[]): void {
  if (items.length > 0) for (const line of [title, ...items.map((item) => `  ${item}`)]) say(line);
}
