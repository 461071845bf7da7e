import { create, type DescField, type DescMessage, type Message, ScalarType } from "@bufbuild/protobuf";
import { invalid } from "../../../protocol/refusal.js";
import { isSpellingOf, quoted } from "../query.js";

/** One key of a shape, in the notation that `PlainRoute` describes. */
interface Key {
  name: string;
  field: DescField;
  optional: boolean;
  spread: boolean;
  zero: unknown;
  shape?: Shape;
}

export type Shape = Key[];
export type Fields = Record<string, unknown>;

/** Throws if the text names a field that the message lacks, so a wrong table stops the server from starting. */
export function parseShape(message: DescMessage, text: string): Shape {
  const tokens = text.match(/[{}]|[^\s{}]+/g) ?? [];

  function parse(owner: DescMessage): Shape {
    const shape: Shape = [];
    for (let token = tokens.shift(); token !== undefined && token !== "}"; token = tokens.shift()) {
      const name = token.replace(/^\.{3}|\?$/g, "");
      const field = owner.fields.find((candidate) => candidate.name === name);
      if (!field) throw new Error(`${owner.typeName} has no field ${name}`);
      const nested = tokens[0] === "{" && field.message && tokens.shift() ? parse(field.message) : undefined;
      const zero = (create(owner) as Fields)[field.localName];
      const [optional, spread] = [token.endsWith("?"), token.startsWith("...")];
      shape.push({ name, field, optional, spread, zero, shape: nested });
    }
    return shape;
  }
  return parse(message);
}

/** A response, which need not have its defaults filled in, as protocol 1's JSON, added to `json`. */
export function writeShape(shape: Shape, message: Fields, json: Fields = {}): Fields {
  for (const key of shape) {
    const value = message[key.field.localName] ?? key.zero;
    if (key.optional && (Array.isArray(value) ? value.length === 0 : value === key.zero)) continue;
    const write = (item: unknown) => (key.shape ? writeShape(key.shape, item as Fields) : writeScalar(item));
    if (value === undefined) json[key.name] = null;
    else if (key.spread) Object.assign(json, write(value));
    else json[key.name] = Array.isArray(value) ? value.map(write) : write(value);
  }
  return json;
}

function writeScalar(value: unknown): unknown {
  if (typeof value === "bigint") return Number(value);
  return value instanceof Uint8Array ? Buffer.from(value).toString("base64") : value;
}

/**
 * The same JSON as `writeShape` gives, as text and in pieces. A list's items are read one at a time, so that the
 * answer need never be in memory whole.
 */
export function* writeInPieces(shape: Shape, message: Fields): Generator<string> {
  for (const [index, key] of shape.entries()) {
    const items = message[key.field.localName];
    yield index === 0 ? "{" : ",";
    if (!key.shape || !Array.isArray(items)) {
      yield JSON.stringify(writeShape([key], message)).slice(1, -1);
      continue;
    }
    yield `"${key.name}":[`;
    for (const [at, item] of items.entries())
      yield (at > 0 ? "," : "") + JSON.stringify(writeShape(key.shape, item));
    yield "]";
  }
  yield "}";
}

/** Keys of the RPCs that hold a call back, or change what it does. A route that dropped one would do more than asked. */
const NEVER_IGNORED = [
  ...["limits", "projects", "read_only", "dry_run"],
  ...["replace", "append", "refuse_stale", "history_only", "renamed_from"],
];

/** Throws if ignoring this key, which the route does not read, could change what the caller meant. */
export function checkIgnorable(name: string, value: unknown, shape: Shape): void {
  if (value === null) return;
  const meant = shape.find((key) => isSpellingOf(name, key.name));
  if (meant) throw invalid(`${quoted(name)} is not read here; check the spelling and place of ${meant.name}`);
  if (value !== false && NEVER_IGNORED.some((key) => isSpellingOf(name, key))) {
    throw invalid(`this route does not take ${quoted(name)}; remove it, or call an RPC that does`);
  }
}

/** A request from protocol 1's JSON. Null counts as absent, and no type is coerced. */
export function readShape(
  message: DescMessage,
  shape: Shape,
  json: unknown,
  strict = false,
): Fields & Message {
  const names = shape.map(({ name }) => name);
  if (typeof json !== "object" || json === null || Array.isArray(json)) {
    throw invalid(`expected a JSON object with the keys ${names.join(", ") || "(none)"}`);
  }
  for (const [name, value] of Object.entries(json)) {
    if (names.includes(name)) continue;
    if (strict) throw invalid(`the key ${quoted(name)} is unknown; use ${names.join(", ")}`);
    checkIgnorable(name, value, shape);
  }

  const request: Fields & Message = create(message);
  for (const key of shape) {
    const value = (json as Fields)[key.name];
    if (value === undefined || value === null) continue;
    const { field } = key;
    const read = (item: unknown) =>
      field.message
        ? readShape(field.message, key.shape ?? [], item, key.name === "limits")
        : readScalar(field, item);
    if (field.fieldKind !== "list") request[field.localName] = read(value);
    else if (Array.isArray(value)) request[field.localName] = value.map(read);
    else throw invalid(`${key.name} must be a list`);
  }
  return request;
}

function readScalar({ name, scalar }: DescField, value: unknown): unknown {
  if (scalar === ScalarType.STRING || scalar === ScalarType.BOOL) {
    const type = scalar === ScalarType.STRING ? "string" : "boolean";
    if (typeof value !== type) throw invalid(`${name} must be a ${type}`);
    return value;
  }
  const max = scalar === ScalarType.UINT64 ? Number.MAX_SAFE_INTEGER : 2 ** 32 - 1;
  if (typeof value !== "number" || !Number.isInteger(value) || value < 0 || value > max) {
    throw invalid(`${name} must be a whole number from 0 to ${max}`);
  }
  return scalar === ScalarType.UINT64 ? BigInt(value) : value;
}
