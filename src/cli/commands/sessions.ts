import type { Command } from "commander";
import type { AgentSession } from "../../../gen/recall/v1/session_pb.js";
import { thisMachine } from "../../agents/claude/machine.js";
import { findTranscript } from "../../agents/claude/transcripts.js";
import { diffSession, listSessions } from "../../client/workspace/sessions.js";
import { count, shellWord, someOf } from "../../platform/text.js";
import { OWNER } from "../../protocol/people.js";
import { examples, positiveInteger, time } from "../options.js";
import { printDiffs, type SessionOptions, serverOf, sessionOptions, whose } from "../session-options.js";
import { notEmpty } from "../target.js";
import { note, printJson, printTable, say, shortTime } from "../terminal.js";

type Options = SessionOptions & { limit: number; since?: string };

const COLUMNS: Record<string, (session: AgentSession) => string> = {
  SESSION: ({ session }) => session,
  "LAST EDIT": ({ endedAt }) => shortTime(endedAt),
  PERSON: ({ person }) => person || OWNER,
  FROM: ({ sources }) => someOf(sources, 2),
  LINES: ({ linesAdded, linesRemoved, undone }) =>
    `+${linesAdded} -${linesRemoved}${undone ? " (undone)" : ""}`,
  PROJECTS: ({ projectKeys }) => someOf(projectKeys, 3),
};

export function define(command: Command): void {
  sessionOptions(examples(command, "recall sessions --since 2h", "recall sessions 4f9c2a"))
    .description(
      "Lists the agent sessions that wrote notes, the latest first. For one session it shows all that it changed, " +
        "and how to reopen its transcript if that is on this machine.",
    )
    .argument("[id]", "a session's id, or the start of one", notEmpty)
    .option("--since <time>", "list only those that wrote from a time on, or within an age such as 2h", time)
    .option("-n, --limit <count>", "the most sessions to list", positiveInteger, 20)
    .action((id: string | undefined, options: Options) => {
      if (id && options.since) command.error("error: --since is for the list; leave out the id, or --since");
      if (!id && options.person) command.error("error: --person goes with a session's id");
      return id ? show(id, options) : list(options);
    });
}

async function list(options: Options): Promise<void> {
  const { project: projectKey = "", since, limit } = options;
  const { sessions, hasMore } = await listSessions(serverOf(options), { projectKey, since }, limit);
  if (options.json) return printJson({ sessions, has_more: hasMore });

  const hasMembers = sessions.some(({ person }) => person);
  const columns = Object.entries(COLUMNS).filter(([name]) => name !== "PERSON" || hasMembers);
  printTable(
    columns.map(([name]) => name),
    sessions.map((session) => columns.map(([, cell]) => cell(session))),
    `No session has written a note ${since ? `since ${shortTime(since)}` : "yet"}. 'recall log' also lists edits by hand.`,
  );
  if (hasMore) note("There are older sessions; raise --limit to see them.");
}

async function show(id: string, options: Options): Promise<void> {
  const { session: summary, diffs } = await diffSession(serverOf(options), {
    ...whose(options),
    session: id,
  });
  if (!summary) return;
  const { session, person, sources, startedAt, endedAt, noteCount, linesAdded, linesRemoved, undone } =
    summary;
  const transcript = findTranscript(session, thisMachine());
  if (options.json) return printJson({ ...summary, diffs, transcript });

  say(
    `Session ${session}${person && `, by ${person}`}, from ${sources.join(", ") || "an unnamed machine"}`,
    "bold",
  );
  const span = [...new Set([startedAt, endedAt].map(shortTime))].join(" to ");
  say(`${span}: ${count(noteCount, "note")}, ${count(linesAdded, "line")} added and ${linesRemoved} removed`);
  say();
  printDiffs(diffs);
  say();
  if (transcript) say(`To reopen it:    ${transcript.command}`);
  const ofPerson = options.person ? ` --person ${shellWord(options.person)}` : "";
  say(
    undone
      ? "It has been undone."
      : `To take it back: recall undo --session ${shellWord(session)}${ofPerson}`,
  );
}
