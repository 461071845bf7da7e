import { type Command, InvalidArgumentError, Option } from "commander";
import type { Limits } from "../../gen/recall/v1/credential_pb.js";
import { withServer } from "../client/server.js";
import { MAX_CREDENTIAL_DAYS } from "../protocol/limits.js";
import type { RecallClient } from "../sdk/client.js";
import { examples, positiveInteger } from "./options.js";
import { printJson, say, shortTime } from "./output.js";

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
  nameOf(item: Item): string;
  list(client: RecallClient): Promise<Item[]>;
}

export interface LimitOptions {
  project?: string[];
  readOnly?: boolean;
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

export function limitsOf({ project = [], readOnly = false }: LimitOptions) {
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

/** Newest first. Revoked and expired ones are left out unless `all` are wanted. */
export async function listCredentials<Item extends Credential>(
  kind: Kind<Item>,
  client: RecallClient,
  all = false,
) {
  const items = await kind.list(client);
  return all ? items : items.filter(isLive);
}

/** Finds one by its id or its name. A live one wins over dead ones of the same name. */
export async function findCredential<Item extends Credential>(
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

/** Adds the `limit` subcommand, which changes only what its options name. */
export function defineLimit<Item extends Credential>(
  parent: Command,
  kind: Kind<Item>,
  description: string,
): void {
  const start = `recall ${kind.command} limit ${kind.example}`;
  const command = examples(
    parent.command("limit"),
    `${start} --project 'acme/*'`,
    `${start} --all-projects --read-write`,
  );
  limitOptions(command)
    .description(`${description} What no option names stays as it is.`)
    .argument(`<${kind.noun}>`, "its name or id")
    .addOption(new Option("--all-projects", "let it reach every project").conflicts("project"))
    .addOption(new Option("--read-write", "let it write").conflicts("readOnly"))
    .option("--json", "print JSON")
    .action(async (wanted: string, { json, ...options }) => {
      if (Object.keys(options).length === 0) {
        command.error("error: give --project, --all-projects, --read-only or --read-write");
      }
      await withServer(process.env, async ({ client }) => {
        const { id, limits: old } = await findCredential(kind, client, wanted);
        const limits = limitsOf({
          project: options.allProjects ? [] : (options.project ?? old?.projects),
          readOnly: options.readWrite ? false : (options.readOnly ?? old?.readOnly),
        });
        await client.enrollment.setLimits({ id, limits });
        if (json) printJson({ id, limits });
        else say(`The ${kind.noun} ${wanted} now reaches ${describeLimits(limits)}.`);
      });
    });
}
