import { SECOND_MS } from "../../platform/clock.js";
import { writerIn } from "../../protocol/people.js";
import { allItems } from "../../sdk/pages.js";
import { hasReason } from "../../sdk/recall-error.js";
import { withServer } from "../server.js";
import { findNote, type Target } from "./workspace.js";

/** Who wrote a line. `session` is empty for an edit by hand, and `person` on the owner's own notes. */
export interface Author {
  sourceEnv: string;
  session: string;
  person: string;
  createdAt: string;
  versionId: bigint;
}

interface LocalLine {
  path: string;
  line: number;
  text: string;
}

/** Authors add to an answer that is there without them, so they are not worth a long wait. */
const BRIEFLY = { timeoutMs: 5 * SECOND_MS, retries: 0 };

/** The authors of lines on this disk. A line that the server's note does not hold has none. */
export function authorsOf(target: Target, lines: LocalLine[]): Promise<Map<LocalLine, Author>> {
  return withServer(
    target.env,
    async ({ client: { sync } }) => {
      const authors = new Map<LocalLine, Author>();
      for (const path of new Set(lines.map(({ path }) => path))) {
        const { projectKey, filePath } = findNote(target, `${target.dir}/${path}`);
        const blamed = await allItems("lines", (pageToken) =>
          sync.blame({ projectKey, filePath, pageToken }),
        ).catch((error) => (hasReason(error, "not_found") ? [] : Promise.reject(error)));
        for (const local of lines.filter((line) => line.path === path)) {
          // The disk may be ahead of the server or behind it, so a line's number alone could name another's words.
          const [nearest] = blamed
            .filter(({ text, versionId }) => versionId > 0 && text.trim() === local.text.trim())
            .sort((one, other) => Math.abs(one.number - local.line) - Math.abs(other.number - local.line));
          if (!nearest) continue;
          const { sourceEnv, session, createdAt, versionId } = nearest;
          const person = writerIn(projectKey, nearest);
          authors.set(local, { sourceEnv, session, person, createdAt, versionId });
        }
      }
      return authors;
    },
    BRIEFLY,
  );
}
