// Protobuf's encoder passes over a key that it does not know. A program in JavaScript that writes `dry_run` or
// `readonly` would then delete for real, or make a token with no limits.
import type { DescMessage } from "@bufbuild/protobuf";
import { RecallError } from "./recall-error.js";

const looseName = (key: string) => key.toLowerCase().replace(/[_-]|s$/g, "");

/** Refuses a key that is nearly a field's name, and any unknown one in limits. Others may be the program's own. */
export function refuseMisspellings(schema: DescMessage, message: unknown): void {
  if (typeof message !== "object" || message === null || "$typeName" in message) return;
  for (const [key, value] of Object.entries(message)) {
    const field = Object.hasOwn(schema.field, key) ? schema.field[key] : undefined;
    if (field?.message) for (const item of [value].flat()) refuseMisspellings(field.message, item);
    if (field || value === undefined) continue;
    const meant = schema.fields.find(({ localName }) => looseName(localName) === looseName(key));
    if (!meant && schema.name !== "Limits") continue;
    const remedy = `write ${(meant ? [meant] : schema.fields).map(({ localName }) => localName).join(" or ")}`;
    throw new RecallError(
      "invalid_argument",
      `${schema.name} has no field ${JSON.stringify(key)}; ${remedy}`,
    );
  }
}
