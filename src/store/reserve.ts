import { randomBytes } from "node:crypto";
import { appendFileSync, statfsSync, statSync, truncateSync } from "node:fs";
import { dirname } from "node:path";

/** Enough for the write-ahead log to grow until it is flushed, after which it is written over from its start. */
const MAX_RESERVE_BYTES = 20 * 1024 * 1024;
/** On a very small disk, the reserve takes no more than this share. */
const MAX_SHARE = 1 / 8;
/** Room for a commit of small writes. Little is given up at a time, as whatever filled the disk may take that too. */
const STEP_BYTES = 256 * 1024;

export const DISK_FULL = "the server's disk is full, so notes can be read but not changed; make room there";

/** Thrown by a write that would change a note while the disk is full. */
export class NoRoom extends Error {}

/**
 * A file of padding beside the database. Reading notes writes too (a leaf, a nonce, a new device), so on a full disk
 * the padding is given up, step by step, to those writes alone.
 */
export class Reserve {
  readonly #path: string;

  /** `dbPath` must be where the database really is, in a directory that exists. */
  constructor(private readonly dbPath: string) {
    this.#path = `${dbPath}-reserve`;
  }

  /** Whether notes must not be written. They may use neither the reserve nor the room that flushing the log needs. */
  get isDiskFull(): boolean {
    const { free, missing } = this.#measure();
    return free - missing < STEP_BYTES + sizeOf(`${this.dbPath}-wal`);
  }

  /** Whether the disk is full, and some padding is left to give up. */
  get isInUse(): boolean {
    return this.isDiskFull && sizeOf(this.#path) > 0;
  }

  /** Frees enough for the next commit, if the disk lacks that and any padding is left. */
  makeRoom(): void {
    const { free, size } = this.#measure();
    if (free < STEP_BYTES && size > 0) truncateSync(this.#path, Math.max(0, size - (STEP_BYTES - free)));
  }

  /** Writes the padding that is missing, as far as the disk has room to spare. */
  refill(): void {
    const { free, missing } = this.#measure();
    let left = Math.min(missing, free - 2 * STEP_BYTES);
    if (left <= 0) return;
    // Random, or a file system that compresses would keep no room for it.
    const padding = randomBytes(STEP_BYTES);
    try {
      for (; left > 0; left -= STEP_BYTES)
        appendFileSync(this.#path, padding.subarray(0, left), { mode: 0o600 });
    } catch (error) {
      // Something else has taken the room meanwhile, or a quota applies.
      if (!["ENOSPC", "EDQUOT"].includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
    }
  }

  #measure() {
    const { bsize, blocks, bavail } = statfsSync(dirname(this.dbPath));
    const size = sizeOf(this.#path);
    const whole = Math.min(MAX_RESERVE_BYTES, Math.floor(blocks * MAX_SHARE) * bsize);
    return { free: bavail * bsize, size, missing: Math.max(0, whole - size) };
  }
}

const sizeOf = (path: string) => statSync(path, { throwIfNoEntry: false })?.size ?? 0;
