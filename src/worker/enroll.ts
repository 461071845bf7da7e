import { createPrivateKey } from "node:crypto";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { z } from "zod";
import { SECOND_MS, sleep } from "../platform/clock.js";
import { POLL_INTERVAL_SECONDS } from "../protocol/limits.js";
import { backoffMs } from "../sdk/backoff.js";
import {
  type Credential,
  type ErrorReason,
  fingerprint,
  generateDeviceKey,
  type RecallClient,
  RecallError,
} from "../sdk/index.js";
import type { WorkerOptions } from "./config.js";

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
function loadIdentity(dir: string, url: string): Identity | undefined {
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

const WAITING: ErrorReason[] = ["authorization_pending", "slow_down"];
const LAPSED: ErrorReason[] = ["expired_token", "invalid_grant"];

/** The saved credential, or a new one once the owner approves a code. Undefined if `signal` aborts first. */
export async function enroll(anonymous: RecallClient, agent: string, options: WorkerOptions) {
  const { config, clock, log, tell, signal } = options;
  const { url, dir, name } = config;
  let identity = loadIdentity(dir, url);
  if (identity?.deviceId) return { deviceId: identity.deviceId, privateKey: identity.privateKey };
  if (identity?.enrollment) tell(howToApprove(identity.enrollment));

  function keep(next: Omit<Identity, "url">): void {
    identity = { url, ...next };
    saveIdentity(dir, identity);
  }

  async function requestCode(): Promise<undefined> {
    const { privateKey, publicKey } = generateDeviceKey();
    // Saved before enrolling, so that a directory that cannot be written fails before the server issues a code.
    keep({ privateKey });
    const answer = await anonymous.enrollment.enroll({ name, publicKey, agent }, { signal });
    const { enrollmentId: id = "", userCode = "" } = answer;
    const enrollment = { id, userCode, fingerprint: fingerprint(publicKey) };
    keep({ privateKey, enrollment });
    tell(howToApprove(enrollment));
  }

  async function poll(enrollmentId: string, privateKey: string): Promise<Credential | undefined> {
    try {
      const { deviceId, scope } = await anonymous.enrollment.pollEnrollment({ enrollmentId }, { signal });
      if (scope === "worker") {
        keep({ privateKey, deviceId });
        return { deviceId, privateKey };
      }
      keep({ privateKey: generateDeviceKey().privateKey });
      throw new Error(
        `this worker was approved with the ${scope} scope; revoke ${deviceId}, start it again and approve it with --scope worker`,
      );
    } catch (error) {
      if (!(error instanceof RecallError)) throw error;
      if (WAITING.includes(error.reason)) return undefined;
      if (LAPSED.includes(error.reason)) return requestCode();
      if (error.reason !== "access_denied") throw error;
      keep({ privateKey });
      throw new Error("the owner turned this worker down; start it again for a new code", { cause: error });
    }
  }

  for (let failures = 0; !signal.aborted; ) {
    let waitMs = POLL_INTERVAL_SECONDS * SECOND_MS;
    try {
      const credential = await (identity?.enrollment
        ? poll(identity.enrollment.id, identity.privateKey)
        : requestCode());
      if (credential) return credential;
      failures = 0;
    } catch (error) {
      if (signal.aborted) break;
      if (!(error instanceof RecallError) || error.reason === "invalid_argument") throw error;
      waitMs = backoffMs(failures++, error);
      log.warn({ reason: error.reason, waitMs }, error.message);
    }
    await sleep(clock, waitMs, signal);
  }
  return undefined;
}

function howToApprove({ userCode, fingerprint }: NonNullable<Identity["enrollment"]>): string {
  return [
    `This worker waits for approval. Its code is ${userCode}, and its key's fingerprint ${fingerprint}`,
    "On a machine that manages the server, run:",
    `  recall devices approve ${userCode} --scope worker`,
  ].join("\n");
}
