import type { SearchRequest, SyncService } from "../../../gen/recall/v1/sync_service_pb.js";
import { SEARCH } from "../../notes/search.js";
import { checkText } from "../../protocol/names.js";
import { invalid } from "../../protocol/refusal.js";
import { termsOf } from "../../protocol/terms.js";
import { projectKeys } from "../../store/projects.js";
import { indexStep, unindexedVersion } from "../../store/search-index.js";
import type { Store } from "../../store/store.js";
import { SERVER } from "../../store/transaction.js";
import { mayRead } from "../auth/access.js";
import type { Context } from "../context.js";
import type { Handlers } from "../operation.js";
import { cutPage, pageSize, tokenNumber } from "./paging.js";
import { checkKeyInUse } from "./project-request.js";

const MAX_TEXT_BYTES = 1024;
const MAX_WORDS = 32;
const MAX_PROJECTS = 1000;

/** Brings the search index up to the versions that exist now. */
export async function updateSearchIndex(store: Store): Promise<void> {
  const target = unindexedVersion(store.db) ?? 0;
  for (let reached = 0; reached < target; ) reached = await store.write(SERVER, indexStep);
}

export function searchHandlers({ store }: Context) {
  return {
    async search(request, call) {
      checkText("text", request.text, MAX_TEXT_BYTES);
      const { anyWord } = request;
      const words = request.text.split(/\s+/).filter((word) => termsOf(word).length > 0);
      if (words.length === 0) throw invalid("text must hold a word");
      if (words.length > MAX_WORDS && !anyWord)
        throw invalid(`text must hold at most ${MAX_WORDS} words, unless any_word is set`);
      const named = namedProjects(request);
      if (request.projectKey) checkKeyInUse(store.db, request.projectKey);
      const size = pageSize(request.pageSize, { usual: 20, max: 100 });
      const offset = tokenNumber(request.pageToken, 0);

      await updateSearchIndex(store);
      const projects = named.length > 0 ? named : projectKeys(store.db);
      const found = await store.read(SEARCH, {
        words,
        anyWord,
        projects: projects.filter((key) => mayRead(call.caller, key)),
        offset,
        limit: size + 1,
      });
      const { items, nextPageToken } = cutPage(found, size, () => offset + size);
      // The search may have waited, and seen notes that were written after the caller lost its right to them.
      call.recheck();
      return { matches: items.filter(({ projectKey }) => mayRead(call.caller, projectKey)), nextPageToken };
    },
  } satisfies Partial<Handlers<typeof SyncService>>;
}

function namedProjects({ projectKey, projectKeys }: SearchRequest): string[] {
  if (projectKey && projectKeys.length > 0) throw invalid("give project_key or project_keys, not both");
  if (projectKeys.length > MAX_PROJECTS) throw invalid(`project_keys must hold at most ${MAX_PROJECTS} keys`);
  return projectKey ? [projectKey] : projectKeys;
}
