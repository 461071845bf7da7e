import type { Version } from "../../gen/recall/v1/file_pb.js";

/** What `--json` prints of a version. `session` and `person` are there only if it has one. */
export function versionJson({ session, person, baseVersionId: _, ...rest }: Version) {
  return { ...rest, session: session || undefined, person: person || undefined };
}
