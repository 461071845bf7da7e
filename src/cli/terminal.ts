import { createInterface } from "node:readline/promises";
import { styleText } from "node:util";
import { printable } from "../platform/text.js";

type Style = Parameters<typeof styleText>[0];

/** Prints one line of the result. It may hold users' text. */
export function say(line = "", style?: Style): void {
  const coloured = style && process.stdout.isTTY && !process.env.NO_COLOR;
  console.log(coloured ? styleText(style, printable(line)) : printable(line));
}

/** Prints one line of progress, or anything else that is not the result, on stderr. */
export function note(line = ""): void {
  console.error(printable(line));
}

export function warn(line: string): void {
  note(`recall: ${line}`);
}

/** Prints aligned columns, or `empty` if there are no rows. */
export function printTable(header: string[], rows: string[][], empty: string): void {
  if (rows.length === 0) {
    say(empty);
    return;
  }
  const lines = [header, ...rows].map((row) => row.map(printable));
  const widths = header.map((_, at) => lines.reduce((most, row) => Math.max(most, row[at]?.length ?? 0), 0));
  for (const [index, row] of lines.entries()) {
    const cells = row.map((cell, at) => cell.padEnd(widths[at] ?? 0));
    say(cells.join("  ").trimEnd(), index === 0 ? "bold" : undefined);
  }
}

/** Prints plain objects and messages alike, with the API's snake_case names. */
export function printJson(value: unknown, { oneLine = false } = {}): void {
  const snakeCase = (name: string) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  const json = JSON.stringify(
    value,
    function (this: Record<string, unknown>, key, item) {
      const original = this[key];
      if (original instanceof Uint8Array) return Buffer.from(original).toString("base64");
      if (typeof item === "bigint") return Number(item);
      if (item === null || typeof item !== "object" || Array.isArray(item)) return item;
      const fields = Object.entries(item).filter(([name]) => !name.startsWith("$"));
      return Object.fromEntries(fields.map(([name, field]) => [snakeCase(name), field]));
    },
    oneLine ? 0 : 2,
  );
  for (const line of json.split("\n")) say(line);
}

/** A time from the server, to the second, in a form that can be given back to a command. */
export function shortTime(iso: string): string {
  return iso.replace(/\.\d+Z$/, "Z");
}

/** Asks the person at the terminal. With nobody there, throws `remedy`. */
export async function ask(question: string, remedy: string): Promise<string> {
  if (!process.stdin.isTTY) throw new Error(`there is no terminal to ask "${question}"; ${remedy}`);
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<string>((resolve) => terminal.once("close", () => resolve("")));
  try {
    return (await Promise.race([closed, terminal.question(`${printable(question)} `)])).trim();
  } finally {
    terminal.close();
  }
}

/** Returns if the answer is yes, or `--yes` was given. Otherwise it throws. */
export async function confirm(question: string, { yes }: { yes?: boolean }): Promise<void> {
  if (yes || /^y(es)?$/i.test(await ask(`${question} [y/N]`, "add --yes to go ahead"))) return;
  throw new Error("cancelled; nothing was changed");
}

const PROGRESS_MS = 2000;

/** Returns a function to call at each step of long work. It says how far the work is, at most every two seconds. */
export function progress(verb: string, noun: string): (done: number, total: number) => void {
  let due = performance.now() + PROGRESS_MS;
  return (done, total) => {
    if (performance.now() < due) return;
    due = performance.now() + PROGRESS_MS;
    note(`${verb} ${done.toLocaleString("en")} of ${total.toLocaleString("en")} ${noun}`);
  };
}
