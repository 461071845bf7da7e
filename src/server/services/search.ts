import type { SyncService } from "../../../gen/recall/v1/sync_service_pb.js";
import { checkText } from "../../protocol/names.js";
import { invalid } from "../../protocol/refusal.js";
import { readContent } from "../../store/contents.js";
import { projectKeys } from "../../store/projects.js";
import { indexStep, searchFiles, unindexedVersion } from "../../store/search-index.js";
import type { Store } from "../../store/store.js";
import { SERVER } from "../../store/transaction.js";
import { mayRead } from "../auth/access.js";
import type { Context } from "../context.js";
import type { Handlers } from "../operation.js";
import { cutPage, pageSize, tokenNumber } from "./paging.js";

const MAX_TEXT_BYTES = 1024;
const MAX_WORDS = 32;
const MAX_LINES = 5;
const LINE_CHARACTERS = 240;

/** Brings the search index up to the versions that exist now. */
export async function updateSearchIndex(store: Store): Promise<void> {
  const target = unindexedVersion(store.db) ?? 0;
  for (let reached = 0; reached < target; ) reached = await store.write(SERVER, indexStep);
}

export function searchHandlers({ store }: Context) {
  return {
    async search(request, call) {
      checkText("text", request.text, MAX_TEXT_BYTES);
      const words = request.text.split(/\s+/).filter((word) => /[\p{L}\p{N}]/u.test(word));
      if (words.length < 1 || words.length > MAX_WORDS)
        throw invalid(`text must hold 1 to ${MAX_WORDS} words`);
      const size = pageSize(request.pageSize, { usual: 20, max: 100 });
      const offset = tokenNumber(request.pageToken, 0);

      await updateSearchIndex(store);
      call.recheck();
      const projects = request.projectKey ? [request.projectKey] : projectKeys(store.db);
      const found = searchFiles(store.db, words, {
        projects: projects.filter((key) => mayRead(call.caller, key)),
        offset,
        limit: size + 1,
      });
      const { items, nextPageToken } = cutPage(found, size, () => offset + size);
      const pattern = patternFor(words);
      const matches = items.map(({ projectKey, filePath, sha256 }) => ({
        projectKey,
        filePath,
        lines: matchingLines(readContent(store.db, sha256), pattern),
      }));
      return { matches, nextPageToken };
    },
  } satisfies Partial<Handlers<typeof SyncService>>;
}

const fold = (text: string) =>
  text
    .normalize("NFD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase()
    .normalize("NFC");

/** Finds in folded text what the index finds: a word's runs of letters and digits, in order, from a word's start. */
function patternFor(words: string[]): RegExp {
  const phrases = words.map((word) => (fold(word).match(/[\p{L}\p{N}]+/gu) ?? []).join("[^\\p{L}\\p{N}]+"));
  return new RegExp(`(?<![\\p{L}\\p{N}])(?:${phrases.join("|")})`, "u");
}

function matchingLines(content: string, pattern: RegExp): { number: number; text: string }[] {
  const lines = content.replace(/^\uFEFF/, "").split(/\r?\n/);
  const found = [];
  for (const [index, folded] of fold(content).split("\n").entries()) {
    const at = folded.search(pattern);
    if (at < 0) continue;
    const line = lines[index] ?? "";
    const start = Math.max(0, Math.min(at - LINE_CHARACTERS / 4, line.length - LINE_CHARACTERS));
    const end = start + LINE_CHARACTERS;
    const text = `${start > 0 ? "…" : ""}${line.slice(start, end)}${end < line.length ? "…" : ""}`;
    if (found.push({ number: index + 1, text: text.toWellFormed() }) === MAX_LINES) break;
  }
  return found;
}
