import type { LeafLimits } from "../audit/leaf.js";
import type { Page, Reader } from "./sql.js";
import type { Transaction } from "./transaction.js";

/** What a credential with the `sync` scope is confined to. One that is not confined has none at all. */
export interface Limits {
  projects: string[];
  readOnly: boolean;
}

/** The columns that devices, authkeys and tokens have in common. */
export interface CredentialRow {
  id: string;
  limits?: Limits;
  createdAt: string;
  revokedAt?: string;
}

export type CredentialTable = "devices" | "authkeys" | "tokens";

export function leafLimits(limits: Limits | undefined): LeafLimits | undefined {
  return limits && { projects: limits.projects, read_only: limits.readOnly };
}

/** Newest first, revoked ones included. Each row's `id` is its own; `position` is what a page continues from. */
export function listCredentials<Row extends CredentialRow>(
  db: Reader,
  table: CredentialTable,
  page: Page,
): (Row & { position: number })[] {
  return db.all(
    `SELECT rowid AS position, * FROM ${table} WHERE rowid < ? ORDER BY rowid DESC LIMIT ?`,
    page.before,
    page.size,
  );
}

/** Returns whether this call is what revoked it. A repeat keeps the first time. */
export function markRevoked(tx: Transaction, table: CredentialTable, id: string): boolean {
  return tx.run(`UPDATE ${table} SET revoked_at = ? WHERE id = ? AND revoked_at IS NULL`, tx.at, id) > 0;
}

/** Returns whether anything changed. */
export function replaceLimits(tx: Transaction, table: CredentialTable, id: string, limits?: Limits): boolean {
  return tx.run(`UPDATE ${table} SET limits = ? WHERE id = ? AND limits IS NOT ?`, limits, id, limits) > 0;
}
