import type { Command } from "commander";
import { examples } from "../options.js";

export function define(command: Command): void {
  examples(command, "recall mcp", "recall mcp ~/src/app --search-all")
    .description(
      "Serves a checkout's notes to an agent, over MCP on standard input and output. 'recall init --agent' registers it.",
    )
    .argument(
      "[checkout]",
      "the checkout, for an agent that starts its servers elsewhere (default: this one)",
    )
    .option("--search-all", "let search_notes find lines of your other projects too")
    .action(async (directory: string | undefined, { searchAll }: { searchAll?: boolean }) =>
      (await import("../../mcp/serve-mcp.js")).serveMcp({ directory, searchAll }),
    );
}
