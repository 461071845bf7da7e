import { type Command, Option } from "commander";
import type { Token } from "../../../gen/recall/v1/credential_pb.js";
import { withServer } from "../../client/server.js";
import { allItems } from "../../sdk/pages.js";
import {
  daysOption,
  defineLimit,
  describeExpiry,
  describeLimits,
  findCredential,
  type Kind,
  type LimitOptions,
  limitOptions,
  limitsOf,
  listCredentials,
} from "../credentials.js";
import { examples } from "../options.js";
import { note, printJson, printTable, say } from "../output.js";
import { confirm } from "../prompt.js";

const TOKENS: Kind<Token> = {
  noun: "token",
  command: "token",
  example: "nightly",
  nameOf: ({ name }) => name,
  list: ({ enrollment }) => allItems("tokens", (pageToken) => enrollment.listTokens({ pageToken })),
};

interface Options extends LimitOptions {
  scope?: string;
  days?: number;
  all?: boolean;
  yes?: boolean;
  json?: boolean;
}

export function define(command: Command): void {
  const example = "recall token create nightly --project 'acme/*' --read-only";
  examples(command, example).description(
    "Manages named bearer tokens for scripts. It needs the root token or the admin scope.",
  );
  limitOptions(examples(command.command("create"), example))
    .description("Makes a token, and prints it this once.")
    .argument("<name>", "what the log credits its changes to")
    .addOption(new Option("--scope <scope>", "what it may do").choices(["sync", "admin"]).default("sync"))
    .addOption(daysOption())
    .option("--json", "print JSON")
    .action(create);
  examples(command.command("list", { isDefault: true }), "recall token list --all")
    .description("Lists the tokens, without their secrets.")
    .option("--all", "include revoked and expired ones")
    .option("--json", "print JSON")
    .action(list);
  examples(command.command("revoke"), "recall token revoke nightly")
    .description("Ends a token at once.")
    .argument("<token>", "its name or id")
    .option("-y, --yes", "do not ask")
    .option("--json", "print JSON")
    .action(revoke);
  defineLimit(command, TOKENS, "Changes the limits of a token with the sync scope.");
}

async function create(name: string, { scope, days, json, ...options }: Options): Promise<void> {
  const limits = limitsOf(options);
  const made = await withServer(process.env, ({ client }) =>
    client.enrollment.createToken({ name, scope, expiresInDays: days, limits }),
  );
  if (json) return printJson(made);
  say(made.secret);
  note(`This secret is shown only once. It has the ${scope} scope, for ${describeLimits(limits)}.`);
  note("Send it as 'Authorization: Bearer TOKEN', or set it as RECALL_TOKEN.");
}

async function list({ all, json }: Options): Promise<void> {
  const tokens = await withServer(process.env, ({ client }) => listCredentials(TOKENS, client, all));
  if (json) return printJson({ tokens });
  printTable(
    ["NAME", "SCOPE", "REACHES", "EXPIRES", "ID"],
    tokens.map((token) => [
      token.name,
      token.scope,
      describeLimits(token.limits),
      describeExpiry(token),
      token.id,
    ]),
    "There are no live tokens. 'recall token create NAME' makes one.",
  );
}

function revoke(wanted: string, options: Options): Promise<void> {
  return withServer(process.env, async ({ client }) => {
    const { id, name } = await findCredential(TOKENS, client, wanted);
    await confirm(`Revoke the token ${name}?`, options);
    const revoked = await client.enrollment.revokeToken({ tokenId: id });
    if (options.json) printJson(revoked);
    else say(`Revoked the token ${name}.`);
  });
}
