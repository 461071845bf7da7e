import { z } from "zod";
import { enterProject, type ProjectEntry, refuseRetired } from "../../notes/projects.js";
import { isoTime } from "../../platform/clock.js";
import { MAX_NAME_BYTES, MAX_SOURCE_ENV_BYTES } from "../../protocol/limits.js";
import { checkProjectKey, checkSession, checkText } from "../../protocol/names.js";
import { invalid } from "../../protocol/refusal.js";
import type { Author } from "../../store/authors.js";
import type { Reader } from "../../store/sql.js";
import type { Transaction } from "../../store/transaction.js";
import { mayWrite, sourceOf } from "../auth/access.js";
import type { SignedCheckpoint } from "../checkpoints.js";
import type { Context } from "../context.js";
import type { Call } from "../operation.js";

/** What the requests that sync a project have in common. */
export interface ProjectRequest extends ProjectEntry {
  checkpoint?: SignedCheckpoint;
  dryRun?: boolean;
}

/** Refuses a bad key, and a retired one, whose reader would otherwise take the project for empty. */
export function checkKeyInUse(db: Reader, projectKey: string): void {
  checkProjectKey(projectKey);
  refuseRetired(db, projectKey);
}

/** Refuses a bad name, a retired key, or a checkpoint that this server's log does not extend. */
export function checkProjectRequest({ checkpoints, store }: Context, request: ProjectRequest): void {
  checkProjectKey(request.projectKey);
  checkText("remote", request.remote ?? "", MAX_NAME_BYTES);
  checkText("remote_host", request.remoteHost ?? "", MAX_NAME_BYTES);
  checkpoints.requireExtends(request.checkpoint);
  refuseRetired(store.db, request.projectKey);
}

export function parseSource(call: Call, claimed: string): string {
  const source = sourceOf(call.caller, claimed);
  checkText("source_env", source, MAX_SOURCE_ENV_BYTES);
  return source;
}

/** The caller, as the author of what it writes under a session. */
export function parseAuthor({ caller }: Call, session: string): Author {
  checkSession(session);
  const { actor, device } = caller;
  return {
    session,
    person: caller.person ?? "",
    credentialId: "id" in actor ? actor.id : actor.kind === "session" ? actor.credential_id : "",
    credentialName: "name" in actor ? actor.name : undefined,
    authkeyId: device?.authkeyId,
  };
}

export function parseSender(call: Call, { sourceEnv, session }: { sourceEnv: string; session: string }) {
  return { sourceEnv: parseSource(call, sourceEnv), author: parseAuthor(call, session) };
}

const TIME = z.iso.datetime({ offset: true });

/** Returns a time in the form that rows have, so that the two compare as text. */
export function parseTime(field: string, text: string): string {
  if (!TIME.safeParse(text).success) throw invalid(`${field} must be a time such as 2027-01-15T08:00:00Z`);
  return isoTime(Date.parse(text));
}

/** Runs a write in the request's project, which it may claim for the request's remote. */
export function writeInProject<T>(
  call: Call,
  request: ProjectRequest,
  run: (tx: Transaction) => T,
): Promise<T> {
  return call.write((tx) => {
    enterProject(tx, request, { claims: !request.dryRun && mayWrite(call.caller, request.projectKey) });
    return run(tx);
  });
}
