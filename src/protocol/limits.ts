const MIB = 1024 * 1024;

/** The largest request body, before and after decompression. */
export const MAX_BODY_BYTES = 5 * MIB;
/** An append may grow a note to this size, at which an edit of it still fits a request. */
export const MAX_APPENDED_BYTES = MAX_BODY_BYTES - 16 * 1024;
/** For calls that manage credentials, whose signed bodies are kept in the log. */
export const MAX_MANAGEMENT_BODY_BYTES = 8 * 1024;
/** For calls that need no credential. A passkey's attestation is the largest of them. */
export const MAX_OPEN_BODY_BYTES = 64 * 1024;

/** For project keys, file paths and remotes. */
export const MAX_NAME_BYTES = 4096;
export const MAX_SOURCE_ENV_BYTES = 256;
export const MAX_PUSH_ID_BYTES = 128;
export const MAX_SESSION_BYTES = 128;

/** The most changes in a batch, and the most items in a page of any list. */
export const MAX_PAGE_ITEMS = 1000;
/** For the items of one answer. gRPC clients take 4 MiB by default, and the rest is for its key, token and proof. */
export const MAX_PAGE_BYTES = 4 * MIB - 16 * 1024;
export const MAX_AUDIT_PAGE_BYTES = 2 * MIB;
/** The most hashes that one file may offer to `FindBases`, and that all the files of a request may. */
export const MAX_BASE_CANDIDATES = 1024;
export const MAX_BASE_HASHES = 32_000;

/** Well under the 60 s after which proxies tend to close an idle stream. */
export const HEARTBEAT_MS = 15_000;

export const LEASE_SECONDS = { min: 30, usual: 120, max: 600 };
/** The most leases that one worker may ask to hold at once. */
export const MAX_LEASES = 64;

/** The longest that an authkey or a token may last. */
export const MAX_CREDENTIAL_DAYS = 365;

export const CODE_TTL_SECONDS = 900;
export const POLL_INTERVAL_SECONDS = 5;
