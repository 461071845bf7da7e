import { createPrivateKey, createPublicKey, generateKeyPairSync, hash, sign, verify } from "node:crypto";

/** The signed-note format's type byte for Ed25519. */
const ED25519 = Buffer.of(1);

const keyId = (name: string, typedKey: Buffer) =>
  hash("sha256", Buffer.concat([Buffer.from(`${name}\n`), typedKey]), "buffer").subarray(0, 4);

/** A new private key, as PKCS#8 PEM. */
export function generateCheckpointKey(): string {
  return generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" }).toString();
}

/** Signs C2SP checkpoints. The log's name comes from its key, so it is the same at any address. */
export function createCheckpointSigner(pem: string) {
  const privateKey = createPrivateKey(pem);
  const publicKey = Buffer.from(privateKey.export({ format: "jwk" }).x ?? "", "base64url");
  const name = `recall/${hash("sha256", publicKey, "hex").slice(0, 16)}`;
  const typedKey = Buffer.concat([ED25519, publicKey]);
  const id = keyId(name, typedKey);
  return {
    verifierKey: `${name}+${id.toString("hex")}+${typedKey.toString("base64")}`,
    sign(size: number, root: Uint8Array): string {
      const text = `${name}\n${size}\n${Buffer.from(root).toString("base64")}\n`;
      const signature = Buffer.concat([id, sign(null, Buffer.from(text), privateKey)]);
      return `${text}\n— ${name} ${signature.toString("base64")}\n`;
    },
  };
}

/** The size and root in a signed note, if that key signed it. */
export function openCheckpoint(
  signedNote: string,
  verifierKey: string,
): { size: number; root: Buffer } | undefined {
  const [, name, id, key] = /^([^+\s]+)\+([0-9a-f]{8})\+([\w+/]{44})$/.exec(verifierKey) ?? [];
  const [, text, origin, size, root, signer, signed] =
    /^((\S+)\n(0|[1-9]\d{0,14})\n([\w+/]{43}=)\n)\n— (\S+) ([\w+/]{91}=)\n$/.exec(signedNote) ?? [];
  if (!name || !key || !text || !root || !signed || origin !== name || signer !== name) return undefined;

  const typedKey = Buffer.from(key, "base64");
  const signature = Buffer.from(signed, "base64");
  const ids = [keyId(name, typedKey), signature.subarray(0, 4)];
  if (typedKey[0] !== ED25519[0] || ids.some((bytes) => bytes.toString("hex") !== id)) return undefined;

  const x = typedKey.subarray(1).toString("base64url");
  const publicKey = createPublicKey({ key: { kty: "OKP", crv: "Ed25519", x }, format: "jwk" });
  if (!verify(null, Buffer.from(text), publicKey, signature.subarray(4))) return undefined;
  return { size: Number(size), root: Buffer.from(root, "base64") };
}
