import type { z } from "zod";
import { parseJson } from "../protocol/json.js";
import { denialOf, type Standing } from "../protocol/reach.js";
import type { ActionRule, Role } from "./actions/action.js";
import { ACTIONS } from "./actions/index.js";
import { SignatureChecker } from "./check-signatures.js";
import { type Actor, ENVELOPE, encodeLeaf, type Leaf } from "./leaf.js";
import { Ledger } from "./ledger.js";
import { Frontier, leafHash } from "./tree.js";
import { must, Violation } from "./violation.js";

/** The log at one size. */
export interface TreeHead {
  size: number;
  root: Buffer;
}

export interface VerifyOptions {
  /** Checkpoints from elsewhere, which the log must extend. */
  checkpoints?: TreeHead[];
  onProgress?(done: number, total: number): void;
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
  const { roles, standing } = identify(ledger, actor);
  must(
    roles.some((role) => rule.by.includes(role)),
    `${action} is not open to the role ${roles[0]}`,
  );

  const project = subject.project_key;
  if (typeof project !== "string" || actor.kind === "host" || actor.kind === "server") return;
  const denial = denialOf(standing, project, { writes: action !== "pull" });
  // A log from release 1.0.0, in which the key of the instruction notes was an ordinary one, may hold such a write.
  if (denial && denial !== "instructions") throw new Violation(DENIALS[denial]);
}

const DENIALS = {
  other_person: "the project is another person's",
  not_granted: "the actor's grant is for other team notes",
  other_projects: "the actor is limited to other projects",
  read_only_grant: "the actor's grant is only to read",
  read_only: "the actor may only read",
};

function identify(ledger: Ledger, actor: Actor): { roles: Role[]; standing: Standing } {
  const { roster } = ledger;
  if (actor.kind === "device" || actor.kind === "token") {
    const { name, scope, limits, person } =
      actor.kind === "device" ? ledger.live(ledger.devices, actor.id) : ledger.live(ledger.tokens, actor.id);
    must(name === actor.name, `${actor.id} was introduced under another name`);
    must(person === actor.person, `${actor.id} is another person's`);
    const standing = {
      roster,
      person,
      grant: person ? ledger.member(person).grant : undefined,
      limits: limits && { projects: limits.projects, readOnly: limits.read_only },
    };
    return { roles: person && scope === "admin" ? ["member_admin", "sync"] : [scope], standing };
  }
  if (actor.kind === "session") {
    must(ledger.passkeys.has(actor.credential_id), "the session's passkey is not registered");
  }
  return { roles: [actor.kind], standing: { roster } };
}

/** Parses a leaf, and throws a `Violation` unless these are the very bytes that a server would write for it. */
export function readLeaf(bytes: Buffer): { leaf: Leaf; rule: ActionRule } {
  const json = parseJson(bytes.toString());
  must(json !== undefined, "it is not valid JSON");
  const envelope = parse(ENVELOPE, json, []);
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

function parse<Value>(schema: z.ZodType<Value>, value: unknown, path: string[]): Value {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw new Violation(`${[...path, ...(issue?.path ?? [])].join(".") || "its shape"}: ${issue?.message}`);
}
