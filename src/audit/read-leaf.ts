import { z } from "zod";
import { type ActionRule, count, id, text, time } from "./actions/action.js";
import { ACTIONS } from "./actions/index.js";
import { encodeLeaf, type Leaf } from "./leaf.js";
import { must, Violation } from "./violation.js";

const base64 = (bytes: number) =>
  text.refine((value) => {
    const decoded = Buffer.from(value, "base64");
    return decoded.length === bytes && decoded.toString("base64") === value;
  }, `expected ${bytes} bytes in canonical base64`);

const signed = {
  body_sha256: base64(32),
  signature_base: text,
  signature: base64(64),
  body: text.nullable(),
};

const ENVELOPE = z.strictObject({
  v: z.literal([1, 2], "unknown version; a newer Recall may know it"),
  seq: count,
  at: time,
  action: text,
  actor: z.discriminatedUnion("kind", [
    z.strictObject({ kind: z.literal("device"), id, name: id, agent: text }),
    z.strictObject({ kind: z.literal("token"), id, name: id }),
    z.strictObject({ kind: z.literal("authkey"), id, tag: text }),
    z.strictObject({ kind: z.literal("session"), credential_id: id }),
    z.strictObject({ kind: z.literal(["operator", "server", "host"]) }),
  ]),
  subject: z.unknown(),
  request: z
    .union([z.strictObject({ ...signed, content_type: id.optional() }), z.strictObject({ first_seq: count })])
    .nullable(),
});

/** Parses a leaf, and throws a `Violation` unless these are the very bytes that a server would write for it. */
export function readLeaf(bytes: Buffer): { leaf: Leaf; rule: ActionRule } {
  const envelope = parse(ENVELOPE, parseJson(bytes), []);
  const rule = ACTIONS.get(envelope.action);
  must(rule, `unknown action ${JSON.stringify(envelope.action)}; a newer Recall may know it`);
  const leaf = { ...envelope, subject: parse(rule.subject, envelope.subject, ["subject"]) };
  // A parsed value has its keys once each, in the schema's order, so encoding it again shows any other spelling.
  must(
    bytes.equals(Buffer.from(encodeLeaf(leaf))),
    "it is not in canonical form: its version, the order of its keys or their spelling is off",
  );
  return { leaf, rule };
}

function parseJson(bytes: Buffer): unknown {
  try {
    return JSON.parse(bytes.toString());
  } catch {
    throw new Violation("it is not valid JSON");
  }
}

function parse<Value>(schema: z.ZodType<Value>, value: unknown, path: string[]): Value {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw new Violation(`${[...path, ...(issue?.path ?? [])].join(".") || "its shape"}: ${issue?.message}`);
}
