// Runs on another thread, because making a delta of a large text can take seconds.

import { packText, unpackText } from "./delta-format.js";
import type { Packed } from "./deltas.js";
import type { Reader } from "./sql.js";

export interface PackOrder {
  sha256: string;
  text: Uint8Array;
  base?: { sha256: string; text: Uint8Array };
}

/** The whole text is about to be dropped, so what replaces it must be seen to give it back. */
function packChecked(text: Uint8Array, base?: Uint8Array): Buffer {
  const packed = packText(text, base);
  if (!unpackText(packed, base).equals(text)) throw new Error("a packed text does not unpack to itself");
  return packed;
}

function pack({ sha256, text, base }: PackOrder): Packed {
  return {
    sha256,
    sizeBytes: text.length,
    alone: packChecked(text),
    delta: base && { base: base.sha256, bytes: packChecked(text, base.text) },
  };
}

export function packTexts(_: Reader, orders: PackOrder[]): Packed[] {
  return orders.map(pack);
}

export const PACK_TEXTS = { module: import.meta.url, run: packTexts };
