import { isDeepStrictEqual } from "node:util";
import type { Limits as LimitsMessage } from "../../../gen/recall/v1/credential_pb.js";
import type { EnrollmentService } from "../../../gen/recall/v1/enrollment_service_pb.js";
import { DAY_MS, isoTime } from "../../platform/clock.js";
import { newId } from "../../protocol/ids.js";
import { MAX_CREDENTIAL_DAYS } from "../../protocol/limits.js";
import { visibleName } from "../../protocol/names.js";
import { checkPatterns } from "../../protocol/project-patterns.js";
import { invalid, notFound, Refusal } from "../../protocol/refusal.js";
import { sha256 } from "../../protocol/sha256.js";
import { readAlike } from "../../protocol/skeletons.js";
import { fingerprint } from "../../signing/keys.js";
import {
  type AuthkeyRow,
  type CredentialRow,
  type CredentialTable,
  findAuthkey,
  findToken,
  insertAuthkey,
  insertToken,
  type Limits,
  leafLimits,
  listCredentials,
  liveTokens,
  revokeAuthkey,
  revokeToken,
  setLimits,
  type TokenRow,
} from "../../store/credentials.js";
import {
  type DeviceRow,
  findDevice,
  findLookAlike,
  renameDevice,
  revokeDevice,
} from "../../store/devices.js";
import { lostDevices } from "../../store/lost-devices.js";
import { membershipOf } from "../../store/people.js";
import type { Page, Reader } from "../../store/sql.js";
import type { Context } from "../context.js";
import type { Call, Handlers } from "../operation.js";
import { newestFirst, type PageRequest } from "./paging.js";

const USUAL_MAX_DEVICES = 25;

type ListRequest = PageRequest & { everyone: boolean };

/** Devices, and the two kinds of secret that are shown once and stored as hashes: authkeys and named tokens. */
export function credentialHandlers(context: Context) {
  const { db } = context.store;

  /** Plain routes have no paging, and so get every row. */
  function readPage<Row extends CredentialRow>(table: CredentialTable, request: ListRequest, call: Call) {
    const whose = { person: call.caller.person, everyone: request.everyone };
    if (whose.person && whose.everyone)
      throw new Refusal("forbidden", "only the owner lists everyone's credentials");
    const size = call.plain ? Number.MAX_SAFE_INTEGER - 1 : undefined;
    const read = (page: Page) => listCredentials<Row>(db, table, whose, page);
    return newestFirst(request, read, ({ position }) => position, size);
  }

  async function revoke(call: Call, id: string) {
    const device = await call.write((tx) => {
      const device = mayRevoke(call, findDevice(tx, id)) && revokeDevice(tx, id);
      if (!device) throw notFound("there is no such device; 'recall devices list' shows their ids");
      return device;
    });
    if (device.scope === "worker") await context.merges.drain();
    return { device: toDevice(device) };
  }

  return {
    getOwnDevice(_, call) {
      const { id, name, scope, ephemeral, limits, authkeyId } = ownDevice(call);
      const authkeyExpiresAt = authkeyId && findAuthkey(db, authkeyId)?.expiresAt;
      const membership = membershipOf(db, call.caller);
      return { deviceId: id, name, scope, ephemeral, limits, authkeyExpiresAt, membership };
    },

    listDevices(request, call) {
      const { items, nextPageToken } = readPage<DeviceRow>("devices", request, call);
      const isListed = ({ person }: DeviceRow) => request.everyone || person === call.caller.person;
      const lost = request.pageToken ? [] : lostDevices(db).filter(isListed);
      return { devices: items.map(toDevice), nextPageToken, lostDevices: lost.map(toDevice) };
    },

    revokeDevice: ({ deviceId }, call) => revoke(call, deviceId),

    revokeOwnDevice: (_, call) => revoke(call, ownDevice(call).id),

    renameDevice(request, call) {
      const name = visibleName("name", request.name);
      return call.write((tx) => {
        const device = findDevice(tx, request.deviceId);
        if (!device || device.revokedAt || device.person !== call.caller.person)
          throw notFound("no live device of yours has that id; 'recall devices list' shows their ids");
        const other = findLookAlike(tx, name, device.person, device.id);
        if (other) {
          const problem = `the device ${other.name} has or had a name that reads the same; use another, or revoke that device`;
          throw new Refusal("name_taken", problem);
        }
        return { device: toDevice(renameDevice(tx, device, name)) };
      });
    },

    createAuthkey({ ephemeral = true, maxDevices = USUAL_MAX_DEVICES, ...request }, call) {
      const tag = visibleName("tag", request.tag, { min: 0, max: 32 });
      const limits = parseLimits(request.limits, "sync");
      if (maxDevices < 1) throw invalid("max_devices must be at least 1");
      return call.write((tx) => {
        const [id, key] = [newId("authkey"), newId("authkeySecret")];
        const expiresAt = parseExpiry(request.expiresInDays, tx.at);
        const { person } = call.caller;
        const authkey = { id, person, tag, ephemeral, maxDevices, limits, createdAt: tx.at, expiresAt };
        insertAuthkey(tx, { ...authkey, secretSha256: sha256(key) });
        tx.record({
          action: "authkey_create",
          subject: {
            authkey_id: id,
            tag,
            ephemeral,
            max_devices: maxDevices,
            limits: leafLimits(limits),
            person,
          },
        });
        return { authkey, key };
      });
    },

    listAuthkeys(request, call) {
      const { items, nextPageToken } = readPage<AuthkeyRow>("authkeys", request, call);
      return { authkeys: items, nextPageToken };
    },

    revokeAuthkey: ({ authkeyId, revokeDevices }, call) =>
      call.write((tx) => {
        if (!mayRevoke(call, findAuthkey(tx, authkeyId))) {
          throw notFound("no authkey has that id; 'recall authkey list' shows their ids");
        }
        const revokedDevices = revokeAuthkey(tx, authkeyId, revokeDevices);
        return { authkey: findAuthkey(tx, authkeyId), revokedDevices };
      }),

    createToken(request, call) {
      const name = visibleName("name", request.name);
      const { person } = call.caller;
      const scope = parseScope(request.scope, person);
      const limits = parseLimits(request.limits, scope);
      return call.write((tx) => {
        if (liveTokens(tx, tx.at, person).some((token) => readAlike(token.name, name))) {
          throw new Refusal(
            "name_taken",
            "a token whose name reads the same already exists; revoke it, or use another name",
          );
        }
        const [id, secret] = [newId("token"), newId("tokenSecret")];
        const expiresAt = parseExpiry(request.expiresInDays, tx.at);
        const token = { id, person, name, scope, limits, createdAt: tx.at, expiresAt };
        insertToken(tx, { ...token, secretSha256: sha256(secret) });
        tx.record({
          action: "token_create",
          subject: { token_id: id, name, scope, expires_at: expiresAt, limits: leafLimits(limits), person },
        });
        return { token, secret };
      });
    },

    listTokens(request, call) {
      const { items, nextPageToken } = readPage<TokenRow>("tokens", request, call);
      return { tokens: items, nextPageToken };
    },

    async revokeToken({ tokenId }, call) {
      const token = await call.write((tx) => {
        const token = mayRevoke(call, findToken(tx, tokenId)) && revokeToken(tx, tokenId);
        if (!token) throw notFound("no token has that id; 'recall token list' shows their ids");
        return token;
      });
      if (token.scope === "worker") await context.merges.drain();
      return { token };
    },

    setLimits: ({ id, expectedLimits, ...request }, call) =>
      call.write((tx) => {
        const { scope, limits: held } = ownLiveCredential(tx, id, call.caller.person);
        const limits = parseLimits(request.limits, scope);
        if (!expectedLimits || areSame(held, expectedLimits)) setLimits(tx, id, limits);
        // A repeat sets nothing, since one of an authkey's devices may have been narrowed after the first try.
        else if (!areSame(held, limits))
          throw new Refusal("stale_limits", "the limits have changed since you saw them; look at them again");
        return {};
      }),
  } satisfies Partial<Handlers<typeof EnrollmentService>>;
}

