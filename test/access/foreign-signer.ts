import { createHash, createPrivateKey, randomBytes } from "node:crypto";
import { createSigner, httpbis } from "http-message-signatures";

export const FIELDS = ["@method", "@authority", "@path", "@query", "content-digest", "recall-protocol"];

/** Signs with a library that shares no code with Recall. `parameters` overrides those of the signature. */
export async function foreignHeaders(server, { credential }, route, body = "", options = {}) {
  const { fields = FIELDS, headers, name = "sig1", ...parameters } = options;
  const [method, path] = route.split(" ");
  const paramValues = {
    nonce: randomBytes(12).toString("hex"),
    created: new Date(server.clock.now()),
    keyid: credential.deviceId,
    ...parameters,
  };
  const key = createSigner(createPrivateKey(credential.privateKey), "ed25519");
  const digest = `sha-256=:${createHash("sha256").update(body).digest("base64")}:`;
  const signed = await httpbis.signMessage(
    { key, name, fields, params: Object.keys(paramValues), paramValues },
    {
      method,
      url: server.url + path,
      headers: { "recall-protocol": "1", "content-digest": digest, ...headers },
    },
  );
  return signed.headers;
}
