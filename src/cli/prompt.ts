import { createInterface } from "node:readline/promises";
import { printable } from "../platform/text.js";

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
