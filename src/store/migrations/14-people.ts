export const PEOPLE = `
-- The members. A row is never deleted, so a space never falls to anyone else.
CREATE TABLE people (
  name                  TEXT PRIMARY KEY,
  grant                 JSON TEXT NOT NULL,
  invitation_sha256     TEXT UNIQUE, -- outlives its use, so that a repeat is recognised
  invitation_expires_at TEXT, -- NULL once it is used or withdrawn
  invited_at            TEXT NOT NULL,
  joined_at             TEXT,
  removed_at            TEXT
);

-- Every pattern that a grant has had. A key that starts with team: is the team's only if one of these covers it.
CREATE TABLE shared_patterns (
  pattern TEXT PRIMARY KEY
) WITHOUT ROWID;

-- NULL for the owner's.
ALTER TABLE devices ADD COLUMN person TEXT;
ALTER TABLE authkeys ADD COLUMN person TEXT;
ALTER TABLE tokens ADD COLUMN person TEXT;
CREATE INDEX devices_by_person ON devices (person) WHERE person IS NOT NULL;
`;
