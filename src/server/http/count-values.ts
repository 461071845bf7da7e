import { type DescField, type DescMessage, ScalarType } from "@bufbuild/protobuf";
import { BinaryReader, WireType } from "@bufbuild/protobuf/wire";
import { invalid } from "../../protocol/refusal.js";

// A limit on bytes does not limit the work of decoding: an empty list item takes two bytes on the wire, and an object
// in memory. So a request's values are counted, without building any, before a decoder sees it.

/** The largest request that any call accepts, `FindBases` with 1,000 files of 32 hashes, counts as about 45,000. */
const MAX_VALUES = 50_000;
/** What a nested message or object counts as, since it takes several times as long to build as a string. */
const MESSAGE_WEIGHT = 8;

/** A request up to this long cannot cost much, whatever it holds. */
export const HARMLESS_BYTES = MAX_VALUES / MESSAGE_WEIGHT;

const { STRING, BYTES, DOUBLE, FIXED64, SFIXED64, FLOAT, FIXED32, SFIXED32 } = ScalarType;

const tooMany = () => invalid("the request holds too many items; send at most 1,000 files in one call");

const [QUOTE, BACKSLASH, COMMA, COLON, OPEN_LIST, OPEN_OBJECT] = Buffer.from('"\\,:[{');

/** Text that is not JSON may pass, and is left for the parser to refuse. */
export function checkJsonValues(json: Uint8Array): void {
  let values = 0;
  let inString = false;
  for (let at = 0; at < json.length; at++) {
    const byte = json[at];
    if (byte === QUOTE) inString = !inString;
    else if (inString) at += byte === BACKSLASH ? 1 : 0;
    else if (byte === COMMA || byte === COLON || byte === OPEN_LIST) values++;
    else if (byte === OPEN_OBJECT) values += MESSAGE_WEIGHT;
    if (values > MAX_VALUES) throw tooMany();
  }
}

/** Far more than any 64-bit number needs. */
const MAX_NUMBER_CHARACTERS = 100;

/** JSON gives a 64-bit number as a string, and the decoder would take seconds over one of a million digits. */
export function checkJsonNumbers({ fields }: DescMessage, json: unknown): void {
  if (typeof json !== "object" || json === null) return;
  for (const field of fields) {
    const isText = field.scalar === STRING || field.scalar === BYTES;
    for (const value of [...new Set([field.name, field.jsonName])].flatMap((key) => Reflect.get(json, key))) {
      if (field.message) checkJsonNumbers(field.message, value);
      else if (!isText && typeof value === "string" && value.length > MAX_NUMBER_CHARACTERS) {
        throw invalid(`${field.name} is far too long for its type`);
      }
    }
  }
}

/** Counts unknown and repeated fields too. Throws a plain `Error` for bytes that are not such a message. */
export function checkBinaryValues(type: DescMessage, message: Uint8Array): void {
  let values = 0;

  function walk({ fields }: DescMessage, bytes: Uint8Array): void {
    const reader = new BinaryReader(bytes);
    while (reader.pos < reader.len) {
      const [number, wireType] = reader.tag();
      const field = fields.find((field) => field.number === number);
      const isDelimited = wireType === WireType.LengthDelimited;
      const isPacked = isDelimited && field?.fieldKind === "list" && wireTypeOf(field) !== wireType;
      // The decoder goes by the field's type alone. If the tag disagreed, it would find other values than these.
      if (field && !isPacked && wireTypeOf(field) !== wireType)
        throw new Error(`${field.name} has another type`);

      if (field?.message) walk(field.message, reader.bytes());
      else if (isPacked) values += reader.bytes().length;
      else if (wireType === WireType.StartGroup) throw new Error("proto3 has no groups");
      else reader.skip(wireType);
      values += field?.message ? MESSAGE_WEIGHT : 1;
      if (values > MAX_VALUES) throw tooMany();
    }
  }
  walk(type, message);
}

function wireTypeOf({ message, scalar }: DescField): WireType {
  if (message || scalar === STRING || scalar === BYTES) return WireType.LengthDelimited;
  if (scalar === DOUBLE || scalar === FIXED64 || scalar === SFIXED64) return WireType.Bit64;
  return scalar === FLOAT || scalar === FIXED32 || scalar === SFIXED32 ? WireType.Bit32 : WireType.Varint;
}
