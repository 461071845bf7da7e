/**
 * To be able to ABORT a statement that has a trigger, SQLite first copies the pages that it changes. FAIL needs no
 * copies, and refuses a leaf just as well, since the trigger runs before anything has changed.
 */
export const CHEAPER_LEAVES = `
DROP TRIGGER IF EXISTS audit_log_next_seq;
CREATE TRIGGER audit_log_next_seq BEFORE INSERT ON audit_log
  WHEN NEW.seq IS NOT (SELECT coalesce(max(seq) + 1, 0) FROM audit_log)
  BEGIN SELECT RAISE(FAIL, 'the audit log is append-only'); END;
`;
