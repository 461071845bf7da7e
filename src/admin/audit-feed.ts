import { useEffect, useState } from "preact/hooks";
import type { Checkpoint } from "../../gen/recall/v1/checkpoint_pb.js";
import { SECOND_MS, sleep, systemClock } from "../platform/clock.js";
import { api, NO_TIMEOUT } from "./api.js";

/** What every leaf has, whatever its version and action. */
export interface Leaf {
  seq: number;
  at: string;
  action: string;
  actor: { kind: string; name?: string; tag?: string };
  subject: Record<string, unknown>;
}

interface Feed {
  /** Newest first, without a gap. */
  leaves: Leaf[];
  checkpoint?: Checkpoint;
  /** Why it is not live. */
  error?: unknown;
}

const READ_AT_A_TIME = 1000;
/** Beyond this, `recall audit log` is the better tool. */
const MAX_HELD_LEAVES = 20_000;
const RECONNECT_MS = 5 * SECOND_MS;

const parse = (entries: string[]): Leaf[] => entries.map((entry) => JSON.parse(entry)).reverse();

/** Follows the end of the log. `readOlder` is present while there is more to read. */
export function useAuditFeed(): Feed & { readOlder?(): Promise<void> } {
  const [feed, setFeed] = useState<Feed>({ leaves: [] });

  useEffect(() => {
    const stop = new AbortController();
    const { signal } = stop;
    async function follow() {
      // From scratch each time: the server that answers again may hold a restored log.
      const size = Number((await api.audit.getCheckpoint({}, { signal })).checkpoint?.treeSize);
      const first = BigInt(Math.max(0, size - READ_AT_A_TIME));
      let fresh = true;
      for await (const { entries, checkpoint } of api.audit.followEntries(
        { start: first },
        { signal, timeoutMs: NO_TIMEOUT },
      )) {
        const replaces = fresh;
        fresh = false;
        setFeed(({ leaves }) => ({
          checkpoint,
          leaves: [...parse(entries), ...(replaces ? [] : leaves)].slice(0, MAX_HELD_LEAVES),
        }));
      }
    }
    void (async () => {
      while (!signal.aborted) {
        await follow().catch((error) => signal.aborted || setFeed((last) => ({ ...last, error })));
        await sleep(systemClock, RECONNECT_MS, signal);
      }
    })();
    return () => stop.abort();
  }, []);

  const end = feed.leaves.at(-1)?.seq ?? 0;
  async function readOlder() {
    const older: Leaf[] = [];
    // An answer may stop short of what was asked for.
    for (let start = Math.max(0, end - READ_AT_A_TIME); start < end; ) {
      const page = await api.audit.listEntries({ start: BigInt(start), end: BigInt(end) });
      older.unshift(...parse(page.entries));
      start = Number(page.end);
    }
    setFeed((last) =>
      last.leaves.at(-1)?.seq === end ? { ...last, leaves: [...last.leaves, ...older] } : last,
    );
  }

  return { ...feed, readOlder: end > 0 && feed.leaves.length < MAX_HELD_LEAVES ? readOlder : undefined };
}
