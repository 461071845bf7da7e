/** A token may have the worker scope. SQLite cannot alter a CHECK, so the table is copied, with the rowids that order it. */
export const WORKER_TOKENS = `
ALTER TABLE tokens RENAME TO old_tokens;
CREATE TABLE tokens (
  id            TEXT PRIMARY KEY,
  secret_sha256 TEXT NOT NULL UNIQUE,
  name          TEXT NOT NULL,
  scope         TEXT NOT NULL CHECK (scope IN ('sync', 'admin', 'worker')),
  limits        JSON TEXT,
  created_at    TEXT NOT NULL,
  expires_at    TEXT NOT NULL,
  revoked_at    TEXT
);
INSERT INTO tokens (rowid, id, secret_sha256, name, scope, limits, created_at, expires_at, revoked_at)
  SELECT rowid, * FROM old_tokens;
DROP TABLE old_tokens;
`;
