export const ROOT_COMMITS = `
-- What a repository keeps when it is renamed, so that a clone by the new name can be told of the old one's notes.
CREATE TABLE project_roots (
  project_key TEXT NOT NULL,
  sha256      TEXT NOT NULL, -- of the commit's id
  PRIMARY KEY (project_key, sha256)
) WITHOUT ROWID;
`;
