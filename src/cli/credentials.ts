import { type Command, InvalidArgumentError, Option } from "commander";
import type { Limits } from "../../gen/recall/v1/credential_pb.js";
import { type Server, withServer } from "../client/server.js";
import { MAX_CREDENTIAL_DAYS } from "../protocol/limits.js";
import type { RecallClient } from "../sdk/client.js";
import { type CommonOptions, examples, positiveInteger } from "./options.js";
import { printJson, say, shortTime } from "./terminal.js";

/** What devices, authkeys and tokens have in common. */
interface Credential {
  id: string;
  limits?: Limits;
  expiresAt?: string;
  revokedAt?: string;
}

/** One of the three, as its command sees it. */
export interface Kind<Item extends Credential> {
  noun: string;
  command: string;
  /** A name for the examples. */
  example: string;
  /** The help of each subcommand that they all have. */
  help: { list: string; all: string; revoke: string; limit: string };
  nameOf(item: Item): string;
  list(client: RecallClient): Promise<Item[]>;
  /** Prints them, newest first. */
  print(items: Item[], server: Server, options: Options): void | Promise<void>;
  /** Asks, revokes it and says so. */
  revoke(item: Item, server: Server, options: Options): Promise<void>;
}

export interface Options extends CommonOptions {
  project?: string[];
  readOnly?: boolean;
  scope?: string;
  days?: number;
  devices?: boolean;
}

export function limitOptions(command: Command): Command {
  return command
    .option(
      "--project <pattern>",
      "confine it to these projects, such as 'acme/*' (may be repeated)",
      (pattern, earlier: string[] = []) => [...earlier, pattern],
    )
    .option("--read-only", "confine it to reading");
}

export function daysOption(): Option {
  return new Option("--days <days>", `how long it lasts, at most ${MAX_CREDENTIAL_DAYS}`)
    .default(90)
    .argParser((text) => {
      const days = positiveInteger(text);
      if (days > MAX_CREDENTIAL_DAYS) throw new InvalidArgumentError(`Give at most ${MAX_CREDENTIAL_DAYS}.`);
      return days;
    });
}

export function limitsOf({ project = [], readOnly = false }: Options) {
  return { projects: project, readOnly };
}

export function describeLimits(limits: Pick<Limits, "projects" | "readOnly"> | undefined): string {
  return (limits?.projects.join(" ") || "all projects") + (limits?.readOnly ? ", read-only" : "");
}

/** When an authkey or a token ends, or how it did. */
export function describeExpiry(item: Credential & { expiresAt: string }): string {
  if (item.revokedAt) return "revoked";
  return isLive(item) ? shortTime(item.expiresAt) : "expired";
}

function isLive({ revokedAt, expiresAt }: Credential): boolean {
  return !revokedAt && (!expiresAt || Date.parse(expiresAt) > Date.now());
}

/** Finds one by its id or its name. A live one wins over dead ones of the same name. */
export async function findOne<Item extends Credential>(
  kind: Kind<Item>,
  client: RecallClient,
  wanted: string,
) {
  const items = await kind.list(client);
  const named = items.filter((item) => wanted !== "" && kind.nameOf(item) === wanted.normalize("NFC"));
  const byId = items.filter(({ id }) => id === wanted);
  const [found, ...others] = [byId, named.filter(isLive), named].find(({ length }) => length > 0) ?? [];
  if (!found)
    throw new Error(`there is no ${kind.noun} '${wanted}'; 'recall ${kind.command} list' shows them`);
  if (others.length > 0) {
    const ids = [found, ...others].map(({ id }) => id).join(", ");
    throw new Error(`several ${kind.noun}s are called '${wanted}'; give one of their ids: ${ids}`);
  }
  return found;
}

/** Adds `list`, `revoke` and `limit`, and returns `revoke` for options of the kind's own. */
export function defineUpkeep<Item extends Credential>(parent: Command, kind: Kind<Item>): Command {
  examples(parent.command("list", { isDefault: true }), `recall ${kind.command} list --all`)
    .description(kind.help.list)
    .option("--all", kind.help.all)
    .option("--json", "print JSON")
    .action(({ all, ...options }) =>
      withServer(process.env, async (server) => {
        const items = await kind.list(server.client);
        await kind.print(all ? items : items.filter(isLive), server, options);
      }),
    );
  const revoke = examples(parent.command("revoke"), `recall ${kind.command} revoke ${kind.example}`)
    .description(kind.help.revoke)
    .argument(`<${kind.noun}>`, "its name or id")
    .option("-y, --yes", "do not ask")
    .option("--json", "print JSON")
    .action((wanted: string, options: Options) =>
      withServer(process.env, async (server) =>
        kind.revoke(await findOne(kind, server.client, wanted), server, options),
      ),
    );
  defineLimit(parent, kind);
  return revoke;
}

function defineLimit<Item extends Credential>(parent: Command, kind: Kind<Item>): void {
  const start = `recall ${kind.command} limit ${kind.example}`;
  const command = limitOptions(parent.command("limit"));
  examples(command, `${start} --project 'acme/*'`, `${start} --all-projects --read-write`)
    .description(`${kind.help.limit} What no option names stays as it is.`)
    .argument(`<${kind.noun}>`, "its name or id")
    .addOption(new Option("--all-projects", "let it reach every project").conflicts("project"))
    .addOption(new Option("--read-write", "let it write").conflicts("readOnly"))
    .option("--json", "print JSON")
    .action(async (wanted: string, { json, ...options }) => {
      if (Object.keys(options).length === 0) {
        command.error("error: give --project, --all-projects, --read-only or --read-write");
      }
      await withServer(process.env, async ({ client }) => {
        const { id, limits: old } = await findOne(kind, client, wanted);
        const limits = limitsOf({
          project: options.allProjects ? [] : (options.project ?? old?.projects),
          readOnly: options.readWrite ? false : (options.readOnly ?? old?.readOnly),
        });
        await client.enrollment.setLimits({ id, limits, expectedLimits: old ?? {} });
        if (json) printJson({ id, limits });
        else say(`The ${kind.noun} ${wanted} now reaches ${describeLimits(limits)}.`);
      });
    });
}
