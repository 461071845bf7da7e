import { type Command, Option } from "commander";
import { ACTIONS } from "../../audit/actions/index.js";
import type { Actor, Leaf } from "../../audit/leaf.js";
import { latestCheckpoint, readEntries } from "../../client/audit-log.js";
import { withServer } from "../../client/server.js";
import { MAX_PAGE_ITEMS } from "../../protocol/limits.js";
import type { RecallClient } from "../../sdk/client.js";
import { type CommonOptions, examples, positiveInteger, time } from "../options.js";
import { note, say, shortTime } from "../terminal.js";

interface Options extends CommonOptions {
  project?: string;
  device?: string;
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
    "recall audit log --follow",
  )
    .description("Lists the latest leaves of the log, oldest first.")
    .option("--project <key>", "only leaves about this project")
    .option("--device <name>", "only leaves by or about this device or token, by name or id")
    .addOption(new Option("--action <actions...>", "only these actions").choices([...ACTIONS.keys()]))
    .option("--since <time>", "only from this time, or this long ago, such as 2h", time)
    .addOption(new Option("--until <time>", "only up to this time").argParser(time).conflicts("follow"))
    .option("-n, --limit <count>", "the most leaves to list", positiveInteger, 50)
    .option("-f, --follow", "go on to print each new leaf")
    .option("--json", "print each leaf as a line of JSON")
    .action((options: Options) => withServer(process.env, ({ client }) => log(client, options)));
}

async function log(client: RecallClient, options: Options): Promise<void> {
  const print = (leaf: Leaf) => say(options.json ? JSON.stringify(leaf) : describe(leaf));
  const { size } = await latestCheckpoint(client);
  const found = await latestMatches(client, size, options);
  if (found.length > options.limit) note("There are older leaves; raise --limit to see them.");
  if (found.length === 0 && !options.follow) note("No leaf matches.");
  found.slice(-options.limit).forEach(print);
  if (!options.follow) return;

  for await (const { entries } of client.audit.followEntries({ start: BigInt(size) })) {
    for (const leaf of entries.map(parse)) if (matches(leaf, options)) print(leaf);
  }
}

/** Reads back from the end, until more than `limit` leaves match or no earlier one can. */
async function latestMatches(client: RecallClient, size: number, options: Options): Promise<Leaf[]> {
  const found: Leaf[] = [];
  for (let end = size; end > 0 && found.length <= options.limit; end -= MAX_PAGE_ITEMS) {
    const leaves: Leaf[] = [];
    for await (const page of readEntries(client, Math.max(0, end - MAX_PAGE_ITEMS), end))
      leaves.push(...page.map(parse));
    found.unshift(...leaves.filter((leaf) => matches(leaf, options)));
    if (leaves.some(({ at }) => at < (options.since ?? ""))) break;
  }
  return found;
}

const parse = (entry: string): Leaf => JSON.parse(entry);

function matches({ at, action, actor, subject }: Leaf, filter: Options): boolean {
  const projects = [subject.project_key, subject.from, subject.to];
  const devices = [
    ...("name" in actor ? [actor.id, actor.name] : []),
    ...[subject.device_id, subject.token_id, subject.id, subject.name],
    ...[subject.revoked_devices, subject.devices].flat(),
  ];
  return (
    (!filter.project || projects.includes(filter.project)) &&
    (!filter.device || devices.includes(filter.device)) &&
    (filter.action?.includes(action) ?? true) &&
    at >= (filter.since ?? at) &&
    at <= (filter.until ?? at)
  );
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
