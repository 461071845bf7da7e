/** Control characters, and those that reorder or break a line, could drive the terminal or forge output. */
const UNSAFE = /(?!\t)[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

/** Users' text as one harmless line. */
export function printable(text: string): string {
  return text.replace(UNSAFE, (unsafe) => `\\u${unsafe.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** "1 note", "2 notes". */
export function count(amount: number, noun: string): string {
  const ending = noun.endsWith("sh") ? "es" : "s";
  // Formatting loads the locale tables, which takes a tenth of a short command's time.
  const digits = amount < 1000 ? amount : amount.toLocaleString("en");
  return `${digits} ${noun}${amount === 1 ? "" : ending}`;
}

/** "a.md, b.md and 3 more". */
export function someOf(items: string[], most = 5): string {
  return items.slice(0, most).join(", ") + (items.length > most ? ` and ${items.length - most} more` : "");
}

/** A word that this machine's shell takes as it is, for commands that we suggest. On Windows that is PowerShell. */
export function shellWord(word: string): string {
  if (globalThis.process?.platform !== "win32") return posixWord(word);
  // PowerShell takes curly quotes for straight ones.
  return /^[\w:./-]+$/.test(word) ? word : `'${word.replace(/['\u2018-\u201b]/g, "$&$&")}'`;
}

export function posixWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

export const oneLine = (text: string) => text.replace(/[\s\p{Cc}]+/gu, " ").trim();

/** The line ending for what is added to a text. */
export const endingOf = (text: string) => (text.includes("\r\n") ? "\r\n" : "\n");
