import type { ClashAuthors } from "../../../gen/recall/v1/file_pb.js";
import { findClashes } from "../../merge/clash.js";
import { withServer } from "../server.js";
import type { Note, Target } from "./workspace.js";

/** Who wrote the sides of each clash in `text`. Nobody is named for one that the server's note does not hold. */
export async function authorsOfClashes(
  { env }: Target,
  { projectKey, filePath }: Note,
  text: string,
): Promise<(ClashAuthors | undefined)[]> {
  const { file } = await withServer(env, ({ client }) => client.sync.getFile({ projectKey, filePath }));
  const onServer = findClashes(file?.content ?? "");
  return findClashes(text).map(({ stored, incoming }, at) => {
    if (file?.content === text) return file.clashes[at];
    return file?.clashes[
      onServer.findIndex((other) => other.stored === stored && other.incoming === incoming)
    ];
  });
}
