import type { EnrollmentService } from "../../../../gen/recall/v1/enrollment_service_pb.js";
import { newId } from "../../../protocol/ids.js";
import { visibleName } from "../../../protocol/names.js";
import { invalid, Refusal } from "../../../protocol/refusal.js";
import { sha256 } from "../../../protocol/sha256.js";
import { readAlike } from "../../../protocol/skeletons.js";
import { type AuthkeyRow, findAuthkey, insertAuthkey, revokeAuthkey } from "../../../store/authkeys.js";
import { leafLimits } from "../../../store/credentials.js";
import { findToken, insertToken, liveTokens, revokeToken, type TokenRow } from "../../../store/tokens.js";
import type { Context } from "../../context.js";
import type { Handlers } from "../../operation.js";
import { credentialPage } from "./credential-page.js";
import { parseExpiry, parseLimits, parseScope } from "./fields.js";

const USUAL_MAX_DEVICES = 25;

/** Authkeys and named tokens: secrets that are shown once and stored as hashes. */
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
  } satisfies Partial<Handlers<typeof EnrollmentService>>;
}
