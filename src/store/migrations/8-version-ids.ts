/** `store/version-ids.ts` gives out ids above any that a version has had, and this keeps those of the dropped ones. */
export const VERSION_IDS = `
CREATE TABLE spent_version_ids (highest INTEGER NOT NULL);
INSERT INTO spent_version_ids SELECT coalesce(max(CAST(value AS INTEGER)), 0) FROM settings WHERE name = 'indexed_version';
CREATE TRIGGER versions_spend_id AFTER DELETE ON versions
  BEGIN UPDATE spent_version_ids SET highest = OLD.id WHERE highest < OLD.id; END;

-- A removal let ids be used again, and the search index skipped those versions. It starts over.
DELETE FROM settings WHERE name = 'indexed_version'
  AND EXISTS (SELECT 1 FROM audit_log WHERE instr(CAST(leaf AS TEXT), '"action":"project_remove"'));
`;
