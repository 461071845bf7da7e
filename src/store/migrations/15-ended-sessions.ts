/** Lets the page tell a browser why it was signed out. `store/passkeys.ts` keeps the newest rows. */
export const ENDED_SESSIONS = `
CREATE TABLE ended_sessions (
  id            INTEGER PRIMARY KEY,
  secret_sha256 TEXT NOT NULL,
  cause         TEXT NOT NULL
);
`;
