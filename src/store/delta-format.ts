import { deflateRawSync, inflateRawSync } from "node:zlib";
import { createDelta, getDeltaTargetSize } from "fossil-delta";

// A packed text is raw deflate: of Fossil's delta from its base, or of the text itself if it has no base.

/** Slow on large texts, so keep it off the server's main thread. */
export function packText(text: Uint8Array, base?: Uint8Array): Buffer {
  return deflateRawSync(base ? createDelta(base, text) : text);
}

/** Damaged input may throw or may give another text, so the caller checks the result's hash. */
export function unpackText(packed: Uint8Array, base?: Uint8Array): Buffer {
  const bytes = inflateRawSync(packed);
  return base ? applyDelta(base, bytes) : bytes;
}

const DIGITS = Buffer.from("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz~");

/**
 * The library's own `applyDelta` builds its result a byte at a time, which is too slow for a chain of large texts.
 * A delta is the text's size and a newline, then commands: `COUNT@OFFSET,` copies from the base, and `COUNT:` is
 * followed by that many new bytes. A checksum ends it, which the text's hash makes needless.
 */
function applyDelta(base: Uint8Array, delta: Buffer): Buffer {
  const text = Buffer.alloc(getDeltaTargetSize(delta));
  let at = delta.indexOf("\n") + 1;

  /** Also passes the character that ends the number. */
  function readNumber(): number {
    for (let value = 0; ; ) {
      const digit = DIGITS.indexOf(delta.readUInt8(at++));
      if (digit < 0) return value;
      value = value * DIGITS.length + digit;
    }
  }

  for (let filled = 0; filled < text.length; ) {
    const count = readNumber();
    if (delta[at - 1] === "@".charCodeAt(0)) {
      const offset = readNumber();
      text.set(base.subarray(offset, offset + count), filled);
    } else {
      text.set(delta.subarray(at, at + count), filled);
      at += count;
    }
    filled += count;
  }
  return text;
}
