import { createPrivateKey, createPublicKey, generateKeyPairSync, hash, type KeyObject } from "node:crypto";

const FIELD_PRIME = 2n ** 255n - 19n;
const ORDER_8_Y = 0x7a03ac9277fdc74ec6cc392cfa53202a0f67100d760b3cba4fd84d3d706a17c7n;
/** The y coordinates of the eight points of small order. A signature by such a key fits many messages. */
const SMALL_ORDER_Y = [0n, 1n, FIELD_PRIME - 1n, ORDER_8_Y, FIELD_PRIME - ORDER_8_Y];

/** Every signed request and every signed leaf needs its device's key, so each is parsed once. */
const parsedKeys = new Map<string, KeyObject>();
const MAX_PARSED_KEYS = 2000;

/** The private key is PKCS#8 PEM, and the public key is as `parsePublicKey` reads it. */
export function generateDeviceKey(): { privateKey: string; publicKey: string } {
  const { privateKey, publicKey } = generateKeyPairSync("ed25519", {
    privateKeyEncoding: { type: "pkcs8", format: "pem" },
    publicKeyEncoding: { type: "spki", format: "der" },
  });
  return { privateKey, publicKey: publicKey.subarray(-32).toString("base64url") };
}

/** Reads a private key as `generateDeviceKey` writes it. */
export function parsePrivateKey(pem: string): KeyObject {
  try {
    const key = createPrivateKey(pem);
    if (key.asymmetricKeyType !== "ed25519") throw new TypeError(`it is ${key.asymmetricKeyType}`);
    return key;
  } catch (cause) {
    throw new TypeError("this device's key is not Ed25519 in PKCS#8 PEM; enroll the device again", { cause });
  }
}

/** Whether 32 bytes encode a point canonically, and not one of small order. OpenSSL checks neither. */
export function isStrongPoint(bytes: Uint8Array): boolean {
  const y = BigInt.asUintN(255, BigInt(`0x${Buffer.from(bytes).reverse().toString("hex")}`));
  return y < FIELD_PRIME && !SMALL_ORDER_Y.includes(y);
}

/** Reads 32 bytes of unpadded base64url. Undefined for any other spelling, and for a weak key. */
export function parsePublicKey(text: string): KeyObject | undefined {
  if (parsedKeys.has(text)) return parsedKeys.get(text);
  const bytes = Buffer.from(text, "base64url");
  if (bytes.length !== 32 || bytes.toString("base64url") !== text || !isStrongPoint(bytes)) return undefined;
  const key = createPublicKey({ key: { kty: "OKP", crv: "Ed25519", x: text }, format: "jwk" });
  if (parsedKeys.size >= MAX_PARSED_KEYS) parsedKeys.clear();
  parsedKeys.set(text, key);
  return key;
}

/** What a person compares between two screens. */
export function fingerprint(publicKey: string): string {
  return `SHA256:${hash("sha256", Buffer.from(publicKey, "base64url"), "base64").replace(/=$/, "")}`;
}
