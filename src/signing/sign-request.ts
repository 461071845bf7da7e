import { hash, type KeyObject, sign } from "node:crypto";
import { uniqueId } from "./unique-id.js";

/** What every signature must cover. */
export const COMPONENTS = ["@method", "@authority", "@path", "@query", "content-digest", "recall-protocol"];

/** The parts of a request that a signature can cover, raw as they are on the wire. */
export interface SignedParts {
  method: string;
  authority: string;
  path: string;
  /** With its `?`, or empty. */
  query: string;
  header(lowercaseName: string): string | undefined;
}

/** A component's value, or undefined if the request has no such thing. */
export function componentValue(request: SignedParts, name: string): string | undefined {
  switch (name) {
    case "@method":
      return request.method;
    case "@authority":
      return request.authority
        .trim()
        .toLowerCase()
        .replace(/:(443|80)$/, "");
    case "@path":
      return request.path;
    case "@query":
      return request.query || "?";
    default:
      return request.header(name)?.trim();
  }
}

/** The text that is signed (RFC 9421, section 2.5). `parameters` is the serialised list of components. */
export function signatureBase(request: SignedParts, components: string[], parameters: string): string {
  const lines = components.map((name) => `"${name}": ${componentValue(request, name)}\n`);
  return `${lines.join("")}"@signature-params": ${parameters}`;
}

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
