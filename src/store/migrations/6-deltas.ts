/** Old texts move from `contents` to `deltas`. `store/pack.ts` does that, in the background. */
export const DELTAS = `
CREATE TABLE deltas (
  sha256 BLOB NOT NULL UNIQUE, -- as 32 bytes, since a row here is little more than its two hashes
  base   BLOB, -- the text that this one is made from; NULL if it is only compressed
  chain  INTEGER NOT NULL, -- what the costliest chain of deltas that rests on this text takes to apply
  bytes  BLOB NOT NULL
);
ALTER TABLE contents ADD COLUMN chain INTEGER NOT NULL DEFAULT 0;
`;
