/** The same as in package.json; a test holds them together. */
export const VERSION = "1.1.0";

/** The value of the `Recall-Protocol` header. */
export const PROTOCOL = 1;

/** Compares the numbers in two versions, in order. `localeCompare` would take 10 ms to load its tables. */
export function isEarlier(version: string, other: string): boolean {
  const padded = (text: string) => text.replace(/\d+/g, (digits) => digits.padStart(9, "0"));
  return padded(version) < padded(other);
}
