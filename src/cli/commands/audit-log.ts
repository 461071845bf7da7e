import { type Command, Option } from "commander";
import { ACTIONS } from "../../audit/actions/index.js";
import type { Actor, Leaf } from "../../audit/leaf.js";
import { findLeaves } from "../../client/audit-log.js";
import { withServer } from "../../client/server.js";
import type { RecallClient } from "../../sdk/client.js";
import { type CommonOptions, examples, positiveInteger, time } from "../options.js";
import { note, say, shortTime } from "../terminal.js";

interface Options extends CommonOptions {
  project?: string;
  note?: string;
  device?: string;
  person?: string;
  session?: string;
  action?: string[];
  since?: string;
  until?: string;
  limit: number;
  follow?: boolean;
}

export function defineLog(command: Command): void {
  examples(
    command,
    "recall audit log --project acme/app --action push delete --since 7d",
    "recall audit log --note deploy.md --device laptop",
    "recall audit log --follow",
  )
    .description("Lists the latest leaves of the log, oldest first.")
    .option("--project <key>", "only leaves about this project")
    .option("--note <path>", "only leaves about this note, under any name that it has had")
    .option("--device <name>", "only leaves by or about this device, token or authkey, by name or id")
    .option("--person <name>", "only leaves by or about this member")
    .option("--session <id>", "only leaves of this agent session")
    .addOption(new Option("--action <actions...>", "only these actions").choices([...ACTIONS.keys()]))
    .option("--since <time>", "only from this time, or this long ago, such as 2h", time)
    .addOption(new Option("--until <time>", "only up to this time").argParser(time).conflicts("follow"))
    .option("-n, --limit <count>", "the most leaves to list", positiveInteger, 50)
    .option("-f, --follow", "go on to print each new leaf")
    .option("--json", "print each leaf as a line of JSON")
    .action((options: Options) => withServer(process.env, ({ client }) => log(client, options)));
}

async function log(client: RecallClient, options: Options): Promise<void> {
  const {
    project: projectKey,
    note: filePath,
    action: actions,
    device,
    person,
    session,
    since,
    until,
  } = options;
  const filter = { projectKey, filePath, actions, device, person, session, since, until };
  function print(newestFirst: string[]) {
    for (const leaf of newestFirst.toReversed()) say(options.json ? leaf : describe(JSON.parse(leaf)));
  }

  const { leaves, hasOlder, treeSize } = await findLeaves(client, filter, options.limit);
  if (hasOlder) note("There are older leaves; raise --limit to see them.");
  if (leaves.length === 0 && !options.follow) note("No leaf matches.");
  if (leaves.length === 0 && device)
    note(
      "--device takes the whole name of a device or token. A name that a machine gave itself under a token is not in the log.",
    );
  print(leaves);
  if (!options.follow) return;

  // The stream says when there are new leaves, and the server which of them match.
  for await (const { start, entries } of client.audit.followEntries({ start: treeSize })) {
    if (entries.length === 0) continue;
    const end = start + BigInt(entries.length);
    print((await findLeaves(client, { ...filter, start, end }, entries.length)).leaves);
  }
}

/** These say what a leaf is about, and so need no label. */
const UNLABELLED = ["project_key", "file_path", "name"];
/** Of use to a verifier, and noise to a reader. */
const HIDDEN = ["public_key", "base_sha256", "lease_expires_at", "kind"];

/** One line, in columns that are fixed so that `--follow` keeps to them. */
function describe({ seq, at, action, actor, subject }: Leaf): string {
  const details = Object.entries(subject).flatMap(([key, value]) => {
    const isEmpty =
      value === null || value === false || value === "" || (Array.isArray(value) && value.length === 0);
    if (isEmpty || HIDDEN.includes(key)) return [];
    if (key === "stored_sha256") return subject.deleted ? [] : `sha256=${String(value).slice(0, 8)}`;
    if (value === true) return action === "delete" ? [] : key;
    return UNLABELLED.includes(key) ? word(value) : `${key}=${word(value)}`;
  });
  const who = `${actor.kind} ${nameOf(actor)}`;
  return [`${seq}`.padStart(6), shortTime(at), who.padEnd(22), action.padEnd(16), details.join(" ")]
    .join("  ")
    .trimEnd();
}

function nameOf(actor: Actor): string {
  if ("name" in actor) return word(actor.name);
  return actor.kind === "authkey" ? word(actor.tag || actor.id) : "";
}

/** Quoted unless it is one plain word, so that a name cannot pass for further details. */
function word(value: unknown): string {
  return typeof value === "string" && !/[\s"=]/.test(value) ? value : JSON.stringify(value);
}
