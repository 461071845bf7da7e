import type { DescMethod } from "@bufbuild/protobuf";
import { z } from "zod";
import { type Actor, id, type Leaf, type Scope } from "../leaf.js";
import type { Ledger } from "../ledger.js";

/** What an actor counts as: a device or a token by its scope, anything else by its kind. A member's is never `admin`. */
export type Role = Scope | "member_admin" | Exclude<Actor["kind"], "device" | "token">;

export const OWNER: Role[] = ["operator", "admin", "session"];

/** What a leaf says besides its subject. */
export type Stamp = Pick<Leaf, "seq" | "actor">;

/** A signed request's fields under their protobuf names. An absent one is undefined. */
export type Body = Record<string, unknown>;

/** All that the verifier knows about one action. */
export interface ActionRule<Subject = Record<string, unknown>> {
  by: Role[];
  subject: z.ZodType<Subject>;
  /** What a device may have signed: protocol 1's route, where `{key}` is that key of the subject, or an RPC. */
  route?: string;
  rpcs?: DescMethod[];
  /** For an action that keeps its signed body: the values that this body requires of the subject. */
  asks?(body: Body, stamp: Stamp): Partial<Record<keyof Subject, unknown>>;
  /** Throws a `Violation` unless the leaf can follow those before it, and records what it changes. */
  replay?(ledger: Ledger, subject: Subject, stamp: Stamp): void;
}

/** `subject` lists the keys in the order that the leaf has them. */
export function action<Shape extends z.ZodRawShape>(
  rule: Omit<ActionRule<z.output<z.ZodObject<Shape, z.core.$strict>>>, "subject"> & { subject: Shape },
): ActionRule<z.output<z.ZodObject<Shape, z.core.$strict>>> {
  return { ...rule, subject: z.strictObject(rule.subject) };
}

// The fields that several subjects have. Those that a whole leaf needs too are in leaf.ts.
export const sha256 = z.string().regex(/^[0-9a-f]{64}$/, "expected a SHA-256 in lowercase hex");
export const fileName = z.string().regex(/^[^/\\]+$/, "expected a bare file name");
export const file = { project_key: id, file_path: id };
