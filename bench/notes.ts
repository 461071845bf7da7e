import { markClash } from "../src/merge/clash.js";
import { sha256 } from "../src/sdk/index.js";

const NOTE_BYTES = 2048;
const WORDS =
  "the build runs tests before each deploy and keeps a cache of packages so that release notes stay short".split(
    " ",
  );

const PROSE = Array.from(
  { length: 400 },
  (_, at) => WORDS[(at * at) % WORDS.length] + (at % 13 === 12 ? ".\n" : " "),
).join("");

let written = 0;

/** 2 KiB of prose that no earlier call has returned. */
export function newText(): string {
  return `${`Edit ${++written}\n${PROSE}`.slice(0, NOTE_BYTES - 1)}\n`;
}

/** Returns a function that makes a note's next edit, each based on the one before. */
export function editsOf(filePath: string) {
  let baseSha256: string | undefined;
  return () => {
    const edit = { filePath, content: newText(), baseSha256 };
    baseSha256 = sha256(edit.content);
    return edit;
  };
}

export const manyNotes = (count: number) =>
  Array.from({ length: count }, (_, at) => editsOf(`note-${at}.md`));

/** Whole lines, of about that many bytes in all. */
function linesUpTo(bytes: number, lineAt: (at: number) => string): string {
  const lines: string[] = [];
  for (let size = 0; size < bytes; size += Buffer.byteLength(lines.at(-1) ?? ""))
    lines.push(lineAt(lines.length));
  return lines.join("");
}

const SENTENCES = PROSE.split("\n");

/** Texts that are costly in different ways: to split, to index, to decode or to search for clashes. */
export const LARGE_NOTES = {
  prose: (bytes: number) => linesUpTo(bytes, (at) => `- ${at}: ${SENTENCES[at % SENTENCES.length]}\n`),
  "short lines": (bytes: number) => linesUpTo(bytes, (at) => `${at.toString(36)}\n`),
  "one line": (bytes: number) => `${linesUpTo(bytes, (at) => `${sha256(`${at}`).slice(0, 9)} `)}\n`,
  accents: (bytes: number) => linesUpTo(bytes, (at) => `Étape ${at} : vérifier le dépôt, 設定を確認する\r\n`),
  clashes: (bytes: number) => linesUpTo(bytes, (at) => markClash(`${at} yes\n`, `${at} no\n`)),
};
