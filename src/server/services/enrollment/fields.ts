import type { Limits as LimitsMessage } from "../../../../gen/recall/v1/credential_pb.js";
import { DAY_MS, isoTime } from "../../../platform/clock.js";
import { MAX_CREDENTIAL_DAYS } from "../../../protocol/limits.js";
import { visibleName } from "../../../protocol/names.js";
import { invalid } from "../../../protocol/refusal.js";
import {
  type CredentialRow,
  type CredentialTable,
  type Limits,
  listCredentials,
} from "../../../store/credentials.js";
import type { Reader } from "../../../store/sql.js";
import type { Call } from "../../operation.js";
import { newestFirst, type PageRequest } from "../paging.js";

const MAX_PATTERNS = 32;
const MAX_PATTERN_CHARACTERS = 200;

export function parseScope<Scope extends string>(scope: string | undefined, allowed: Scope[]): Scope {
  const found = allowed.find((candidate) => candidate === (scope ?? "sync"));
  if (!found) throw invalid(`scope must be one of ${allowed.join(", ")}`);
  return found;
}

/** Returns undefined when nothing is limited. */
export function parseLimits(limits: LimitsMessage | undefined, scope: string): Limits | undefined {
  if (!limits || (limits.projects.length === 0 && !limits.readOnly)) return undefined;
  if (scope !== "sync") throw invalid("limits apply to the sync scope only; drop them, or use that scope");
  if (limits.projects.length > MAX_PATTERNS) throw invalid(`give at most ${MAX_PATTERNS} project patterns`);
  for (const pattern of limits.projects) {
    visibleName("a project pattern", pattern, { max: MAX_PATTERN_CHARACTERS });
    if (pattern !== pattern.trim()) throw invalid("a project pattern starts or ends with a space; remove it");
  }
  return { projects: limits.projects, readOnly: limits.readOnly };
}

export function parseExpiry(days: number, from: string): string {
  if (days < 1 || days > MAX_CREDENTIAL_DAYS)
    throw invalid(`expires_in_days must be 1 to ${MAX_CREDENTIAL_DAYS}`);
  return isoTime(Date.parse(from) + days * DAY_MS);
}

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
