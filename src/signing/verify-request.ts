import { type KeyObject, verify } from "node:crypto";
import { promisify } from "node:util";
import { type InnerList, isInnerList, parseDictionary, serializeInnerList } from "structured-headers";
import { Refusal, unauthenticated } from "../protocol/refusal.js";
import { isStrongPoint } from "./keys.js";
import { COMPONENTS, componentValue, type SignedParts, signatureBase } from "./sign-request.js";

export const MAX_AGE_SECONDS = 60;
export const MAX_AHEAD_SECONDS = 5;
const MAX_NONCE_CHARACTERS = 128;
/** The base goes into the log for good, so it is bounded and may cover no secret. */
const MAX_BASE_CHARACTERS = 16 * 1024;
const SECRET_HEADERS = ["authorization", "proxy-authorization", "cookie", "x-recall-csrf"];

const verifyOffThread = promisify(verify);

/** Reads the signature labelled `sig1`, far enough to learn whose key to check it with. */
export function parseSignature(header: SignedParts["header"]) {
  const input = member(header, "signature-input", "sig1");
  const [signature] = member(header, "signature", "sig1");
  if (!isInnerList(input) || !(signature instanceof ArrayBuffer)) {
    throw unauthenticated("sig1 must be a list in Signature-Input and a byte sequence in Signature");
  }
  const keyId = input[1].get("keyid");
  if (typeof keyId !== "string") throw unauthenticated("the signature needs a keyid: the device's id");
  return { keyId, input, signature: Buffer.from(signature) };
}

/** Checks all that the headers can show. The caller must still compare `digest` with the body, and spend `nonce`. */
export async function verifySignature(
  { input, signature }: ReturnType<typeof parseSignature>,
  request: SignedParts,
  publicKey: KeyObject,
  now: number,
) {
  const nonce = checkParameters(input[1], Math.floor(now / 1000));
  const base = signatureBase(request, checkComponents(input[0], request), serializeInnerList(input));
  if (base.length > MAX_BASE_CHARACTERS || /[^\x20-\x7e\n\t]/.test(base)) {
    throw unauthenticated("what is signed must be ASCII, and at most 16 KiB; cover fewer headers");
  }
  const [digest] = member(request.header, "content-digest", "sha-256");
  if (!(digest instanceof ArrayBuffer))
    throw unauthenticated("Content-Digest must give sha-256 as a byte sequence");

  const wellFormed = signature.length === 64 && isStrongPoint(signature.subarray(0, 32));
  if (!wellFormed || !(await verifyOffThread(null, Buffer.from(base), publicKey, signature))) {
    throw unauthenticated(
      "the signature does not match; check the key, and that no proxy rewrites the Host header or the path",
    );
  }
  return {
    base,
    signature: signature.toString("base64"),
    nonce,
    digest: Buffer.from(digest).toString("base64"),
  };
}

function member(header: SignedParts["header"], name: string, key: string) {
  try {
    const found = parseDictionary(header(name) ?? "").get(key);
    if (found) return found;
  } catch {
    throw unauthenticated(`the ${name} header is not an RFC 8941 dictionary`);
  }
  throw unauthenticated(`the ${name} header is missing, or has no ${key}`);
}

/** Returns the nonce. */
function checkParameters(parameters: InnerList[1], nowSeconds: number): string {
  // Anything else could be read in two ways once it is in the log.
  for (const value of parameters.values()) {
    if (typeof value === "string" ? /[;"\\]/.test(value) : !Number.isInteger(value)) {
      throw unauthenticated('signature parameters must be integers, or strings without ; " or \\');
    }
  }
  const { created, expires = nowSeconds, nonce, alg = "ed25519" } = Object.fromEntries(parameters);
  if (alg !== "ed25519") throw unauthenticated("the signature's alg must be ed25519");
  if (typeof nonce !== "string" || nonce.length < 1 || nonce.length > MAX_NONCE_CHARACTERS) {
    throw unauthenticated(`the signature needs a nonce of 1 to ${MAX_NONCE_CHARACTERS} characters`);
  }
  if (typeof created !== "number" || typeof expires !== "number") {
    throw unauthenticated("the signature needs created, and any expires, in Unix seconds");
  }
  const age = nowSeconds - created;
  if (age > MAX_AGE_SECONDS || -age > MAX_AHEAD_SECONDS) {
    const offset = `${Math.abs(age)} s ${age > 0 ? "behind" : "ahead of"}`;
    throw new Refusal(
      "clock_skew",
      `this machine's clock is ${offset} the server's; set the clock and try again`,
    );
  }
  if (expires < nowSeconds)
    throw new Refusal("clock_skew", "the signature has expired; check the clock, and sign again");
  return nonce;
}

function checkComponents(items: InnerList[0], request: SignedParts): string[] {
  const names = items.map(([name, parameters]) => {
    if (
      typeof name !== "string" ||
      parameters.size > 0 ||
      !(COMPONENTS.includes(name) || /^[a-z0-9_-]+$/.test(name))
    ) {
      throw unauthenticated("a signature may cover the required components and lowercase header names only");
    }
    if (SECRET_HEADERS.includes(name))
      throw unauthenticated("a signature is logged, so it may not cover a credential");
    if (componentValue(request, name) === undefined)
      throw unauthenticated("the signature covers a header that was not sent");
    return name;
  });
  if (new Set(names).size < names.length || !COMPONENTS.every((name) => names.includes(name))) {
    throw unauthenticated(`the signature must cover each of ${COMPONENTS.join(" ")} once`);
  }
  return names;
}
