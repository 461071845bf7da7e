import { Command, CommanderError, InvalidArgumentError } from "commander";
import { VERSION } from "../protocol/version.js";
import { note } from "./terminal.js";

/** The flags that mean the same in every command that has them. */
export type CommonOptions = Partial<Record<"all" | "dryRun" | "yes" | "json", boolean>>;

export function createProgram(name: string, description: string, ...example: string[]): Command {
  const program = new Command(name).description(description).version(VERSION).exitOverride();
  return examples(program, ...example).showHelpAfterError("(add --help to see the options)");
}

/** Ends a program that has thrown: with exit code 2 for wrong usage, and otherwise 1 and the message. */
export function exitWith(program: Command, error: unknown): void {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else {
    note(`${program.name()}: ${error instanceof Error ? error.message : error}`);
    process.exitCode = 1;
  }
}

/** Ends a command's help with examples. */
export function examples(command: Command, ...lines: string[]): Command {
  const title = lines.length === 1 ? "Example:" : "Examples:";
  return command.addHelpText("after", ["", title, ...lines.map((line) => `  ${line}`)].join("\n"));
}

/** Parses an option or argument that counts from 1. */
export function positiveInteger(text: string): number {
  if (!/^[1-9]\d{0,14}$/.test(text)) throw new InvalidArgumentError("Give a whole number from 1 up.");
  return Number(text);
}

const UNIT_MS = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** Parses a time as ISO 8601 (local unless it has a zone), or as an age such as `2h`. Returns it in UTC. */
export function time(text: string): string {
  const [, amount, unit] = /^(\d{1,6}) ?([smhd])(?: ago)?$/.exec(text) ?? [];
  if (unit)
    return new Date(Date.now() - Number(amount) * UNIT_MS[unit as keyof typeof UNIT_MS]).toISOString();

  const [, day = "", clock = "00:00"] = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d.*))?$/.exec(text) ?? [];
  const date = new Date(`${day}T${clock}`);
  // The parser rolls 30 February over into March.
  if (Number.isNaN(date.getTime()) || !new Date(day).toISOString().startsWith(day)) {
    throw new InvalidArgumentError(
      "Give a time such as 2027-01-15T08:00:00Z, or an age such as 30m, 2h or 7d.",
    );
  }
  return date.toISOString();
}
