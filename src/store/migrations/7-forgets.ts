/**
 * What is forgotten is a version, and a ban belongs to a note. Until this format both were a NULL in `contents`, so
 * the notes are found from the versions that have those hashes, and the times from the leaves that list them.
 */
export const FORGETS = `
ALTER TABLE versions ADD COLUMN forgotten BOOLEAN NOT NULL DEFAULT 0;

-- These two outlive a project's removal. An empty key means that the project is no longer known.
CREATE TABLE bans (
  project_key  TEXT NOT NULL,
  file_path    TEXT NOT NULL,
  forgotten_at TEXT NOT NULL,
  seq          INTEGER, -- the forget's leaf; NULL if a restore has forked the log since
  PRIMARY KEY (project_key, file_path)
) WITHOUT ROWID;

CREATE TABLE erased_texts (
  sha256       TEXT NOT NULL,
  project_key  TEXT NOT NULL,
  file_path    TEXT NOT NULL,
  forgotten_at TEXT NOT NULL,
  PRIMARY KEY (sha256, project_key, file_path)
) WITHOUT ROWID;

CREATE TEMP TABLE forgets AS
  SELECT value AS sha256, max(seq) AS seq, CAST(leaf AS TEXT) ->> 'at' AS at
  FROM audit_log, json_each(CAST(leaf AS TEXT), '$.subject.erased')
  WHERE instr(CAST(leaf AS TEXT), '"action":"forget"') AND value IN (SELECT sha256 FROM contents WHERE content IS NULL)
  GROUP BY value;

UPDATE versions SET forgotten = 1 WHERE sha256 IN (SELECT sha256 FROM forgets);
DELETE FROM contents WHERE sha256 IN (SELECT sha256 FROM forgets);

INSERT INTO erased_texts
  SELECT DISTINCT sha256, coalesce(project_key, ''), coalesce(file_path, ''), at
  FROM forgets LEFT JOIN (SELECT sha256, project_key, file_path FROM versions WHERE forgotten) USING (sha256);

-- A note that shared an erased text is banned only if the forget left it deleted.
INSERT INTO bans
  SELECT project_key, file_path, at, max(seq)
  FROM (SELECT DISTINCT project_key, file_path, at, seq FROM erased_texts JOIN forgets USING (sha256)) AS forget
  WHERE 'delete' = (
    SELECT kind FROM versions
    WHERE project_key = forget.project_key AND file_path = forget.file_path AND kind != 'sent'
      AND (seq < forget.seq OR (kind = 'delete' AND created_at = at))
    ORDER BY id DESC)
  GROUP BY project_key, file_path;

DROP TABLE forgets;
`;
