import { checkCredentialPlace } from "./bearer.js";
import {
  createRecallClient as createNodeServices,
  type RecallClientOptions as NodeOptions,
} from "./client.js";
import { type ClientOptions, type RecallClient, withProjects } from "./recall.js";

export { verifyConsistency, verifyInclusion } from "../audit/proof.js";
export { openCheckpoint } from "../audit/signed-checkpoint.js";
export { sha256 } from "../protocol/sha256.js";
export { fingerprint, generateDeviceKey } from "../signing/keys.js";
export type { Credential } from "./credential.js";
export * from "./shared.js";
export { waitForApproval } from "./wait-for-approval.js";

export type RecallClientOptions = NodeOptions & ClientOptions;

/** Connects at the first call. Throws a `TypeError` for an unfit URL, token or key. */
export function createRecallClient(options: RecallClientOptions): RecallClient {
  checkCredentialPlace(options);
  const { clock, session = process.env.RECALL_SESSION?.trim() } = options;
  return withProjects(createNodeServices(options), { clock, session });
}
