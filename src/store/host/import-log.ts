import { readSignatureBase } from "../../audit/logged-signature.js";
import { insertLeaf } from "../audit-log.js";
import { openDatabase } from "../database.js";
import { createSql } from "../sql.js";
import type { Source } from "./import-source.js";

/** Creates the database at `path` with the source's leaves, byte for byte, so that saved checkpoints still verify. */
export function importLog(source: Source, path: string): void {
  const connection = openDatabase(path);
  const db = createSql(connection);
  try {
    connection.transaction(() => {
      let next = 0;
      for (const { seq, leaf, leafHash } of source.rows<{ seq: number; leaf: Buffer; leafHash: Buffer }>(
        "audit_log",
      )) {
        if (seq !== next || !insertLeaf(db, seq, leaf).equals(leafHash)) {
          throw new Error(
            `the source's audit log is damaged at leaf ${next}; import one of its server's backups`,
          );
        }
        next++;
        const { request } = JSON.parse(leaf.toString());
        if (!request) continue;
        // A nonce is unique in the whole log, and the old leaves are part of that.
        const { keyId, nonce } = readSignatureBase(request.signature_base);
        db.run("INSERT OR IGNORE INTO nonces (device_id, nonce) VALUES (?, ?)", keyId, nonce);
      }
    })();
  } finally {
    connection.close();
  }
}
