import { z } from "zod";
import { versionOf } from "./leaf-version.js";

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
/** The member whose a credential is. Missing for the owner. */
export const person = id.optional();

const base64 = (bytes: number) =>
  text.refine((value) => {
    const decoded = Buffer.from(value, "base64");
    return decoded.length === bytes && decoded.toString("base64") === value;
  }, `expected ${bytes} bytes in canonical base64`);

const ACTOR = z.discriminatedUnion("kind", [
  z.strictObject({ kind: z.literal("device"), id, name: id, agent: text, person }),
  z.strictObject({ kind: z.literal("token"), id, name: id, person }),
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
  v: z.literal([1, 2, 3], "unknown version; a newer Recall may know it"),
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

/** Returns a leaf's exact text. */
export function encodeLeaf(leaf: Leaf): string {
  const { seq, at, action, actor, subject, request } = leaf;
  return JSON.stringify({ v: versionOf(leaf), seq, at, action, actor, subject, request });
}
