/**
 * The index is given terms that are split and folded already (`protocol/terms.ts`), so its tokenizer only parts them at
 * spaces. It starts empty, and follows the history from the first version in its usual short steps.
 */
export const SEARCH = `
DROP TABLE search_index;
CREATE VIRTUAL TABLE search_index USING fts5 (
  summary, headings, body, content = '', contentless_delete = 1, tokenize = 'ascii'
);
CREATE VIRTUAL TABLE search_terms USING fts5vocab (search_index, 'instance');

CREATE TABLE search_lengths (
  file_id INTEGER PRIMARY KEY,
  terms   INTEGER NOT NULL
);

DELETE FROM settings WHERE name IN ('indexed_version', 'indexed_part');
`;
