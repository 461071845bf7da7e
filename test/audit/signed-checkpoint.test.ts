import { createPublicKey, hash, randomBytes, sign, verify } from "node:crypto";
import test from "ava";
import { verifyExport, writeHeader } from "../../src/audit/export-format.js";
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

const [name, id] = signer.verifierKey.split("+");
const [text, ownLine] = note.split(/(?<=\n)\n/);
const line = (name, id, bytes) =>
  `— ${name} ${Buffer.concat([Buffer.from(id, "hex"), bytes]).toString("base64")}\n`;
const signed = (text) => `${text}\n${line(name, id, sign(null, Buffer.from(text), pem))}`;
const witness = line("witness.example/é", "01020304", randomBytes(72));

test("signatures by other keys and extension lines are passed over", (t) => {
  const postQuantum = line("witness.example/pq", "01020304", randomBytes(4900));
  const notes = {
    "a witness after": note + witness,
    "a witness before": `${text}\n${witness}${ownLine}`,
    "the same name with another id": note + line(name, "00000000", randomBytes(64)),
    "the same id with another name": note + line("other", id, randomBytes(64)),
    "the same signature twice": note + ownLine,
    "a hundred signatures, and large ones": note + postQuantum.repeat(99),
    "extension lines": signed(`${text}Timestamp: 1\n— not a signature\n`) + witness,
  };
  for (const [kind, note] of Object.entries(notes))
    t.deepEqual(openCheckpoint(note, signer.verifierKey), { size: 42, root }, kind);
});

test("a note that breaks the format, or has a bad signature by the known key, does not open", (t) => {
  const forged = line(name, id, randomBytes(64));
  const notes = {
    "only a witness": `${text}\n${witness}`,
    "no signature": `${text}\n`,
    "a bad signature after a good one": note + forged,
    "a bad signature before a good one": `${text}\n${forged}${ownLine}`,
    "a short signature by the known key": note + line(name, id, randomBytes(8)),
    "an extension line that was not signed": `${text}More\n\n${ownLine}`,
    "an empty extension line": signed(`${text}\nMore\n`),
    "a control character": signed(`${text}A\tB\n`),
    "a lone surrogate": signed(`${text}\ud800\n`),
    "another log's name": signed(text.replace(name, "other")),
    "a leading zero": signed(text.replace("\n42\n", "\n042\n")),
    "a size that a number cannot hold": signed(text.replace("\n42\n", `\n${2n ** 53n + 1n}\n`)),
    "a short root": signed(`${name}\n42\nAAAA\n`),
    "a line that is no signature": `${note}witness\n`,
    "a signature that is not base64": `${note}— witness AAAAAAA_\n`,
    "a plus in a key's name": note + line("a+b", "01020304", randomBytes(64)),
    "no last line feed": note.trimEnd(),
    "101 signatures": note + witness.repeat(100),
    "over 1 MiB": signed(`${text}${"x".repeat(1024 * 1024)}\n`),
  };
  for (const [kind, note] of Object.entries(notes))
    t.is(openCheckpoint(note, signer.verifierKey), undefined, kind);
});

test("an export verifies with a witness's signature in its header", async (t) => {
  const head = { size: 0, root: hash("sha256", "", "buffer"), verifierKey: signer.verifierKey };
  const header = writeHeader({ ...head, signedNote: signer.sign(0, head.root) + witness }, 2);
  t.like(await verifyExport([Buffer.from(header)], { verifierKey: signer.verifierKey }), { size: 0 });
});
