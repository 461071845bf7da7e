import type { Ledger } from "../audit/ledger.js";
import { readLeaf } from "../audit/read-leaf.js";
import type { Reader } from "./sql.js";

/**
 * Introduces the imported devices and authkeys that are older than the imported log. That log has leaves by them and
 * none that made them, so those leaves are held to what the import recorded.
 */
export function introduceElders(db: Reader, ledger: Ledger): void {
  for (const row of db.each<{ leaf: Buffer }>(
    `WITH introductions AS MATERIALIZED (
       SELECT leaf, CAST(leaf AS TEXT) ->> 'action' AS action,
         coalesce(CAST(leaf AS TEXT) ->> '$.subject.device_id', CAST(leaf AS TEXT) ->> '$.subject.authkey_id') AS id
       FROM audit_log
       WHERE json_valid(CAST(leaf AS TEXT))
         AND action IN ('approve', 'enroll', 'authkey_create', 'device_import', 'authkey_import'))
     SELECT CAST(leaf AS BLOB) AS leaf FROM introductions GROUP BY id HAVING count(*) = 1 AND action GLOB '*_import'`,
  )) {
    const { leaf, rule } = readLeaf(row.leaf);
    // A revocation may be among the leaves to come.
    rule.replay?.(ledger, { ...leaf.subject, revoked: false }, leaf);
  }
}
