import { createRecallClient as createNodeServices, type RecallClientOptions } from "./client.js";
import { type RecallClient, withProjects } from "./recall.js";

export { verifyConsistency, verifyInclusion } from "../audit/proof.js";
export { openCheckpoint } from "../audit/signed-checkpoint.js";
export { sha256 } from "../protocol/sha256.js";
export { fingerprint, generateDeviceKey } from "../signing/keys.js";
export type { RecallClientOptions } from "./client.js";
export type { Credential } from "./credential.js";
export * from "./shared.js";
export { waitForApproval } from "./wait-for-approval.js";

/** Connects at the first call. Throws a `TypeError` for an unfit URL, token or key. */
export function createRecallClient(options: RecallClientOptions): RecallClient {
  return withProjects(createNodeServices(options), options.clock);
}
