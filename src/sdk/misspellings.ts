// Protobuf's encoder passes over a key that it does not know. A program in JavaScript that writes `dry_run` or
// `readonly` would then delete for real, or make a token with no limits.
import type { DescField, DescMessage, DescMethod } from "@bufbuild/protobuf";
import { MethodOptions_IdempotencyLevel } from "@bufbuild/protobuf/wkt";
import { SyncService } from "../../gen/recall/v1/sync_service_pb.js";
import { isPush } from "./pushes.js";
import { RecallError } from "./recall-error.js";

const looseName = (key: string) => key.toLowerCase().replace(/[_-]|s$/g, "");

/** `project` and `projectId` are nearly `projectKey`, and `delete` is nearly `deleted`. */
function isNearly(key: string, { localName, message }: DescField): boolean {
  const stem = (name: string) => looseName(name.replace(/(Key|Id)s?$/, ""));
  return [localName, localName.replace(/(?<=e)d$/, ""), message?.name ?? ""].map(stem).includes(stem(key));
}

/** A pull leaves a leaf in the log, and a stream cannot be a GET, so neither is marked as free of side effects. */
const isRead = (method: DescMethod) =>
  method.idempotency === MethodOptions_IdempotencyLevel.NO_SIDE_EFFECTS ||
  method.methodKind === "server_streaming" ||
  method === SyncService.method.pull;

/**
 * Refuses the keys that a request would lose. Programs spread their own records of notes into reads and pushes, so
 * there a key is refused only if it is nearly a field's name, or is one that belongs elsewhere.
 */
export function refuseMisspellings(method: DescMethod, request: unknown): void {
  check(method.input, request, isRead(method) || isPush(method));
  if (isPush(method) && typeof request === "object") checkPush(method, { ...request });
}

function check(schema: DescMessage, message: unknown, allowsOwnKeys: boolean): void {
  if (typeof message !== "object" || message === null || "$typeName" in message) return;
  for (const [key, value] of Object.entries(message)) {
    if (value === undefined) continue;
    const field = Object.hasOwn(schema.field, key) ? schema.field[key] : undefined;
    // The encoder would take each letter for an item, and a `*` among them would match every project.
    if (field?.fieldKind === "list" && typeof value === "string")
      throw refusal(`${key} is a list; write [${JSON.stringify(value)}]`);
    if (field?.message) for (const item of [value].flat()) check(field.message, item, allowsOwnKeys);
    if (field) continue;
    const meant = schema.fields.filter((other) => isNearly(key, other));
    const names = (meant.length > 0 ? meant : schema.fields).map(({ localName }) => localName);
    if (meant.length > 0 || !allowsOwnKeys) throw unknownKey(`${schema.name} has no field`, key, names);
  }
}

function checkPush(method: DescMethod, push: Record<string, unknown>): void {
  if (push.dryRun) throw refusal("a push has no dry run; leave dryRun out to write");
  if (method !== SyncService.method.batchPush) return;
  const ofChange = ["replace", "append", "deleted", "refuseStale", "session"].find((key) => push[key]);
  if (ofChange) throw refusal(`${ofChange} belongs to one change; put it in each of files`);
  const keys = Array.isArray(push.files) ? push.files.map((file) => file?.projectKey) : [];
  if (keys.some((key) => key !== undefined && key !== push.projectKey))
    throw refusal("a batch writes to one project; make a call for each projectKey");
}

/** Refuses a field of the request among a call's options, as in `undoSession({ session }, { dryRun: true })`. */
export function refuseFieldsIn(options: object | undefined, { input }: DescMethod): void {
  const isField = (key: string) => key === "dryRun" || input.fields.some((field) => isNearly(key, field));
  const [key] =
    Object.entries(options ?? {}).find(([key, value]) => value !== undefined && isField(key)) ?? [];
  if (key) throw refusal(`${key} is no option of a call; the request is the first argument`);
}

/** The same for an object of options, which has no schema. */
export function refuseUnknownOptions(unknown: object, known: string[]): void {
  const [key] = Object.keys(unknown);
  if (key !== undefined) throw unknownKey("there is no option", key, known);
}

function unknownKey(what: string, key: string, known: string[]): RecallError {
  const remedy = known.length > 0 ? `write ${known.join(" or ")}` : "leave it out";
  return refusal(`${what} ${JSON.stringify(key)}; ${remedy}`);
}

const refusal = (message: string) => new RecallError("invalid_argument", message);
