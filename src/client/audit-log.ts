import { type Expectations, type ExportHeader, writeHeader } from "../audit/export-format.js";
import { MAX_PAGE_ITEMS } from "../protocol/limits.js";
import type { RecallClient } from "../sdk/client.js";

/** The log's leaves from `start` up to `end`, a page at a time. */
export async function* readEntries(
  { audit }: RecallClient,
  start: number,
  end: number,
): AsyncGenerator<string[]> {
  for (let next = start; next < end; ) {
    const { entries } = await audit.listEntries({
      start: BigInt(next),
      end: BigInt(Math.min(end, next + MAX_PAGE_ITEMS)),
    });
    if (entries.length === 0)
      throw new Error(`the server withholds leaf ${next} of its log; run 'recall-server check' there`);
    next += entries.length;
    yield entries;
  }
}

/** The newest `limit` leaves that match, newest first, and the size of the log that they were found in. */
export async function findLeaves(
  { audit }: RecallClient,
  filter: Parameters<RecallClient["audit"]["findEntries"]>[0],
  limit: number,
) {
  const leaves: string[] = [];
  async function readPage(pageToken: string) {
    const pageSize = Math.min(limit - leaves.length, MAX_PAGE_ITEMS);
    const page = await audit.findEntries({ ...filter, pageSize, pageToken });
    leaves.push(...page.entries.map(({ leaf }) => leaf));
    return page;
  }
  let { nextPageToken, treeSize } = await readPage("");
  while (nextPageToken && leaves.length < limit) ({ nextPageToken } = await readPage(nextPageToken));
  return { leaves, hasOlder: nextPageToken !== "", treeSize };
}

export async function latestCheckpoint({ audit }: RecallClient) {
  const { checkpoint } = await audit.getCheckpoint({});
  if (!checkpoint) throw new Error("the server sent no checkpoint; check that this is a Recall server");
  return { ...checkpoint, size: Number(checkpoint.treeSize), root: Buffer.from(checkpoint.rootHash) };
}

/** The bytes of an export of the log, up to `checkpoint`. */
export async function* exportLog(
  client: RecallClient,
  checkpoint: Required<ExportHeader>,
  { version = 2, onProgress }: { version?: 1 | 2 } & Pick<Expectations, "onProgress"> = {},
): AsyncGenerator<Buffer> {
  yield Buffer.from(writeHeader(checkpoint, version));
  let done = 0;
  for await (const entries of readEntries(client, 0, checkpoint.size)) {
    yield Buffer.from(`${entries.join("\n")}\n`);
    done += entries.length;
    onProgress?.(done, checkpoint.size);
  }
}
