/** Listed apart, so that `reset-passkeys` can create any that is missing. */
export const PASSKEY_TABLES = [
  `CREATE TABLE IF NOT EXISTS passkeys (
  id           TEXT PRIMARY KEY,
  user_handle  TEXT NOT NULL,
  name         TEXT NOT NULL,
  public_key   BLOB NOT NULL,
  sign_count   INTEGER NOT NULL,
  created_at   TEXT NOT NULL,
  last_used_at TEXT
)`,
  `CREATE TABLE IF NOT EXISTS sessions (
  secret_sha256 TEXT PRIMARY KEY,
  passkey_id    TEXT NOT NULL,
  created_at    TEXT NOT NULL,
  last_used_at  TEXT NOT NULL,
  expires_at    TEXT NOT NULL
)`,
  `CREATE TABLE IF NOT EXISTS bootstrap_code (
  id          INTEGER PRIMARY KEY CHECK (id = 1),
  code_sha256 TEXT NOT NULL,
  expires_at  TEXT NOT NULL
)`,
];

/** Times are ISO strings. `sql.ts` reads BOOLEAN and JSON columns by their declared types. */
export const FIRST = `
CREATE TABLE settings (
  name  TEXT PRIMARY KEY,
  value TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE audit_log (
  seq       INTEGER PRIMARY KEY,
  leaf      BLOB NOT NULL,
  leaf_hash BLOB NOT NULL
);
CREATE TRIGGER audit_log_no_update BEFORE UPDATE ON audit_log
  BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER audit_log_no_delete BEFORE DELETE ON audit_log
  BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
-- INSERT OR REPLACE would get past the two above.
CREATE TRIGGER audit_log_next_seq BEFORE INSERT ON audit_log
  WHEN NEW.seq IS NOT (SELECT coalesce(max(seq) + 1, 0) FROM audit_log)
  BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;

-- Subtree hashes, saved so that a long log loads quickly.
CREATE TABLE audit_tiles (
  tile   INTEGER PRIMARY KEY,
  hashes BLOB NOT NULL
);

CREATE TABLE contents (
  sha256  TEXT NOT NULL UNIQUE,
  content TEXT -- NULL once forgotten
);

CREATE TABLE files (
  id          INTEGER PRIMARY KEY,
  project_key TEXT NOT NULL,
  file_path   TEXT NOT NULL,
  sha256      TEXT NOT NULL, -- a tombstone keeps that of its last content
  source_env  TEXT NOT NULL,
  updated_at  TEXT NOT NULL,
  deleted     BOOLEAN NOT NULL,
  clash       BOOLEAN NOT NULL,
  seq         INTEGER NOT NULL, -- the leaf that last changed it; cursors count these
  UNIQUE (project_key, file_path)
);
CREATE INDEX files_by_change ON files (project_key, seq);

CREATE TABLE versions (
  id          INTEGER PRIMARY KEY,
  project_key TEXT NOT NULL,
  file_path   TEXT NOT NULL,
  kind        TEXT NOT NULL,
  sha256      TEXT NOT NULL, -- empty for a delete
  size_bytes  INTEGER NOT NULL,
  source_env  TEXT NOT NULL,
  created_at  TEXT NOT NULL,
  seq         INTEGER NOT NULL
);
CREATE INDEX versions_by_file ON versions (project_key, file_path);
CREATE INDEX versions_by_project ON versions (project_key);

CREATE TABLE pushes (
  project_key TEXT NOT NULL,
  push_id     TEXT NOT NULL,
  fingerprint TEXT NOT NULL,
  answer      JSON TEXT NOT NULL,
  PRIMARY KEY (project_key, push_id)
) WITHOUT ROWID;

CREATE TABLE project_remotes (
  project_key TEXT NOT NULL,
  remote      TEXT NOT NULL,
  PRIMARY KEY (project_key, remote)
) WITHOUT ROWID;

-- Keys that a host command renamed or removed, so that their clients can be told.
CREATE TABLE retired_projects (
  project_key TEXT PRIMARY KEY,
  renamed_to  TEXT, -- NULL if it was removed
  retired_at  TEXT NOT NULL
) WITHOUT ROWID;

-- The rowid is the file's id.
CREATE VIRTUAL TABLE search_index USING fts5 (
  file_path, body, content = '', contentless_delete = 1, tokenize = 'unicode61 remove_diacritics 2'
);

CREATE TABLE devices (
  id             TEXT PRIMARY KEY,
  name           TEXT NOT NULL,
  skeleton_lower TEXT NOT NULL,
  skeleton_upper TEXT NOT NULL,
  public_key     TEXT NOT NULL,
  scope          TEXT NOT NULL CHECK (scope IN ('sync', 'admin', 'worker')),
  limits         JSON TEXT,
  agent          TEXT NOT NULL,
  ephemeral      BOOLEAN NOT NULL,
  authkey_id     TEXT,
  created_at     TEXT NOT NULL,
  last_seen      TEXT,
  revoked_at     TEXT
);
CREATE INDEX live_workers ON devices (created_at) WHERE scope = 'worker' AND revoked_at IS NULL;

CREATE TABLE enrollments (
  id           TEXT PRIMARY KEY,
  user_code    TEXT NOT NULL UNIQUE,
  name         TEXT NOT NULL,
  public_key   TEXT NOT NULL,
  agent        TEXT NOT NULL,
  address      TEXT NOT NULL,
  expires_at   TEXT NOT NULL,
  last_poll_at TEXT,
  device_id    TEXT,
  denied       BOOLEAN NOT NULL DEFAULT 0
);

CREATE TABLE authkeys (
  id            TEXT PRIMARY KEY,
  secret_sha256 TEXT NOT NULL UNIQUE,
  tag           TEXT NOT NULL,
  ephemeral     BOOLEAN NOT NULL,
  max_devices   INTEGER NOT NULL,
  limits        JSON TEXT,
  created_at    TEXT NOT NULL,
  expires_at    TEXT NOT NULL,
  revoked_at    TEXT
);

CREATE TABLE tokens (
  id            TEXT PRIMARY KEY,
  secret_sha256 TEXT NOT NULL UNIQUE,
  name          TEXT NOT NULL,
  scope         TEXT NOT NULL CHECK (scope IN ('sync', 'admin')),
  limits        JSON TEXT,
  created_at    TEXT NOT NULL,
  expires_at    TEXT NOT NULL,
  revoked_at    TEXT
);

CREATE TABLE nonces (
  device_id  TEXT NOT NULL,
  nonce      TEXT NOT NULL,
  expires_at TEXT, -- NULL if a leaf carries it: those stay unique in the whole log
  PRIMARY KEY (device_id, nonce)
) WITHOUT ROWID;
CREATE INDEX nonces_by_expiry ON nonces (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE jobs (
  id               TEXT PRIMARY KEY,
  state            TEXT NOT NULL CHECK (state IN ('queued', 'leased', 'done', 'failed')),
  project_key      TEXT NOT NULL,
  file_path        TEXT NOT NULL,
  base_sha256      TEXT,
  stored           JSON TEXT NOT NULL,
  incoming         JSON TEXT NOT NULL,
  result           JSON TEXT, -- a merge that could not be applied
  depth            INTEGER NOT NULL,
  attempt          INTEGER NOT NULL DEFAULT 0,
  not_before       TEXT NOT NULL,
  holder           TEXT,
  lease_id         TEXT, -- outlives a result, so that a repeat is recognised
  lease_expires_at TEXT,
  error            TEXT,
  applied          BOOLEAN NOT NULL DEFAULT 0,
  follow_up        TEXT,
  created_at       TEXT NOT NULL,
  updated_at       TEXT NOT NULL
);
CREATE INDEX jobs_by_state ON jobs (state);
CREATE UNIQUE INDEX one_open_job_per_file ON jobs (project_key, file_path) WHERE state IN ('queued', 'leased');

${PASSKEY_TABLES.join(";\n")};
`;
