// Protobuf's encoder passes over a key that it does not know. A program in JavaScript that writes `dry_run` or
// `readonly` would then delete for real, or make a token with no limits.
import type { DescMessage, DescMethod } from "@bufbuild/protobuf";
import { MethodOptions_IdempotencyLevel } from "@bufbuild/protobuf/wkt";
import { SyncService } from "../../gen/recall/v1/sync_service_pb.js";
import { isPush } from "./pushes.js";
import { RecallError } from "./recall-error.js";

const looseName = (key: string) => key.toLowerCase().replace(/[_-]|s$/g, "");

/**
 * Refuses the keys that a request would lose. Programs spread their own records of notes into reads and pushes, so
 * there a key is refused only if it is nearly a field's name.
 */
export function refuseMisspellings(method: DescMethod, request: unknown): void {
  const isRead = method.idempotency === MethodOptions_IdempotencyLevel.NO_SIDE_EFFECTS;
  check(method.input, request, isRead || isPush(method) || method === SyncService.method.pull);
}

function check(schema: DescMessage, message: unknown, allowsOwnKeys: boolean): void {
  if (typeof message !== "object" || message === null || "$typeName" in message) return;
  const names = schema.fields.map(({ localName }) => localName);
  for (const [key, value] of Object.entries(message)) {
    if (value === undefined) continue;
    const field = Object.hasOwn(schema.field, key) ? schema.field[key] : undefined;
    // The encoder would take each letter for an item, and a `*` among them would match every project.
    if (field?.fieldKind === "list" && typeof value === "string")
      throw new RecallError("invalid_argument", `${key} is a list; write [${JSON.stringify(value)}]`);
    if (field?.message) for (const item of [value].flat()) check(field.message, item, allowsOwnKeys);
    if (field) continue;
    const meant = names.find((name) =>
      [name, name.replace(/(Key|Id)s?$/, "")].map(looseName).includes(looseName(key)),
    );
    if (meant || !allowsOwnKeys)
      throw unknownKey(`${schema.name} has no field`, key, meant ? [meant] : names);
  }
}

/** The same for an object of options, which has no schema. */
export function refuseUnknownOptions(unknown: object, known: string[]): void {
  const [key] = Object.keys(unknown);
  if (key !== undefined) throw unknownKey("there is no option", key, known);
}

function unknownKey(what: string, key: string, known: string[]): RecallError {
  const remedy = known.length > 0 ? `write ${known.join(" or ")}` : "leave it out";
  return new RecallError("invalid_argument", `${what} ${JSON.stringify(key)}; ${remedy}`);
}
