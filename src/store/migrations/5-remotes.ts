export const REMOTES = `
-- One path on two hosts is two repositories.
ALTER TABLE project_remotes RENAME TO project_paths;
CREATE TABLE project_remotes (
  project_key TEXT NOT NULL,
  remote      TEXT NOT NULL,
  remote_host TEXT NOT NULL, -- '' until a client names one
  PRIMARY KEY (project_key, remote, remote_host)
) WITHOUT ROWID;
INSERT INTO project_remotes SELECT project_key, remote, '' FROM project_paths;
DROP TABLE project_paths;

-- Keys whose notes a client took on to another, so that the machines which still sync them can be told.
CREATE TABLE carried_projects (
  project_key TEXT PRIMARY KEY,
  carried_to  TEXT NOT NULL
) WITHOUT ROWID;
`;
