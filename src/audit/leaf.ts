import { z } from "zod";

/** What a credential with the `sync` scope is confined to. No patterns means every project. */
export interface LeafLimits {
  projects: string[];
  read_only: boolean;
}

export type Scope = "sync" | "admin" | "worker";
export type JobState = "queued" | "leased" | "done" | "failed";

export const text = z.string();
export const id = z.string().min(1);
export const flag = z.boolean();
export const count = z.int().nonnegative();
export const time = z.iso.datetime({ precision: 3 });

const base64 = (bytes: number) =>
  text.refine((value) => {
    const decoded = Buffer.from(value, "base64");
    return decoded.length === bytes && decoded.toString("base64") === value;
  }, `expected ${bytes} bytes in canonical base64`);

const ACTOR = z.discriminatedUnion("kind", [
  z.strictObject({ kind: z.literal("device"), id, name: id, agent: text }),
  z.strictObject({ kind: z.literal("token"), id, name: id }),
  z.strictObject({ kind: z.literal("authkey"), id, tag: text }),
  z.strictObject({ kind: z.literal("session"), credential_id: id }),
  z.strictObject({ kind: z.literal(["operator", "server", "host"]) }),
]);

const SIGNED = z.strictObject({
  body_sha256: base64(32),
  signature_base: text,
  signature: base64(64),
  /** Kept only for calls that manage credentials: the text on a plain route, else the exact bytes in base64. */
  body: text.nullable(),
  /** How to decode the body of an RPC. A plain route has none. */
  content_type: id.optional(),
});

/** What ties a device's leaf to its key: its signature, or the earlier leaf of the same call that carries it. */
const REQUEST = z.union([SIGNED, z.strictObject({ first_seq: count })]);

/** A leaf's keys, in order. The shape of its subject is declared with its action. */
export const ENVELOPE = z.strictObject({
  v: z.literal([1, 2], "unknown version; a newer Recall may know it"),
  seq: count,
  at: time,
  action: text,
  actor: ACTOR,
  subject: z.unknown(),
  request: REQUEST.nullable(),
});

export type Actor = z.infer<typeof ACTOR>;
export type Signed = z.infer<typeof SIGNED>;
export type LeafRequest = z.infer<typeof REQUEST>;
export type Leaf = Omit<z.infer<typeof ENVELOPE>, "v" | "subject"> & { subject: Record<string, unknown> };

/** The actions of version 1, with the kinds of actor that each allows. */
const VERSION_1_ACTORS: Record<string, readonly Actor["kind"][] | undefined> = {
  start: ["server"],
  push: ["device", "operator"],
  delete: ["device", "operator"],
  pull: ["device", "operator"],
  approve: ["device", "operator", "session"],
  enroll: ["authkey"],
  deny: ["device", "operator", "session"],
  revoke: ["device", "operator", "session"],
  sweep: ["server"],
  authkey_create: ["device", "operator", "session"],
  authkey_revoke: ["device", "operator", "session"],
  job_claim: ["device", "server"],
  job_result: ["device", "server"],
  job_retry: ["device", "operator"],
  evaluate: ["device", "operator", "session", "server"],
  passkey_add: ["operator", "session"],
  passkey_remove: ["session"],
  sessions_end: ["session"],
  bootstrap_code: ["server"],
  passkey_reset: ["host"],
  admin_rename: ["host"],
  admin_remove: ["host"],
  admin_restore: ["host"],
};

/** Returns a leaf's exact text. It is version 1 whenever version 1 can say it, so that older verifiers accept it. */
export function encodeLeaf({ seq, at, action, actor, subject, request }: Leaf): string {
  const fitsVersion1 =
    VERSION_1_ACTORS[action]?.includes(actor.kind) &&
    !subject.limits &&
    !(request && ("first_seq" in request || "content_type" in request));
  return JSON.stringify({ v: fitsVersion1 ? 1 : 2, seq, at, action, actor, subject, request });
}
