import { Command, CommanderError } from "commander";
import { VERSION } from "../protocol/version.js";
import { COMMANDS } from "./commands/index.js";
import { warn } from "./output.js";

/** Runs `recall`. The exit code is 0 when done, 1 when it failed or needs a person, and 2 for wrong usage. */
export async function runProgram(args: string[]): Promise<void> {
  const program = new Command("recall")
    .description("Keeps Claude Code's notes the same on every machine.")
    .version(VERSION)
    .addHelpText("after", "\nExample:\n  recall connect https://recall.example.com\n  recall init")
    .showHelpAfterError("(add --help to see the options)")
    .exitOverride();

  const wanted = args[0] === "help" ? args[1] : args[0];
  for (const { name, group, summary, load } of COMMANDS) {
    const command = program.command(name).helpGroup(`${group}:`).summary(summary);
    if (name === wanted) (await load()).define(command);
  }

  // A reader such as `head` may leave before the output ends.
  process.stdout.on("error", (error) => process.exit(error.code === "EPIPE" ? 0 : 1));
  try {
    await program.parseAsync(args, { from: "user" });
  } catch (error) {
    if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
    else {
      warn(error instanceof Error ? error.message : String(error));
      process.exitCode = 1;
    }
  }
}
