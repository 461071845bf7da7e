import { InvalidArgumentError, Option } from "commander";
import { parseTreeHead } from "../audit/export-format.js";
import type { TreeHead } from "../audit/verifier.js";
import { count } from "../platform/text.js";

/** `--checkpoint SIZE:ROOT`, which may be given many times. */
export function checkpointOption(): Option {
  return new Option(
    "--checkpoint <size:root>",
    "a checkpoint that the log must extend; may be repeated",
  ).argParser((text, earlier: TreeHead[] = []) => {
    const head = parseTreeHead(text);
    if (!head) throw new InvalidArgumentError("Give SIZE:ROOT, as 'recall audit verify' prints it.");
    return [...earlier, head];
  });
}

/** "12 leaves and 3 device signatures". */
export function describeLog({ size, signatures }: { size: number; signatures: number }): string {
  return `${size.toLocaleString("en")} ${size === 1 ? "leaf" : "leaves"} and ${count(signatures, "device signature")}`;
}
