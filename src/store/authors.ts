import type { Transaction } from "./transaction.js";

/** Who wrote a version. Many versions share one, so each holds only its id. */
export interface Author {
  /** Only the writer's word. Empty for an edit by hand. */
  session: string;
  /** Empty for the owner. */
  person: string;
  /** Of the device, token or passkey, which the server has checked. Empty for the root token. */
  credentialId: string;
  credentialName?: string;
  /** The key that enrolled the device. */
  authkeyId?: string;
}

/** The author's id, which is new if it has not written before. */
export function authorIdOf(tx: Transaction, author: Author): number | undefined {
  const key = [author.session, author.person, author.credentialId];
  return (
    tx.value(
      "SELECT author_id FROM authors WHERE session = ? AND person = ? AND credential_id = ?",
      ...key,
    ) ??
    tx.value(
      `INSERT INTO authors (session, person, credential_id, credential_name, authkey_id)
       VALUES (?, ?, ?, ?, ?) RETURNING author_id`,
      ...[...key, author.credentialName, author.authkeyId],
    )
  );
}
