import type { LeafLimits, Scope } from "../audit/leaf.js";
import { insertRow, type Page, type Reader } from "./sql.js";
import type { Transaction } from "./transaction.js";

/** What a credential with the `sync` scope is confined to. One that is not confined has none at all. */
export interface Limits {
  projects: string[];
  readOnly: boolean;
}

/** The columns that devices, authkeys and tokens have in common. */
export interface CredentialRow {
  id: string;
  /** The member whose it is. Missing for the owner's. */
  person?: string;
  limits?: Limits;
  createdAt: string;
  revokedAt?: string;
}

const TABLES = ["devices", "authkeys", "tokens"] as const;
export type CredentialTable = (typeof TABLES)[number];

export function leafLimits(limits: Limits | undefined): LeafLimits | undefined {
  return limits && { projects: limits.projects, read_only: limits.readOnly };
}

/** Newest first, revoked ones included. Each row's `id` is its own; `position` is what a page continues from. */
export function listCredentials<Row extends CredentialRow>(
  db: Reader,
  table: CredentialTable,
  { person, everyone }: { person?: string; everyone: boolean },
  page: Page,
): (Row & { position: number })[] {
  return db.all(
    `SELECT rowid AS position, * FROM ${table} WHERE rowid < ? AND (? OR person IS ?) ORDER BY rowid DESC LIMIT ?`,
    ...[page.before, everyone, person, page.size],
  );
}

/** Returns whether this call is what revoked it. A repeat keeps the first time. */
export function markRevoked(tx: Transaction, table: CredentialTable, id: string): boolean {
  return tx.run(`UPDATE ${table} SET revoked_at = ? WHERE id = ? AND revoked_at IS NULL`, tx.at, id) > 0;
}

/** Revokes every device, authkey and token of a member's. It appends no leaf: their removal's says it all. */
export function revokeAllOf(tx: Transaction, person: string): void {
  for (const table of TABLES) {
    tx.run(`UPDATE ${table} SET revoked_at = ? WHERE person = ? AND revoked_at IS NULL`, tx.at, person);
  }
}

/** Limits a device, a token, or an authkey with its live devices. Appends a leaf unless nothing changed. */
export function setLimits(tx: Transaction, id: string, limits: Limits | undefined): void {
  const devices = liveDevicesOf(tx, id);
  const replace = (table: CredentialTable, id: string) =>
    tx.run(`UPDATE ${table} SET limits = ? WHERE id = ? AND limits IS NOT ?`, limits, id, limits) > 0;
  const changed = [id, ...devices].filter((id) => TABLES.some((table) => replace(table, id)));
  if (changed.length === 0) return;
  const subject = { id, limits: leafLimits(limits) ?? { projects: [], read_only: false }, devices };
  tx.record({ action: "limits_set", subject });
}

/** The ids of an authkey's unrevoked devices, oldest first. */
export function liveDevicesOf(db: Reader, authkeyId: string): string[] {
  return db.values(
    "SELECT id FROM devices WHERE authkey_id = ? AND revoked_at IS NULL ORDER BY rowid",
    authkeyId,
  );
}

export interface AuthkeyRow extends CredentialRow {
  secretSha256: string;
  tag: string;
  ephemeral: boolean;
  maxDevices: number;
  expiresAt: string;
}

export function findAuthkey(db: Reader, id: string): AuthkeyRow | undefined {
  return db.get("SELECT * FROM authkeys WHERE id = ?", id);
}

/** In any state. */
export function findAuthkeyBySecret(db: Reader, secretSha256: string): AuthkeyRow | undefined {
  return db.get("SELECT * FROM authkeys WHERE secret_sha256 = ?", secretSha256);
}

export const insertAuthkey = (tx: Transaction, key: AuthkeyRow) => insertRow(tx, "authkeys", key);

/** Revokes a key and, if asked, its devices, in one leaf, or in none if nothing changed. Returns the devices' ids. */
export function revokeAuthkey(tx: Transaction, id: string, withDevices: boolean): string[] {
  const devices = withDevices ? liveDevicesOf(tx, id) : [];
  for (const device of devices) markRevoked(tx, "devices", device);
  if (markRevoked(tx, "authkeys", id) || devices.length > 0) {
    tx.record({
      action: "authkey_revoke",
      subject: { authkey_id: id, revoke_devices: withDevices, revoked_devices: devices },
    });
  }
  return devices;
}

export interface TokenRow extends CredentialRow {
  secretSha256: string;
  name: string;
  scope: Scope;
  expiresAt: string;
}

export function findToken(db: Reader, id: string): TokenRow | undefined {
  return db.get("SELECT * FROM tokens WHERE id = ?", id);
}

/** In any state. */
export function findTokenBySecret(db: Reader, secretSha256: string): TokenRow | undefined {
  return db.get("SELECT * FROM tokens WHERE secret_sha256 = ?", secretSha256);
}

export function liveTokens(db: Reader, now: string, person?: string): TokenRow[] {
  return db.all(
    "SELECT * FROM tokens WHERE revoked_at IS NULL AND expires_at > ? AND person IS ?",
    now,
    person,
  );
}

export const insertToken = (tx: Transaction, token: TokenRow) => insertRow(tx, "tokens", token);

/** Revokes a token with its leaf, and returns it, if it exists. A repeat changes and appends nothing. */
export function revokeToken(tx: Transaction, id: string): TokenRow | undefined {
  const token = findToken(tx, id);
  if (!token || !markRevoked(tx, "tokens", id)) return token;
  tx.record({ action: "token_revoke", subject: { token_id: id, name: token.name } });
  return { ...token, revokedAt: tx.at };
}

/** The newest live device or token with the worker scope. While there is one, a worker is enrolled. */
export function newestWorker(db: Reader, now: string): { createdAt: string; agent: string } | undefined {
  return db.get(
    `SELECT created_at, agent FROM devices WHERE scope = 'worker' AND revoked_at IS NULL
     UNION ALL SELECT created_at, '' FROM tokens WHERE scope = 'worker' AND revoked_at IS NULL AND expires_at > ?
     ORDER BY created_at DESC`,
    now,
  );
}

/** Everything that can get in at a time, apart from the root token. */
export function liveCredentials(db: Reader, now: string) {
  return db.all<{ kind: string; id: string; name: string; person?: string }>(
    `SELECT 'device' AS kind, id, name, nullif(person, '') AS person FROM devices WHERE revoked_at IS NULL
     UNION ALL SELECT 'authkey', id, tag, nullif(person, '') FROM authkeys WHERE revoked_at IS NULL AND expires_at > ?
     UNION ALL SELECT 'token', id, name, nullif(person, '') FROM tokens WHERE revoked_at IS NULL AND expires_at > ?
     UNION ALL SELECT 'passkey', id, name, NULL FROM passkeys`,
    now,
    now,
  );
}