function ownDevice({ caller }: Call): DeviceRow {
  if (!caller.device) throw notFound("this credential is not a device; 'recall connect' enrolls one");
  return caller.device;
}

/** To a member, another person's credential does not exist. */
function mayRevoke({ caller }: Call, credential: CredentialRow | undefined): boolean {
  return credential !== undefined && (!caller.person || credential.person === caller.person);
}

export function toDevice(device: DeviceRow) {
  return { ...device, fingerprint: fingerprint(device.publicKey) };
}

/** An authkey's scope is that of the devices that it enrolls. */
function ownLiveCredential(db: Reader, id: string, person: string | undefined) {
  const found = findDevice(db, id) ?? findToken(db, id) ?? findAuthkey(db, id);
  if (found && !found.revokedAt && found.person === person) return { scope: "sync", ...found };
  throw notFound("no live device, authkey or token of yours has that id; list them to see their ids");
}

const SCOPES = ["sync", "admin", "worker"] as const;

export function parseScope(scope: string | undefined, person: string | undefined) {
  const found = SCOPES.find((candidate) => candidate === (scope ?? "sync"));
  if (!found) throw invalid(`scope must be one of ${SCOPES.join(", ")}`);
  if (person && found === "worker")
    throw new Refusal("forbidden", "only the owner has workers; use the sync scope");
  return found;
}

/** Returns undefined when nothing is limited. */
export function parseLimits(limits: LimitsMessage | undefined, scope: string): Limits | undefined {
  if (!limits || (limits.projects.length === 0 && !limits.readOnly)) return undefined;
  if (scope !== "sync") throw invalid("limits apply to the sync scope only; drop them, or use that scope");
  checkPatterns(limits.projects);
  return { projects: limits.projects, readOnly: limits.readOnly };
}

function areSame(a: Limits | undefined, b: Limits | undefined): boolean {
  const valuesOf = (limits?: Limits) => [limits?.projects ?? [], limits?.readOnly ?? false];
  return isDeepStrictEqual(valuesOf(a), valuesOf(b));
}

function parseExpiry(days: number, from: string): string {
  if (days < 1 || days > MAX_CREDENTIAL_DAYS)
    throw invalid(`expires_in_days must be 1 to ${MAX_CREDENTIAL_DAYS}`);
  return isoTime(Date.parse(from) + days * DAY_MS);
}
