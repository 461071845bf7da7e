/** Stale pushes are merged at once, and jobs are for clashes. `notes/hidden-edits.ts` brings older jobs up to date. */
export const MERGE_AT_ONCE = `
ALTER TABLE jobs ADD COLUMN flagged_sha256 TEXT; -- NULL in a job that hid its edit
DROP INDEX one_open_job_per_file;
CREATE INDEX open_jobs_by_file ON jobs (project_key, file_path) WHERE state IN ('queued', 'leased');
INSERT INTO settings (name, value) SELECT 'first_leaf_of_format_2', coalesce(max(seq) + 1, 0) FROM audit_log;
`;
