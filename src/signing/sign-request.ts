import { hash, type KeyObject, sign } from "node:crypto";
import { COMPONENTS, signatureBase } from "./signature-base.js";
import { uniqueId } from "./unique-id.js";

export interface RequestToSign {
  method: string;
  url: URL;
  /** The exact bytes that will be sent. */
  body: Uint8Array;
  keyId: string;
  privateKey: KeyObject;
  /** Milliseconds since 1970. */
  now: number;
  nonce?: string;
}

const COVERED = `(${COMPONENTS.map((name) => `"${name}"`).join(" ")})`;

/** Returns the four headers that sign a request. They are good for one attempt. */
export function signRequest({
  method,
  url,
  body,
  keyId,
  privateKey,
  now,
  nonce = uniqueId(),
}: RequestToSign): Record<string, string> {
  const headers: Record<string, string> = {
    "recall-protocol": "1",
    "content-digest": `sha-256=:${hash("sha256", body, "base64")}:`,
  };
  const parameters = `${COVERED};created=${Math.floor(now / 1000)};keyid="${keyId}";nonce="${nonce}";alg="ed25519"`;
  const request = {
    method,
    authority: url.host,
    path: url.pathname,
    query: url.search,
    header: (name: string) => headers[name],
  };
  const signature = sign(null, Buffer.from(signatureBase(request, COMPONENTS, parameters)), privateKey);
  return {
    ...headers,
    "signature-input": `sig1=${parameters}`,
    signature: `sig1=:${signature.toString("base64")}:`,
  };
}
