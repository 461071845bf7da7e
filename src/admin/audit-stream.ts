import { useEffect, useState } from "preact/hooks";
import type { Checkpoint } from "../../gen/recall/v1/checkpoint_pb.js";
import { SECOND_MS, sleep, systemClock } from "../platform/clock.js";
import { HEARTBEAT_MS } from "../protocol/limits.js";
import { api, NO_TIMEOUT } from "./api.js";
import { reload } from "./load.js";

/** Two missed heartbeats, and some slack. A connection that dies on the way, as in a tunnel, gives no other sign. */
const SILENCE_MS = 2 * HEARTBEAT_MS + 5 * SECOND_MS;
const RECONNECT_MS = 3 * SECOND_MS;
/** However fast the log grows, the list loads no more often than this. */
const RELOAD_MS = SECOND_MS;

interface LogStream {
  state: "connecting" | "live" | "reconnecting";
  /** The last that was heard. */
  checkpoint?: Checkpoint;
}

/** Follows the end of the log, and has the list of entries load again when it has grown. */
export function useLogStream(): LogStream {
  const [stream, setStream] = useState<LogStream>({ state: "connecting" });
  const size = stream.checkpoint?.treeSize;
  const [loadedSize, setLoadedSize] = useState<bigint>();
  const isBehind = size !== loadedSize;

  useEffect(() => {
    if (isBehind)
      void Promise.all([reload("audit"), sleep(systemClock, RELOAD_MS)]).then(() => setLoadedSize(size));
  }, [isBehind, loadedSize]);

  useEffect(() => {
    const left = new AbortController();
    void (async () => {
      while (!left.signal.aborted) {
        // Any failure is shown in the same way. The list's own load says what is wrong.
        await follow(left.signal, (checkpoint) => setStream({ state: "live", checkpoint })).catch(() => {});
        setStream((last) => ({ ...last, state: "reconnecting" }));
        await sleep(systemClock, RECONNECT_MS, left.signal);
      }
    })();
    return () => left.abort();
  }, []);

  return stream;
}

async function follow(left: AbortSignal, onHeard: (checkpoint?: Checkpoint) => void): Promise<void> {
  // From the present end each time: the server that answers again may hold a restored log.
  const { checkpoint } = await api.audit.getCheckpoint({}, { signal: left });
  const silent = new AbortController();
  const watch = () => systemClock.after(SILENCE_MS, () => silent.abort());
  let unwatch = watch();
  try {
    const options = { signal: AbortSignal.any([left, silent.signal]), timeoutMs: NO_TIMEOUT };
    for await (const message of api.audit.followEntries({ start: checkpoint?.treeSize }, options)) {
      unwatch();
      unwatch = watch();
      onHeard(message.checkpoint);
    }
  } finally {
    unwatch();
  }
}
