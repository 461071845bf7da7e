import type { Command } from "commander";
import { searchNotes } from "../../client/workspace/history.js";
import { onServer } from "../../client/workspace/workspace.js";
import { type CommonOptions, examples, positiveInteger } from "../options.js";
import { note, printJson, say } from "../terminal.js";

type Options = CommonOptions & { project?: string; limit: number; any?: boolean };

export function define(command: Command): void {
  examples(
    command,
    "recall search flaky test",
    "recall search --any how do we deploy on Fridays",
    "recall search --project acme/app -- --force",
  )
    .description(
      "Lists the notes on the server that hold every word, best match first, with the matching lines. " +
        "Case and accents are ignored, and the start of a word is enough.",
    )
    .argument("<text...>", "plain words; nothing in them is query syntax")
    .option("--any", "ask in a sentence: one of the words is enough, in any of its forms")
    .option("--project <key>", "search this project only (default: all that this machine may read)")
    .option("-n, --limit <count>", "the most notes to list", positiveInteger, 20)
    .option("--json", "print JSON")
    .action(search);
}

async function search(words: string[], { project = "", limit, any, json }: Options): Promise<void> {
  const { items: matches, hasMore } = await searchNotes(
    onServer(process.env, project),
    words.join(" "),
    limit,
    { anyWord: any },
  );
  if (json) return printJson({ matches, has_more: hasMore });
  for (const match of matches) {
    say(`${match.projectKey}  ${match.filePath}`, "bold");
    for (const line of match.lines) say(`${`${line.number}`.padStart(5)}: ${line.text}`);
  }
  if (matches.length === 0) {
    const hint = any || !/\S\s+\S/.test(words.join(" ")) ? "" : " With --any, one of them is enough.";
    note(
      `No note holds ${any ? "any" : "all"} of those words.${hint} Only what has been synced is searched.`,
    );
  }
  if (hasMore) note("There are more; raise --limit to see them.");
}
