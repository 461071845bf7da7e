import type { EnrollmentService } from "../../../../gen/recall/v1/enrollment_service_pb.js";
import { newId } from "../../../protocol/ids.js";
import { visibleName } from "../../../protocol/names.js";
import { invalid, Refusal } from "../../../protocol/refusal.js";
import { sha256 } from "../../../protocol/sha256.js";
import { readAlike } from "../../../protocol/skeletons.js";
import {
  type AuthkeyRow,
  type CredentialTable,
  findAuthkey,
  findToken,
  insertAuthkey,
  insertToken,
  leafLimits,
  liveDevicesOf,
  liveTokens,
  replaceLimits,
  revokeAuthkey,
  revokeToken,
  type TokenRow,
} from "../../../store/credentials.js";
import { findDevice } from "../../../store/devices.js";
import type { Reader } from "../../../store/sql.js";
import type { Context } from "../../context.js";
import type { Handlers } from "../../operation.js";
import { credentialPage, parseExpiry, parseLimits, parseScope } from "./fields.js";

const USUAL_MAX_DEVICES = 25;

/** Authkeys and named tokens: secrets that are shown once and stored as hashes. Also any credential's limits. */
export function secretHandlers({ store: { db } }: Context) {
  return {
    createAuthkey({ ephemeral = true, maxDevices = USUAL_MAX_DEVICES, ...request }, call) {
      const tag = visibleName("tag", request.tag, { min: 0, max: 32 });
      const limits = parseLimits(request.limits, "sync");
      if (maxDevices < 1) throw invalid("max_devices must be at least 1");
      return call.write((tx) => {
        const [id, key] = [newId("authkey"), newId("authkeySecret")];
        const expiresAt = parseExpiry(request.expiresInDays, tx.at);
        const authkey = { id, tag, ephemeral, maxDevices, limits, createdAt: tx.at, expiresAt };
        insertAuthkey(tx, { ...authkey, secretSha256: sha256(key) });
        tx.record({
          action: "authkey_create",
          subject: { authkey_id: id, tag, ephemeral, max_devices: maxDevices, limits: leafLimits(limits) },
        });
        return { authkey, key };
      });
    },

    listAuthkeys(request, call) {
      const { items, nextPageToken } = credentialPage<AuthkeyRow>(db, "authkeys", request, call);
      return { authkeys: items, nextPageToken };
    },

    revokeAuthkey: ({ authkeyId, revokeDevices }, call) =>
      call.write((tx) => {
        if (!findAuthkey(tx, authkeyId)) {
          throw new Refusal("not_found", "no authkey has that id; 'recall authkey list' shows their ids");
        }
        const revokedDevices = revokeAuthkey(tx, authkeyId, revokeDevices);
        return { authkey: findAuthkey(tx, authkeyId), revokedDevices };
      }),

    createToken(request, call) {
      const name = visibleName("name", request.name);
      const scope = parseScope(request.scope, ["sync", "admin"]);
      const limits = parseLimits(request.limits, scope);
      return call.write((tx) => {
        if (liveTokens(tx, tx.at).some((token) => readAlike(token.name, name))) {
          throw new Refusal(
            "name_taken",
            "a token whose name reads the same already exists; revoke it, or use another name",
          );
        }
        const [id, secret] = [newId("token"), newId("tokenSecret")];
        const expiresAt = parseExpiry(request.expiresInDays, tx.at);
        const token = { id, name, scope, limits, createdAt: tx.at, expiresAt };
        insertToken(tx, { ...token, secretSha256: sha256(secret) });
        tx.record({
          action: "token_create",
          subject: { token_id: id, name, scope, expires_at: expiresAt, limits: leafLimits(limits) },
        });
        return { token, secret };
      });
    },

    listTokens(request, call) {
      const { items, nextPageToken } = credentialPage<TokenRow>(db, "tokens", request, call);
      return { tokens: items, nextPageToken };
    },

    revokeToken: ({ tokenId }, call) =>
      call.write((tx) => {
        const token = findToken(tx, tokenId);
        if (!token)
          throw new Refusal("not_found", "no token has that id; 'recall token list' shows their ids");
        return { token: revokeToken(tx, token) };
      }),

    setLimits: ({ id, ...request }, call) =>
      call.write((tx) => {
        const { table, scope } = findLive(tx, id);
        const limits = parseLimits(request.limits, scope);
        const devices = table === "authkeys" ? liveDevicesOf(tx, id) : [];
        const changed = [
          replaceLimits(tx, table, id, limits),
          ...devices.map((device) => replaceLimits(tx, "devices", device, limits)),
        ];
        if (changed.includes(true)) {
          const subject = { id, limits: leafLimits(limits) ?? { projects: [], read_only: false }, devices };
          tx.record({ action: "limits_set", subject });
        }
        return {};
      }),
  } satisfies Partial<Handlers<typeof EnrollmentService>>;
}

function findLive(db: Reader, id: string): { table: CredentialTable; scope: string } {
  const [device, token, authkey] = [findDevice(db, id), findToken(db, id), findAuthkey(db, id)];
  if (device && !device.revokedAt) return { table: "devices", scope: device.scope };
  if (token && !token.revokedAt) return { table: "tokens", scope: token.scope };
  if (authkey && !authkey.revokedAt) return { table: "authkeys", scope: "sync" };
  throw new Refusal("not_found", "no live device, authkey or token has that id; list them to see their ids");
}
