import { createPublicKey, hash, verify } from "node:crypto";
import test from "ava";
import {
  createCheckpointSigner,
  generateCheckpointKey,
  openCheckpoint,
} from "../../src/audit/signed-checkpoint.js";

const pem = generateCheckpointKey();
const signer = createCheckpointSigner(pem);
const root = hash("sha256", "root", "buffer");
const note = signer.sign(42, root);

test("a checkpoint is a C2SP signed note, which the public key alone can check", (t) => {
  const [origin, size, rootLine, blank, signatureLine, end] = note.split("\n");
  t.deepEqual([size, rootLine, blank, end], ["42", root.toString("base64"), "", ""]);
  const [dash, name, signed] = signatureLine.split(" ");
  t.deepEqual([dash, name], ["—", origin]);

  const publicKey = createPublicKey(pem);
  const typedKey = Buffer.concat([
    Buffer.of(1),
    Buffer.from(publicKey.export({ format: "jwk" }).x, "base64url"),
  ]);
  const keyId = hash("sha256", Buffer.concat([Buffer.from(`${name}\n`), typedKey]), "hex").slice(0, 8);
  const bytes = Buffer.from(signed, "base64");
  t.is(bytes.toString("hex", 0, 4), keyId);
  t.true(verify(null, Buffer.from(`${origin}\n${size}\n${rootLine}\n`), publicKey, bytes.subarray(4)));
  t.is(signer.verifierKey, `${name}+${keyId}+${typedKey.toString("base64")}`);
});

test("a note opens under its own key only", (t) => {
  t.deepEqual(openCheckpoint(note, signer.verifierKey), { size: 42, root });
  t.is(openCheckpoint(note, createCheckpointSigner(generateCheckpointKey()).verifierKey), undefined);
  t.is(openCheckpoint(note, "not a key"), undefined);
});

test("a note with any character changed does not open", (t) => {
  // Short of the last base64 digit, whose lowest bits carry nothing.
  for (let at = 0; at < note.length - "A=\n".length; at++) {
    const changed = note.slice(0, at) + (note[at] === "7" ? "8" : "7") + note.slice(at + 1);
    t.is(openCheckpoint(changed, signer.verifierKey), undefined, changed);
  }
});
