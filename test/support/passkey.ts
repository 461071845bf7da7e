import { createHash, generateKeyPairSync, randomBytes, sign } from "node:crypto";
import { createClient } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-web";
import { isoCBOR } from "@simplewebauthn/server/helpers";
import { AdminService } from "../../gen/recall/v1/admin_service_pb.js";
import { ErrorDetailSchema } from "../../gen/recall/v1/error_pb.js";
import { offerBootstrap } from "../../src/server/services/passkeys.js";

const [PRESENT, VERIFIED, ATTESTED] = [0x01, 0x04, 0x40];
const digest = (data) => createHash("sha256").update(data).digest();
const text = (bytes) => Buffer.from(bytes).toString("base64url");

/** An authenticator with one key. It answers a ceremony as a browser would, unless `changes` say otherwise. */
export function createAuthenticator(server, { counts = true } = {}) {
  const { privateKey, publicKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const rawId = randomBytes(16);
  let counter = 0;
  let userHandle;

  function parts(type, ceremony, changes, flags = 0) {
    const options = JSON.parse(ceremony.optionsJson);
    const { origin = server.context.config.publicUrl ?? server.url.replace("127.0.0.1", "localhost") } =
      changes;
    const { verified = true, signCount = counts ? ++counter : 0 } = changes;
    const state = Buffer.from([PRESENT | (verified ? VERIFIED : 0) | flags, 0, 0, 0, 0]);
    state.writeUInt32BE(signCount, 1);
    return {
      options,
      clientData: Buffer.from(JSON.stringify({ type, challenge: options.challenge, origin })),
      authData: Buffer.concat([digest(options.rpId ?? options.rp.id), state]),
    };
  }

  const answer = (ceremony, response, clientExtensionResults = {}) => ({
    ceremonyId: ceremony.id,
    credentialJson: JSON.stringify({
      id: text(rawId),
      rawId: text(rawId),
      type: "public-key",
      response,
      clientExtensionResults,
    }),
  });

  return {
    id: text(rawId),

    register({ ceremony }, changes = {}) {
      const { options, clientData, authData } = parts("webauthn.create", ceremony, changes, ATTESTED);
      userHandle = options.user.id;
      const { x, y } = publicKey.export({ format: "jwk" });
      const point = (coordinate) => new Uint8Array(Buffer.from(coordinate, "base64url"));
      const key = isoCBOR.encode(
        new Map().set(1, 2).set(3, -7).set(-1, 1).set(-2, point(x)).set(-3, point(y)),
      );
      const attested = Buffer.concat([
        authData,
        Buffer.alloc(16),
        Buffer.from([0, rawId.length]),
        rawId,
        key,
      ]);
      const attestation = new Map()
        .set("fmt", "none")
        .set("attStmt", new Map())
        .set("authData", new Uint8Array(attested));
      const response = {
        clientDataJSON: text(clientData),
        attestationObject: text(isoCBOR.encode(attestation)),
      };
      return answer(ceremony, response, { credProps: { rk: changes.discoverable ?? true } });
    },

    signIn({ ceremony }, changes = {}) {
      const { clientData, authData } = parts("webauthn.get", ceremony, changes);
      return answer(ceremony, {
        clientDataJSON: text(clientData),
        authenticatorData: text(authData),
        signature: text(
          sign("sha256", Buffer.concat([authData, digest(clientData)]), changes.key ?? privateKey),
        ),
        userHandle: changes.userHandle ?? userHandle,
      });
    },
  };
}

/** What a browser keeps between requests: its cookie and CSRF token, both in `headers`. */
export function createVisitor(server) {
  const headers = {};
  const transport = createConnectTransport({
    baseUrl: server.url,
    async fetch(url, init) {
      const sent = { ...Object.fromEntries(init.headers), ...headers, connection: "close" };
      const response = await fetch(url, { ...init, headers: sent });
      const setCookie = response.headers.get("set-cookie");
      if (setCookie) {
        visitor.setCookie = setCookie;
        headers.cookie = setCookie.split(";")[0];
      }
      return response;
    },
    interceptors: [
      (next) => (request) =>
        next(request).catch((error) => {
          throw Object.assign(error, { reason: error.findDetails?.(ErrorDetailSchema)[0]?.reason });
        }),
    ],
  });
  const admin = createClient(AdminService, transport);
  const visitor = {
    headers,
    admin,
    setCookie: undefined,
    client: (service) => createClient(service, transport),

    async signIn(authenticator, changes = {}) {
      const answer = authenticator.signIn(await admin.startSignIn({}), changes);
      headers["x-recall-csrf"] = (await admin.finishSignIn(answer)).csrfToken;
      return visitor;
    },

    async addPasskey(name = "", authenticator = createAuthenticator(server)) {
      await admin.finishAddPasskey({ ...authenticator.register(await admin.startAddPasskey({})), name });
      return authenticator;
    },
  };
  return visitor;
}

/** Registers the first passkey and signs in. The result is the visitor, with its `authenticator`. */
export async function signInOwner(server, authenticator = createAuthenticator(server)) {
  const started = await server.root.admin.startBootstrap({
    bootstrapCode: await offerBootstrap(server.context),
  });
  await server.root.admin.finishBootstrap(authenticator.register(started));
  return Object.assign(await createVisitor(server).signIn(authenticator), { authenticator });
}
