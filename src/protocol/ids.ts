import { randomBytes, randomInt } from "node:crypto";
import { invalid } from "./refusal.js";

const BASE32 = "abcdefghijklmnopqrstuvwxyz234567";

/** Each kind of id or secret, with its prefix and its length in random base32 characters. */
const FORMS = {
  device: ["dev_", 26],
  enrollment: ["enr_", 26],
  lease: ["lse_", 26],
  ceremony: ["cer_", 26],
  authkey: ["ak_", 16],
  job: ["job_", 16],
  token: ["tok_", 16],
  authkeySecret: ["recall-ak-", 52],
  tokenSecret: ["recall-tk-", 52],
  invitation: ["recall-inv-", 52],
  rootToken: ["recall-root-", 52],
} as const;

export function newId(kind: keyof typeof FORMS): string {
  const [prefix, length] = FORMS[kind];
  return prefix + Array.from(randomBytes(length), (byte) => BASE32[byte % 32]).join("");
}

/** No vowels, so that a code spells no word. */
const CODE_LETTERS = "BCDFGHJKLMNPQRSTVWXZ";

/** A code for people to type: groups of four letters, joined by hyphens. */
export function newCode(groups: number): string {
  const group = () => Array.from({ length: 4 }, () => CODE_LETTERS[randomInt(CODE_LETTERS.length)]).join("");
  return Array.from({ length: groups }, group).join("-");
}

/** Returns a typed code as `newCode` writes it, whatever its case and punctuation. */
export function parseCode(text: string, groups: number): string {
  const letters = [...text.toUpperCase()].filter((letter) => CODE_LETTERS.includes(letter)).join("");
  if (letters.length !== groups * 4) {
    throw invalid(
      `a code has ${groups * 4} letters, none of them a vowel, as in ${Array(groups).fill("XXXX").join("-")}; check it`,
    );
  }
  return letters.replace(/(.{4})(?=.)/g, "$1-");
}
