import { z } from "zod";
import { parseJson } from "../protocol/json.js";
import { openCheckpoint } from "./signed-checkpoint.js";
import { type TreeHead, Verifier, type VerifyOptions } from "./verifier.js";
import { must, Violation } from "./violation.js";

// An export is a header line, then every leaf from the first, one a line. Format 1's header is protocol 1's
// `SIZE ROOT`. Format 2's is JSON, and adds the server's signature.

const FORMAT = "recall-audit-export";
/** Far more than any leaf, so that a file with no line ends is refused instead of being held in memory. */
const MAX_LINE_BYTES = 16 * 1024 * 1024;
const [LF, CR] = [0x0a, 0x0d];

export interface ExportHeader extends TreeHead {
  /** Both are missing in format 1. */
  signedNote?: string;
  verifierKey?: string;
}

/** The input could not be checked at all, which says nothing about the log. */
export class NotAnExport extends Error {
  override name = "NotAnExport";
}

const VERSIONED = z.object({ format: z.literal(FORMAT), version: z.int() });
const VERSION_2 = z.object({
  tree_size: z.int().nonnegative(),
  root_hash: z.base64().length(44),
  signed_note: z.string(),
  verifier_key: z.string(),
});

export function writeHeader(
  { size, root, signedNote, verifierKey }: Required<ExportHeader>,
  version: 1 | 2,
): string {
  const root_hash = root.toString("base64");
  if (version === 1) return `${size} ${root_hash}\n`;
  const fields = { tree_size: size, root_hash, signed_note: signedNote, verifier_key: verifierKey };
  return `${JSON.stringify({ format: FORMAT, version, ...fields })}\n`;
}

/** Reads `SIZE:ROOT` or `SIZE ROOT`, with the root in base64. */
export function parseTreeHead(text: string): TreeHead | undefined {
  const [, size, root] = /^(\d{1,15})[: ]([A-Za-z0-9+/]{43}=)$/.exec(text) ?? [];
  return size && root ? { size: Number(size), root: Buffer.from(root, "base64") } : undefined;
}

export const formatTreeHead = ({ size, root }: TreeHead) => `${size}:${root.toString("base64")}`;

export interface Expectations extends VerifyOptions {
  /** The key that must have signed the export. */
  verifierKey?: string;
}

/** Checks an export as it streams past. Throws a `Violation` for a bad log, and `NotAnExport` for anything else. */
export async function verifyExport(
  chunks: AsyncIterable<Buffer> | Iterable<Buffer>,
  { checkpoints = [], verifierKey, onProgress }: Expectations = {},
): Promise<ExportHeader & { signatures: number }> {
  const lines = splitLines(chunks);
  try {
    const header = readHeader((await lines.next()).value);
    must(
      verifierKey === undefined || verifierKey === header.verifierKey,
      `it is signed by ${header.verifierKey ?? "no key"}, not by ${verifierKey}`,
    );
    const verifier = new Verifier([header, ...checkpoints]);
    for await (const line of lines) {
      if (verifier.size === header.size) throw new Violation("it lies beyond the header's size", header.size);
      verifier.add(line);
      onProgress?.(verifier.size, header.size);
    }
    return { ...header, ...verifier.finish() };
  } finally {
    await lines.return(undefined);
  }
}

function readHeader(line: Buffer | undefined): ExportHeader {
  const text = new TextDecoder().decode(line);
  const head = parseTreeHead(text);
  if (head) return head;

  const json = parseJson(text);
  const version = VERSIONED.safeParse(json).data?.version;
  if (version !== undefined && version > 2) {
    throw new NotAnExport(
      `this export has format ${version}, and this version reads up to 2; upgrade Recall`,
    );
  }
  const fields = version === 2 ? VERSION_2.safeParse(json).data : undefined;
  if (!fields) {
    throw new NotAnExport(
      "its first line is not an export's header in UTF-8; use 'recall audit export -o FILE'",
    );
  }
  const { tree_size: size, root_hash, signed_note: signedNote, verifier_key: verifierKey } = fields;
  const signed = openCheckpoint(signedNote, verifierKey);
  must(signed, "the header's signed note was not signed by the header's key");
  must(
    formatTreeHead(signed) === `${size}:${root_hash}`,
    "the header's size and root are not the signed ones",
  );
  return { ...signed, signedNote, verifierKey };
}

/** Yields bytes, because a leaf's hash is of its bytes. No leaf is blank or holds a raw CR, so both are dropped. */
async function* splitLines(
  chunks: AsyncIterable<Buffer> | Iterable<Buffer>,
): AsyncGenerator<Buffer, undefined> {
  function* trimmed(line: Buffer) {
    const content = line.at(-1) === CR ? line.subarray(0, -1) : line;
    if (content.length > 0) yield content;
  }
  let rest: Buffer = Buffer.alloc(0);
  for await (const chunk of chunks) {
    rest = Buffer.concat([rest, chunk]);
    for (let end = rest.indexOf(LF); end >= 0; end = rest.indexOf(LF)) {
      yield* trimmed(rest.subarray(0, end));
      rest = rest.subarray(end + 1);
    }
    if (rest.length > MAX_LINE_BYTES)
      throw new NotAnExport("it has a line of over 16 MiB, so it is no export");
  }
  yield* trimmed(rest);
}
