import { hostname } from "node:os";
import { sha256 } from "../protocol/sha256.js";
import { createRecallClient, type RecallClient, type RecallClientOptions } from "../sdk/client.js";
import { type Credential, DEFAULT_AGENT } from "../sdk/credential.js";
import { RecallError } from "../sdk/recall-error.js";
import { parseServerUrl } from "../sdk/server-url.js";
import { generateDeviceKey } from "../signing/keys.js";
import { accessOf, moveDevice, readAccess, saveAccess } from "./home/access.js";
import { withLock } from "./home/lock.js";
import { type Membership, readMembership } from "./home/membership.js";
import {
  devicePath,
  readDevice,
  type SavedDevice,
  saveDevice,
  savedDevices,
  serverUrl,
} from "./home/settings.js";
import { asOwnPerson } from "./membership.js";
import { refusingOlder } from "./older-server.js";

/** The server that this machine uses, ready to call. */
export interface Server {
  /** The environment that it was reached with. */
  env: NodeJS.ProcessEnv;
  url: string;
  /** To it, the keys of the credential's own person are all that there are. */
  client: RecallClient;
  /** As it was when the work began. */
  membership: Membership;
  /** What this machine's writes are credited to. */
  sourceEnv: string;
  /** Missing when a token is used instead. */
  device?: SavedDevice;
}

export interface ServerOptions
  extends Pick<RecallClientOptions, "timeoutMs" | "retries" | "allowCleartext" | "onServerVersion"> {
  /** Ends an enrollment. Give it to the calls in `work` too. */
  signal?: AbortSignal;
  /** What the server says of this machine's person is not saved. */
  dryRun?: boolean;
}

/** Lends `use` a client, and closes it afterwards. */
export async function withClient<T>(options: RecallClientOptions, use: (client: RecallClient) => Promise<T>) {
  const client = createRecallClient(options);
  try {
    return await use(client);
  } finally {
    client.close();
  }
}

export function requireServerUrl(env: NodeJS.ProcessEnv): string {
  const written = serverUrl(env);
  if (!written)
    throw new Error("this machine has no server yet; run 'recall connect URL', or set RECALL_URL");
  return parseServerUrl(written, { allowCleartext: true });
}

/**
 * Runs `work` against the server, as RECALL_TOKEN if that is set and otherwise as this machine's device. With
 * RECALL_AUTHKEY the machine enrolls when it has no device, and again if the server has dropped it, in which case `work`
 * runs a second time. A revoked device is replaced only with an authkey that it did not have while it worked.
 */
export async function withServer<T>(
  env: NodeJS.ProcessEnv,
  work: (server: Server) => Promise<T>,
  { signal, dryRun, ...options }: ServerOptions = {},
): Promise<T> {
  const url = requireServerUrl(env);
  let saved = readDevice(env, url);
  const allowCleartext = Boolean(
    options.allowCleartext || saved?.allowCleartext || env.RECALL_ALLOW_CLEARTEXT === "1",
  );
  const token = env.RECALL_TOKEN?.trim();
  const authkey = env.RECALL_AUTHKEY?.trim();
  const authkeySha256 = authkey && sha256(authkey);
  const hasNewAuthkey = (device: SavedDevice) =>
    authkey && readAccess(env, device)?.authkeySha256 !== authkeySha256;
  const machine = env.RECALL_SOURCE_ENV?.trim() || hostname();

  const call = <R>(credential: Credential | undefined, use: (client: RecallClient) => Promise<R>) =>
    withClient(refusingOlder({ ...options, url, credential, allowCleartext }), use);
  const workWith = (credential: Credential, secret: string, more: Pick<Server, "device" | "sourceEnv">) =>
    call(credential, (client) =>
      asOwnPerson(env, { url, secret }, client, (known) => work({ env, url, ...known, ...more }), {
        signal,
        dryRun,
      }),
    );
  const workAs = (device: SavedDevice) =>
    workWith(device, device.deviceId, { device, sourceEnv: device.name });

  /** Under a lock, so that two hooks at once make one device. */
  const enroll = () =>
    withLock(devicePath(env, url), signal, async () => {
      const other = readDevice(env, url);
      if (other && other.deviceId !== saved?.deviceId) return other;
      const { privateKey, publicKey } = generateDeviceKey();
      const request = {
        name: "authkey",
        publicKey,
        agent: DEFAULT_AGENT,
        authkey,
        formerDeviceId: saved?.deviceId,
      };
      const { deviceId = "", name = "" } = await call(undefined, ({ enrollment }) =>
        enrollment.enroll(request, { signal }),
      );
      const device = { url, deviceId, name, privateKey, allowCleartext };
      await saveDevice(env, device);
      await saveAccess(env, device, { scope: "sync", authkeySha256 });
      return device;
    });

  if (token) return workWith({ token }, token, { sourceEnv: machine });
  // An authkey is of one server. So the device that it made at another address is this machine's here too, revoked or not.
  const moved = !saved && authkey && savedDevices(env).find((device) => !hasNewAuthkey(device));
  if (moved) saved = await moveDevice(env, moved, { url, allowCleartext });
  if (saved) {
    try {
      if (hasNewAuthkey(saved)) {
        // Otherwise an authkey that was merely renewed would undo a revocation that came after it.
        const own = await call(saved, ({ enrollment }) => enrollment.getOwnDevice({}, { signal }));
        await saveAccess(env, saved, { ...accessOf(own), authkeySha256 });
      }
      return await workAs(saved);
    } catch (error) {
      if (!(error instanceof RecallError && ["unknown_device", "device_revoked"].includes(error.reason)))
        throw error;
      if (error.reason === "unknown_device" && !authkey)
        throw unknownDevice(url, readMembership(env)?.person);
      if (error.reason === "device_revoked" && !hasNewAuthkey(saved))
        throw revokedDevice(saved, Boolean(authkey));
    }
  }
  if (authkey) return workAs(await enroll());
  throw new Error(`this machine has no key for ${url}; run 'recall connect ${url}', or set RECALL_AUTHKEY`);
}

function unknownDevice(url: string, person?: string): RecallError {
  // A code that the owner approves would make a member's machine the owner's.
  const remedy = person
    ? `run 'recall connect ${url}' and approve the code on another machine of ${person}'s, never on the owner's. ` +
      "If it knows none of them, ask the owner to invite you again, and add --invite SECRET"
    : `to adopt it, run 'recall connect ${url}'`;
  return new RecallError(
    "unknown_device",
    `${url} does not know this machine: it is a different server, or was restored to an earlier time. ` +
      `Your notes are untouched; ${remedy}`,
  );
}

function revokedDevice({ url, name }: SavedDevice, hasAuthkey: boolean): RecallError {
  const byAuthkey = hasAuthkey ? "put a new one from 'recall authkey create' in RECALL_AUTHKEY, or " : "";
  return new RecallError(
    "device_revoked",
    `this machine, ${name}, has been revoked${hasAuthkey ? ", and the authkey that it had does not bring it back" : ""}. ` +
      `Your notes are untouched; to sync again, ${byAuthkey}run 'recall connect ${url}'`,
  );
}
