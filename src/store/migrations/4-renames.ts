/** Versions belong to a note, which may change its path. `store/note-ids.ts` has the rules. */
export const RENAMES = `
ALTER TABLE versions ADD COLUMN note_id INTEGER NOT NULL DEFAULT 0;
ALTER TABLE versions ADD COLUMN renamed_from TEXT; -- in the first text at a new path
ALTER TABLE versions ADD COLUMN renamed_to TEXT; -- in the delete that a rename leaves at the old path
UPDATE versions SET note_id = (
  SELECT min(id) FROM versions AS first WHERE first.project_key = versions.project_key AND first.file_path = versions.file_path);
CREATE INDEX versions_by_note ON versions (note_id);
-- A whole hash would cost more room than the rest of a version.
CREATE INDEX versions_by_text ON versions (substr(sha256, 1, 8), note_id);
CREATE INDEX versions_by_old_path ON versions (project_key, renamed_from) WHERE renamed_from IS NOT NULL;
`;
