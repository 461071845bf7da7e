import type { File } from "../../gen/recall/v1/file_pb.js";
import type { Clock } from "../platform/clock.js";
import { checkText, hasReason, RecallError } from "./recall-error.js";
import type { Services } from "./services.js";

/** What the methods of one project work with. */
export interface OpenProject {
  projectKey: string;
  sourceEnv: string | undefined;
  session: string | undefined;
  sync: Services["sync"];
  clock: Clock;
  /** Aborts when the client is closed. */
  closed: AbortSignal;
  /** Rejects unless the server knows `replace` and `append`. */
  requireWrites(signal: AbortSignal | undefined): Promise<void>;
}

/** To some calls an empty name means all: every project for a search, and every note for a history. */
export function checkName(what: string, name: string): void {
  checkText(what, name);
  if (name === "") throw new RecallError("invalid_argument", `${what} is empty; give one`);
}

export function noteAt({ projectKey }: OpenProject, filePath: string) {
  checkName("the path", filePath);
  return { projectKey, filePath };
}

/** The file at a path, deleted or not. Undefined if there has never been one. */
export async function findFile(
  project: OpenProject,
  path: string,
  signal?: AbortSignal,
): Promise<File | undefined> {
  try {
    return (await project.sync.getFile(noteAt(project, path), { signal })).file;
  } catch (error) {
    if (hasReason(error, "not_found")) return undefined;
    throw error;
  }
}
