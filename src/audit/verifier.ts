import { z } from "zod";
import { matchesPattern } from "../protocol/pattern.js";
import { type ActionRule, count, id, type Role, text, time } from "./actions/action.js";
import { ACTIONS } from "./actions/index.js";
import { SignatureChecker } from "./check-signatures.js";
import { leafHash } from "./hash.js";
import { type Actor, encodeLeaf, type Leaf, type LeafLimits } from "./leaf.js";
import { Ledger } from "./ledger.js";
import { Frontier } from "./tree.js";
import { must, Violation } from "./violation.js";

/** The log at one size. */
export interface TreeHead {
  size: number;
  root: Buffer;
}

/**
 * Checks a log one leaf at a time, from the first, and throws a `Violation` at the first fault. It keeps no leaf:
 * its memory grows only with the credentials, jobs and nonces that it has seen.
 */
export class Verifier {
  readonly #tree = new Frontier();
  readonly #signatures: SignatureChecker;
  /** Those that the log has yet to reach, largest first. */
  readonly #checkpoints: TreeHead[];
  #lastAt = "";

  /** The log must extend each of `checkpoints`. */
  constructor(
    checkpoints: TreeHead[] = [],
    private readonly ledger = new Ledger(),
  ) {
    this.#signatures = new SignatureChecker(ledger);
    this.#checkpoints = checkpoints.toSorted((a, b) => b.size - a.size);
    this.#passCheckpoints();
  }

  get size(): number {
    return this.#tree.size;
  }

  add(bytes: Buffer): void {
    try {
      this.#check(bytes);
    } catch (error) {
      throw error instanceof Violation ? new Violation(error.reason, this.size) : error;
    }
    this.#tree.append(leafHash(bytes));
    this.#passCheckpoints();
  }

  /** Call it after the last leaf. */
  finish(): TreeHead & { signatures: number } {
    const [furthest] = this.#checkpoints;
    must(!furthest, `the log is cut off: it has ${this.size} leaves, but a checkpoint has ${furthest?.size}`);
    return { size: this.size, root: this.#tree.root(), signatures: this.#signatures.checked };
  }

  #check(bytes: Buffer): void {
    const { leaf, rule } = readLeaf(bytes);
    must(leaf.seq === this.size, `it says that it is leaf ${leaf.seq}; a leaf was dropped, doubled or moved`);
    must(leaf.at >= this.#lastAt, `its time is before the previous leaf's, ${this.#lastAt}`);
    this.#lastAt = leaf.at;
    checkActor(this.ledger, leaf, rule);
    this.#signatures.check(leaf, rule);
    rule.replay?.(this.ledger, leaf.subject, leaf);
  }

  #passCheckpoints(): void {
    while (this.#checkpoints.at(-1)?.size === this.size) {
      must(
        this.#checkpoints.pop()?.root.equals(this.#tree.root()),
        `the first ${this.size} leaves do not have the root of the checkpoint at that size; one of them was changed`,
      );
    }
  }
}

/** Throws a `Violation` unless the actor existed at this point of the log, and was allowed to do this. */
function checkActor(ledger: Ledger, { actor, action, subject }: Leaf, rule: ActionRule): void {
  const { role, limits } = identify(ledger, actor);
  must(rule.by.includes(role), `${action} is not open to the role ${role}`);

  const project = subject.project_key;
  if (!limits || typeof project !== "string") return;
  must(!limits.read_only || action === "pull", "the actor may only read");
  must(
    limits.projects.length === 0 || limits.projects.some((pattern) => matchesPattern(pattern, project)),
    "the actor is limited to other projects",
  );
}

function identify(ledger: Ledger, actor: Actor): { role: Role; limits?: LeafLimits } {
  if (actor.kind === "device" || actor.kind === "token") {
    const { name, scope, limits } =
      actor.kind === "device" ? ledger.live(ledger.devices, actor.id) : ledger.live(ledger.tokens, actor.id);
    must(name === actor.name, `${actor.id} was introduced under another name`);
    return { role: scope, limits };
  }
  if (actor.kind === "session") {
    must(ledger.passkeys.has(actor.credential_id), "the session's passkey is not registered");
  }
  return { role: actor.kind };
}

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
