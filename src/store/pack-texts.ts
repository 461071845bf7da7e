// Runs on a thread of its own, because making a delta of a large text can take seconds.

import { parentPort } from "node:worker_threads";
import { packText, unpackText } from "./delta-format.js";
import type { Packed } from "./deltas.js";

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

parentPort?.on("message", (orders: PackOrder[]) => parentPort?.postMessage(orders.map(pack)));
