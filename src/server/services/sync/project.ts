import { MAX_NAME_BYTES, MAX_SOURCE_ENV_BYTES } from "../../../protocol/limits.js";
import { checkProjectKey, checkText } from "../../../protocol/names.js";
import { invalid, Refusal } from "../../../protocol/refusal.js";
import { linkRemote, projectRemotes } from "../../../store/projects.js";
import { refuseRetired } from "../../../store/retired-projects.js";
import type { Transaction } from "../../../store/transaction.js";
import { sourceOf } from "../../auth/caller.js";
import type { SignedCheckpoint } from "../../checkpoints.js";
import type { Context } from "../../context.js";
import type { Call } from "../../operation.js";

const MAX_REMOTES = 100;

/** What the requests that sync a project have in common. */
export interface ProjectRequest {
  projectKey: string;
  remote?: string;
  checkpoint?: SignedCheckpoint;
  dryRun?: boolean;
}

/** Refuses a bad name or a forked log. It is enough for a call that goes on to `enterProject`. */
export function checkProjectWrite({ checkpoints }: Context, request: ProjectRequest): void {
  checkProjectKey(request.projectKey);
  checkText("remote", request.remote ?? "", MAX_NAME_BYTES);
  checkpoints.requireExtends(request.checkpoint);
}

/** Refuses those, and a retired key. */
export function checkProjectRequest(context: Context, request: ProjectRequest): void {
  checkProjectWrite(context, request);
  refuseRetired(context.store.db, request.projectKey);
}

export function parseSource(call: Call, claimed: string): string {
  const source = sourceOf(call.caller, claimed);
  checkText("source_env", source, MAX_SOURCE_ENV_BYTES);
  return source;
}

/** Lets a write at a project. The first repository to name its remote claims the key, and others are refused. */
export function enterProject(
  tx: Transaction,
  call: Call,
  { projectKey, remote, dryRun }: ProjectRequest,
): void {
  refuseRetired(tx, projectKey);
  if (!remote) return;
  const remotes = projectRemotes(tx, projectKey);
  if (remotes.length === 0) {
    if (!dryRun && !call.caller.limits?.readOnly) linkRemote(tx, projectKey, remote);
  } else if (!remotes.includes(remote)) {
    throw new Refusal(
      "remote_mismatch",
      `this project key belongs to another repository (${remotes[0]}); join or separate them with 'recall link'`,
    );
  }
}

/** Adds a remote to a project, and returns all that it has. */
export function joinProject(tx: Transaction, projectKey: string, remote: string): string[] {
  if (remote === "") throw invalid("remote is required; give a path such as corp/payments/api");
  const remotes = projectRemotes(tx, projectKey);
  if (remotes.includes(remote)) return remotes;
  if (remotes.length >= MAX_REMOTES)
    throw invalid(`a project has at most ${MAX_REMOTES} remotes; use another key`);
  linkRemote(tx, projectKey, remote);
  return projectRemotes(tx, projectKey);
}
