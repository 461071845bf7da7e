import test from "ava";
import { verifyExport, writeHeader } from "../../src/audit/export-format.js";
import { createCheckpointSigner, generateCheckpointKey } from "../../src/audit/signed-checkpoint.js";
import { exportOf, headOf, linesOf, verify } from "./logs.js";

const lines = linesOf(
  ["one", "twö \ufffd"].map((version, seq) => ({
    ...{ v: 1, seq, at: "2027-01-15T08:00:00.000Z", action: "start", actor: { kind: "server" } },
    ...{ subject: { version }, request: null },
  })),
);
const head = headOf(lines);
const { sign, verifierKey } = createCheckpointSigner(generateCheckpointKey());
const header = { ...head, signedNote: sign(head.size, head.root), verifierKey };
const text = `${writeHeader(header, 2)}${lines.join("\n")}\n`;

test("both formats verify, however the file was saved or is cut into chunks", async (t) => {
  t.is(writeHeader(header, 1) + text.slice(text.indexOf("\n") + 1), exportOf(lines));
  for (const clean of [text, exportOf(lines)]) {
    for (const saved of [
      clean,
      clean.replaceAll("\n", "\r\n"),
      `\ufeff${clean}`,
      clean.trimEnd(),
      `${clean}\n`,
    ]) {
      t.like(await verifyExport([...Buffer.from(saved)].map((byte) => Buffer.of(byte))), head);
    }
  }
});

test("a byte that is not UTF-8 is not read as the character that stands in for one", async (t) => {
  const bytes = Buffer.from(text);
  await t.throwsAsync(verify(bytes.with(bytes.indexOf("\ufffd"), 0xf0)), { message: /^leaf 1: / });
});

test("a header must be the one that its key signed, and that key the expected one", async (t) => {
  t.like(await verify(text, { verifierKey }), { verifierKey });
  const other = createCheckpointSigner(generateCheckpointKey()).verifierKey;
  await t.throwsAsync(verify(text, { verifierKey: other }), { message: /not by/ });
  await t.throwsAsync(verify(exportOf(lines), { verifierKey }), { message: /signed by no key/ });

  const withHeader = (changes) => verify(`${writeHeader({ ...header, ...changes }, 2)}${lines[0]}\n`);
  await t.throwsAsync(withHeader(headOf([lines[0]])), { message: /not the signed ones/ });
  await t.throwsAsync(withHeader({ verifierKey: other }), { message: /not signed by the header's key/ });
});

for (const [input, content, message] of [
  ["an empty file", "", /header/],
  ["a file in UTF-16", Buffer.from(`\ufeff${text}`, "utf16le"), /UTF-8/],
  ["a newer format", text.replace('"version":2', '"version":3'), /format 3.*upgrade/],
  ["an endless line", Buffer.alloc(17 * 2 ** 20, "x"), /16 MiB/],
]) {
  test(`${input} is no verdict on the log`, (t) =>
    t.throwsAsync(verify(content), { name: "NotAnExport", message }));
}
