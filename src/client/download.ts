// The `recall` command in one file, as the server hands it out. No credential is sent for it.
import type { IncomingMessage } from "node:http";
import { MINUTE_MS } from "../platform/clock.js";
import { sha256 } from "../protocol/sha256.js";
import { routeTo } from "../sdk/route.js";

/** Many times the size of the client. */
const MAX_BYTES = 32 * 1024 * 1024;
const PATIENCE_MS = 5 * MINUTE_MS;

/** Throws unless the file has the `expected` hash or, without that, the one that the server gives for it. */
export async function downloadClient(url: string, expected?: string): Promise<Buffer> {
  const wanted = expected ?? (await download(url, "recall.mjs.sha256")).toString().split(/\s/)[0];
  const client = await download(url, "recall.mjs");
  const found = sha256(client);
  if (found === wanted?.toLowerCase()) return client;
  const [source, remedy] = expected
    ? ["you gave", "check which build the server runs"]
    : ["the server gives", "try again, and if this stays, look for a proxy or cache that changes it"];
  throw new Error(
    `${url}/recall.mjs has the hash ${found}, not the one that ${source}; nothing was changed, so ${remedy}`,
  );
}

/** Follows no redirect: the program comes from the address that the owner chose, or not at all. */
async function download(url: string, name: string): Promise<Buffer> {
  const { request, agent } = await routeTo(url, undefined);
  try {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    const response = await new Promise<IncomingMessage>((resolve, reject) =>
      request(`${url}/${name}`, { agent, signal }, resolve).on("error", reject).end(),
    );
    if (response.statusCode !== 200) throw new Error(`HTTP ${response.statusCode}`);
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of response) {
      size += chunk.length;
      if (size > MAX_BYTES) throw new Error("it is over 32 MiB");
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    const problem = `cannot download ${url}/${name} (${code ?? message})`;
    throw new Error(`${problem}; nothing was changed, so check the server and try again`, { cause });
  } finally {
    agent.destroy();
  }
}
