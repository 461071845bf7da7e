import type { Reader } from "./sql.js";
import type { Transaction } from "./transaction.js";

/** The single values that live in the database, and so survive backup and restore. */
type Setting =
  | "checkpoint_key"
  | "clock"
  | "latest_time"
  | "first_leaf_of_format_2"
  | "former_names"
  | "indexed_part"
  | "indexed_version"
  | "last_probe"
  | "lost_devices";

export function readSetting(db: Reader, name: Setting): string | undefined {
  return db.value("SELECT value FROM settings WHERE name = ?", name);
}

export function writeSetting(tx: Transaction, name: Setting, value: string): string {
  tx.run("INSERT OR REPLACE INTO settings (name, value) VALUES (?, ?)", name, value);
  return value;
}
