// How a client comes to know whose credential it has, and keeps up with that person's grant.
import type { Membership as Heard } from "../../gen/recall/v1/credential_pb.js";
import type { RecallClient } from "../sdk/client.js";
import { hasReason } from "../sdk/recall-error.js";
import { ALONE, type Holder, hearMembership, type Membership, readMembership } from "./home/membership.js";
import { inOwnSpace } from "./own-space.js";

interface Options {
  signal?: AbortSignal;
  /** Nothing is saved. */
  dryRun?: boolean;
}

/**
 * Runs `work` with a client for the credential's own person. The server is asked who that is only the first time.
 * After that, word of a grant comes with each listing of changes, and word of the end with any refusal.
 */
export async function asOwnPerson<T>(
  env: NodeJS.ProcessEnv,
  holder: Holder,
  client: RecallClient,
  work: (known: { client: RecallClient; membership: Membership }) => Promise<T>,
  { signal, dryRun }: Options = {},
): Promise<T> {
  async function hear<Answer extends { membership?: Heard }>(answer: Answer): Promise<Answer> {
    const { person = "", grant, limits } = answer.membership ?? {};
    const readOnly = Boolean(grant?.readOnly || limits?.readOnly);
    const heard = { person, team: grant?.team ?? [], readOnly, projects: limits?.projects ?? [] };
    await hearMembership(env, holder, heard, dryRun);
    return answer;
  }
  const hearing: RecallClient = {
    ...client,
    sync: { ...client.sync, listChanges: (...call) => client.sync.listChanges(...call).then(hear) },
    people: { ...client.people, getMembership: (...call) => client.people.getMembership(...call).then(hear) },
  };

  try {
    if (!readMembership(env, holder)) await hearing.people.getMembership({}, { signal });
    const membership = readMembership(env, holder) ?? ALONE;
    return await work({ client: inOwnSpace(hearing, membership.person), membership });
  } catch (error) {
    const known = readMembership(env, holder);
    // If the credential works again, the next listing brings the grant back.
    if (known && hasReason(error, "person_removed", "device_revoked", "unauthenticated"))
      await hearMembership(env, holder, { ...known, team: [] }, dryRun);
    throw error;
  }
}
