import { createPrivateKey } from "node:crypto";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { z } from "zod";

const IDENTITY = z.object({
  url: z.string(),
  privateKey: z.string(),
  /** Kept while the code waits, so that a restart shows the same code and misses no approval. */
  enrollment: z.object({ id: z.string(), userCode: z.string(), fingerprint: z.string() }).optional(),
  deviceId: z.string().optional(),
});

export type Identity = z.infer<typeof IDENTITY>;

export const identityPath = (dir: string) => join(dir, "worker.json");

/** Undefined on a first start. Throws if the file is damaged, or was made for another server. */
export function loadIdentity(dir: string, url: string): Identity | undefined {
  const path = identityPath(dir);
  if (!existsSync(path)) return undefined;
  const text = new TextDecoder().decode(readFileSync(path));
  let identity: Identity;
  try {
    identity = IDENTITY.parse(JSON.parse(text));
    createPrivateKey(identity.privateKey);
  } catch (cause) {
    throw new Error(`${path} is damaged; restore it, or delete it to enroll again`, { cause });
  }
  if (identity.url !== url) {
    throw new Error(
      `${path} belongs to ${identity.url}; give this worker another --dir to use it with ${url}`,
    );
  }
  return identity;
}

export function saveIdentity(dir: string, identity: Identity): void {
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  writeFileAtomic.sync(identityPath(dir), `${JSON.stringify(identity, null, 2)}\n`, { mode: 0o600 });
}
