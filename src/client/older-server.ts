// Release 1.0.0 lacks some calls, and skips the fields that it does not know in others, so its answers can look right and
// be wrong. It is known by naming no version in them.
import { SECOND_MS } from "../platform/clock.js";
import { isEarlier, VERSION } from "../protocol/version.js";
import { createRecallClient, type RecallClientOptions } from "../sdk/client.js";
import { RecallError } from "../sdk/recall-error.js";

/** Short enough for a hook. The server has only just answered. */
const QUICKLY = { timeoutMs: 2 * SECOND_MS, retries: 0 };

/** The same options, for a client whose calls fail with `server_outdated` at such a server. */
export function refusingOlder(options: RecallClientOptions): RecallClientOptions {
  let checked: Promise<void> | undefined;
  return {
    ...options,
    async onServerVersion(version) {
      await options.onServerVersion?.(version);
      checked ??= version ? undefined : refuseIfOlder(options);
      await checked;
    },
  };
}

/** It is asked, because a proxy may have dropped the header, or have answered in the server's place. */
async function refuseIfOlder({ url, allowCleartext }: RecallClientOptions): Promise<void> {
  const client = createRecallClient({ url, allowCleartext, ...QUICKLY });
  const discovery = await client.status.getDiscovery({}).catch(() => undefined);
  client.close();
  const version = /^\d+\.\d+\.\d+/.exec(discovery?.server?.version ?? "")?.[0];
  if (version && isEarlier(version, VERSION))
    throw new RecallError(
      "server_outdated",
      `the server at ${url} is Recall ${version}, which is older than this machine's ${VERSION}; upgrade the server`,
    );
}
