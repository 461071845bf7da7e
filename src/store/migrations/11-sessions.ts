/**
 * A version has an author and a base. An older one takes both from its leaf, and has no session. The base in a leaf is
 * only the hash that its writer claimed, so it counts only if it is an earlier version of the same note.
 */
export const SESSIONS = `
CREATE TABLE authors (
  author_id       INTEGER PRIMARY KEY,
  session         TEXT NOT NULL, -- empty for an edit by hand
  person          TEXT NOT NULL, -- empty for the owner
  credential_id   TEXT NOT NULL, -- of a device, token or passkey; empty for the root token
  credential_name TEXT,
  authkey_id      TEXT, -- the key that enrolled the device, whose own row may be swept
  UNIQUE (session, person, credential_id)
);
ALTER TABLE versions ADD COLUMN author_id INTEGER; -- NULL for what a worker or the host wrote
ALTER TABLE versions ADD COLUMN base_id INTEGER;
ALTER TABLE versions ADD COLUMN reverts JSON TEXT; -- the ids of the versions that an undo took back

CREATE TEMP VIEW writes AS
  SELECT seq, leaf ->> '$.subject.base_sha256' AS base_sha256, leaf ->> '$.actor.name' AS name,
    coalesce(leaf ->> '$.actor.id', leaf ->> '$.actor.credential_id', '') AS credential_id
  FROM (SELECT seq, iif(json_valid(CAST(leaf AS TEXT)), CAST(leaf AS TEXT)) AS leaf FROM audit_log)
  WHERE leaf ->> 'action' IN ('push', 'delete', 'restore');

INSERT OR IGNORE INTO authors (session, person, credential_id, credential_name)
  SELECT '', '', credential_id, name FROM versions CROSS JOIN writes USING (seq);
UPDATE authors SET authkey_id = (SELECT authkey_id FROM devices WHERE id = credential_id);

-- OR FAIL spares SQLite a copy, in memory, of each page that the statement changes.
UPDATE OR FAIL versions SET (author_id, base_id) = (
  SELECT (SELECT author_id FROM authors WHERE (session, person, credential_id) = ('', '', writes.credential_id)),
    -- The leaf's base is that of what was sent, which is its first version. A second is the result of a merge.
    (SELECT max(id) FROM versions AS base INDEXED BY versions_by_text
     WHERE substr(base.sha256, 1, 8) = substr(base_sha256, 1, 8) AND base.note_id = versions.note_id
       AND base.sha256 = base_sha256 AND base.id < versions.id AND NOT base.forgotten AND versions.kind != 'delete'
       AND versions.seq IS NOT (
         SELECT seq FROM versions AS last
         WHERE last.note_id = versions.note_id AND last.id < versions.id ORDER BY last.id DESC))
  FROM writes WHERE writes.seq = versions.seq);
DROP VIEW writes;

UPDATE OR FAIL versions SET base_id = (
  SELECT iif(kind = 'delete', NULL, id) FROM versions AS last
  WHERE last.note_id = versions.note_id AND last.id < versions.id AND kind != 'sent' AND renamed_to IS NULL
  ORDER BY last.id DESC)
WHERE base_id IS NULL AND kind != 'sent';

CREATE INDEX versions_by_author ON versions (author_id);
`;
