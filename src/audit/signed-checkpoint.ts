import { createPrivateKey, createPublicKey, generateKeyPairSync, hash, sign, verify } from "node:crypto";

/** The signed-note format's type byte for Ed25519. */
const ED25519 = Buffer.of(1);

/** The format asks for room for 16 signatures, and a post-quantum one takes 7 KB in base64. */
const MAX_SIGNATURES = 100;
const MAX_NOTE_BYTES = 1024 * 1024;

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
    prove: (challenge: Uint8Array) => sign(null, proofText(challenge), privateKey),
  };
}

/** No checkpoint starts this way, so whoever chooses the challenge cannot have one signed. */
const proofText = (challenge: Uint8Array) => Buffer.concat([Buffer.from("recall key proof\n"), challenge]);

/** Whether the holder of that key has answered the challenge. Anybody could repeat a checkpoint that it once signed. */
export function isKeyProof(proof: Uint8Array, challenge: Uint8Array, verifierKey: string): boolean {
  const key = parseVerifierKey(verifierKey);
  return key !== undefined && verify(null, proofText(challenge), key.publicKey, proof);
}

/**
 * The size and root in a signed note, if that key signed it. Signatures by other keys, such as a witness's, and
 * extension lines are passed over. One that claims to be by this key and does not verify spoils the note.
 */
export function openCheckpoint(
  signedNote: string,
  verifierKey: string,
): { size: number; root: Buffer } | undefined {
  const [key, note] = [parseVerifierKey(verifierKey), parseNote(signedNote)];
  if (!key || !note) return undefined;

  const text = Buffer.from(note.text);
  const own = note.signatures.filter(({ name, id }) => name === key.name && id.equals(key.id));
  if (own.length === 0 || !own.every(({ bytes }) => verify(null, text, key.publicKey, bytes)))
    return undefined;

  const [origin, size = "", rootLine = "", ...extensions] = note.text.slice(0, -1).split("\n");
  const root = parseBase64(rootLine);
  const isSize = /^(0|[1-9]\d*)$/.test(size) && Number.isSafeInteger(Number(size));
  if (origin !== key.name || !isSize || root?.length !== 32 || extensions.includes("")) return undefined;
  return { size: Number(size), root };
}

function parseVerifierKey(verifierKey: string) {
  const [, name, hexId, base64 = ""] = /^([^+\s]+)\+([0-9a-f]{8})\+(.{44})$/.exec(verifierKey) ?? [];
  const typedKey = parseBase64(base64);
  if (!name || typedKey?.length !== 33 || typedKey[0] !== ED25519[0]) return undefined;
  const id = keyId(name, typedKey);
  if (id.toString("hex") !== hexId) return undefined;
  const x = typedKey.subarray(1).toString("base64url");
  return { name, id, publicKey: createPublicKey({ key: { kty: "OKP", crv: "Ed25519", x }, format: "jwk" }) };
}

/** Splits a note at its last empty line. Undefined unless all of it is well formed, whoever signed. */
function parseNote(note: string) {
  // The format allows no ASCII control character but the line feed, and UTF-8 has no lone surrogate.
  if (Buffer.byteLength(note) > MAX_NOTE_BYTES || /[^\n -\u{10ffff}]|\p{Cs}/u.test(note)) return undefined;
  const split = note.lastIndexOf("\n\n");
  const lines = note.slice(split + 2).split("\n");
  if (split < 0 || lines.pop() !== "" || lines.length > MAX_SIGNATURES) return undefined;

  const signatures = [];
  for (const line of lines) {
    const [, name, base64 = ""] = /^— ([^+\p{White_Space}]+) (\S+)$/u.exec(line) ?? [];
    const signed = parseBase64(base64);
    if (!name || !signed || signed.length <= 4) return undefined;
    signatures.push({ name, id: signed.subarray(0, 4), bytes: signed.subarray(4) });
  }
  return { text: note.slice(0, split + 1), signatures };
}

/** Node's decoder skips what is not base64, and takes the URL-safe letters too. */
function parseBase64(text: string): Buffer | undefined {
  return text.length % 4 === 0 && /^[A-Za-z0-9+/]+={0,2}$/.test(text)
    ? Buffer.from(text, "base64")
    : undefined;
}
