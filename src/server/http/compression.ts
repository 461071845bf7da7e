import { promisify } from "node:util";
import { brotliCompress, brotliCompressSync, constants, gzip, gzipSync } from "node:zlib";
import type { Compression } from "@connectrpc/connect/protocol";
import { compressionBrotli, compressionGzip } from "@connectrpc/connect-node";

const QUICK_GZIP = { level: constants.Z_BEST_SPEED };
const QUICK_BROTLI = { params: { [constants.BROTLI_PARAM_QUALITY]: 1 } };

/**
 * A large answer takes a tenth of a second to compress, so that is done on the thread pool. But answers that queue
 * there are outside the backlog's count. Past this many, they are compressed on this thread, which holds back the rest.
 */
const MAX_ON_POOL = 2;
let onPool = 0;

function quick<Options>(
  codec: Compression,
  options: Options,
  here: (bytes: Uint8Array, options: Options) => Buffer<ArrayBuffer>,
  there: (bytes: Uint8Array, options: Options) => Promise<Buffer<ArrayBuffer>>,
): Compression {
  async function compress(bytes: Uint8Array) {
    if (onPool >= MAX_ON_POOL) return here(bytes, options);
    onPool++;
    return there(bytes, options).finally(() => onPool--);
  }
  return { ...codec, compress };
}

/** Connect's own, at their fastest settings. */
export const COMPRESSIONS = [
  quick(compressionGzip, QUICK_GZIP, gzipSync, promisify(gzip)),
  quick(compressionBrotli, QUICK_BROTLI, brotliCompressSync, promisify(brotliCompress)),
];
