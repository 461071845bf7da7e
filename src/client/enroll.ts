import { readAlike } from "../protocol/skeletons.js";
import type { RecallClient } from "../sdk/client.js";
import { DEFAULT_AGENT } from "../sdk/credential.js";
import { allItems } from "../sdk/pages.js";
import { RecallError } from "../sdk/recall-error.js";
import { waitForApproval } from "../sdk/wait-for-approval.js";
import { fingerprint } from "../signing/keys.js";

export interface Applicant {
  name: string;
  publicKey: string;
}

export interface Enrolled {
  deviceId: string;
  name: string;
  scope: string;
}

/** Asks for a code, has `show` tell the person, and waits for the owner's decision. */
export async function enrollByCode(
  client: RecallClient,
  { name, publicKey }: Applicant,
  show: (userCode: string) => void,
): Promise<Enrolled> {
  const code = await client.enrollment.enroll({ name, publicKey, agent: DEFAULT_AGENT });
  show(code.userCode ?? "");
  const { deviceId, scope } = await waitForApproval(client, code);
  return { deviceId, name, scope };
}

/**
 * Asks for a code and approves it, for a client that holds an admin's token. If the name is taken, a number is added
 * to it, unless it must be `exact`.
 */
export async function enrollByToken(
  client: RecallClient,
  { name: wanted, publicKey }: Applicant,
  { scope, exact }: { scope: string; exact: boolean },
): Promise<Enrolled> {
  // This comes first, so that a bad token or a taken name leaves no code waiting.
  const taken = await liveNames(client);
  let name = wanted;
  for (let number = 2; taken.some((other) => readAlike(other, name)); number++) {
    if (exact)
      throw new Error(`a device named like ${name} already exists; revoke it, or give another --name`);
    name = `${wanted}-${number}`;
  }

  const { userCode } = await client.enrollment.enroll({ name, publicKey, agent: DEFAULT_AGENT });
  const approval = { userCode, scope, fingerprint: fingerprint(publicKey) };
  const { device } = await client.enrollment.approveEnrollment(approval);
  return { deviceId: device?.id ?? "", name, scope };
}

async function liveNames({ enrollment }: RecallClient): Promise<string[]> {
  try {
    const devices = await allItems("devices", (pageToken) => enrollment.listDevices({ pageToken }));
    return devices.filter(({ revokedAt }) => !revokedAt).map(({ name }) => name);
  } catch (cause) {
    if (!(cause instanceof RecallError && cause.reason === "forbidden")) throw cause;
    throw new Error("this RECALL_TOKEN cannot approve devices; use an admin's, or unset it to get a code", {
      cause,
    });
  }
}
