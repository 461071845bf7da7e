import { type CredentialRow, type CredentialTable, listCredentials } from "../../../store/credentials.js";
import type { Reader } from "../../../store/sql.js";
import type { Call } from "../../operation.js";
import { newestFirst, type PageRequest } from "../paging.js";

/** A page of devices, authkeys or tokens. Plain routes have no paging, and so get them all. */
export function credentialPage<Row extends CredentialRow>(
  db: Reader,
  table: CredentialTable,
  request: PageRequest,
  call: Call,
) {
  const size = call.plain ? Number.MAX_SAFE_INTEGER - 1 : undefined;
  return newestFirst(
    request,
    (page) => listCredentials<Row>(db, table, page),
    ({ position }) => position,
    size,
  );
}
