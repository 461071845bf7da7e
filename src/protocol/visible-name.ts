import { invalid } from "./refusal.js";

export const INVISIBLE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800]/u;

/** Returns a name that people will read, trimmed and in NFC. Refuses one that hides anything. */
export function visibleName(field: string, text: string, { min = 1, max = 64 } = {}): string {
  if (INVISIBLE.test(text)) throw invalid(`${field} holds a control or invisible character; remove it`);
  const name = text.trim().normalize("NFC");
  const length = [...name].length;
  if (length < min || length > max) throw invalid(`${field} must be ${min} to ${max} characters long`);
  return name;
}
