/** `store/log-index.ts` fills it, from the first leaf on. A rowid is a leaf's seq. */
export const LOG_INDEX = `
CREATE VIRTUAL TABLE log_index USING fts5 (facts, content = '', detail = none, columnsize = 0, tokenize = 'ascii');
CREATE VIRTUAL TABLE log_index_entries USING fts5vocab (log_index, instance);

CREATE TABLE log_index_size (leaves INTEGER NOT NULL);
INSERT INTO log_index_size VALUES (0);
`;
