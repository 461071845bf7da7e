import type { Device } from "../../gen/recall/v1/credential_pb.js";
import { readAlike } from "../protocol/skeletons.js";
import type { RecallClient } from "../sdk/client.js";
import { DEFAULT_AGENT } from "../sdk/credential.js";
import { allItems } from "../sdk/pages.js";
import { RecallError } from "../sdk/recall-error.js";
import { waitForApproval } from "../sdk/wait-for-approval.js";
import { fingerprint } from "../signing/keys.js";
import { type Access, accessOf } from "./home/access.js";

export interface Applicant {
  name: string;
  publicKey: string;
}

export interface Enrolled {
  deviceId: string;
  name: string;
  scope: string;
  /** The server has no record of the former device's scope and limits, so they may have been narrower. */
  isGuess?: boolean;
}

export interface Wishes {
  scope?: string;
  /** A name that is taken is an error, and gets no number. */
  exact: boolean;
  /** The device that this machine has been until now, with what it remembers of its access. */
  former?: Pick<Access, "deviceId"> & Partial<Access>;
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

/** Makes this machine the first device of the member who was sent that secret. */
export async function enrollByInvitation(
  { enrollment }: RecallClient,
  applicant: Applicant,
  invitation: string,
): Promise<Enrolled> {
  const answer = await enrollment.enroll({ ...applicant, invitation, agent: DEFAULT_AGENT });
  const { deviceId, name = applicant.name, scope = "" } = answer;
  if (!deviceId)
    throw new RecallError("server_outdated", "this server knows no invitations; upgrade the server");
  return { deviceId, name, scope };
}

/**
 * Asks for a code and approves it, for a client that holds an admin's token. A machine that has been a device keeps
 * that one's scope and limits.
 */
export async function enrollByToken(
  client: RecallClient,
  { name: wanted, publicKey }: Applicant,
  wishes: Wishes,
): Promise<Enrolled> {
  // This comes first, so that a bad token or a taken name leaves no code waiting.
  const { devices, lost } = await listDevices(client);
  let name = wanted;
  for (let number = 2; devices.some((other) => !other.revokedAt && readAlike(other.name, name)); number++) {
    if (wishes.exact)
      throw new Error(`a device named like ${name} already exists; revoke it, or give another --name`);
    name = `${wanted}-${number}`;
  }

  const recorded = [...devices, ...lost].find(({ id }) => id === wishes.former?.deviceId);
  const former = recorded ? accessOf(recorded) : wishes.former;
  const scope = wishes.scope ?? (!former || former.scope === "admin" ? "admin" : "sync");
  const limits = scope === "sync" ? former?.limits : undefined;

  const { userCode } = await client.enrollment.enroll({ name, publicKey, agent: DEFAULT_AGENT });
  const approval = { userCode, scope, limits, fingerprint: fingerprint(publicKey) };
  const { device } = await client.enrollment.approveEnrollment(approval);
  return { deviceId: device?.id ?? "", name, scope, isGuess: scope === "sync" && !!former && !recorded };
}

async function listDevices({ enrollment }: RecallClient) {
  const lost: Device[] = [];
  try {
    const devices = await allItems("devices", async (pageToken) => {
      const page = await enrollment.listDevices({ pageToken });
      lost.push(...page.lostDevices);
      return page;
    });
    return { devices, lost };
  } catch (cause) {
    if (!(cause instanceof RecallError && cause.reason === "forbidden")) throw cause;
    throw new Error("this RECALL_TOKEN cannot approve devices; use an admin's, or unset it to get a code", {
      cause,
    });
  }
}
