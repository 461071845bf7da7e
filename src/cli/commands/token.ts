import { type Command, Option } from "commander";
import type { Token } from "../../../gen/recall/v1/credential_pb.js";
import { withServer } from "../../client/server.js";
import { allItems } from "../../sdk/pages.js";
import {
  daysOption,
  defineUpkeep,
  describeExpiry,
  describeLimits,
  type Kind,
  limitOptions,
  limitsOf,
  type Options,
} from "../credentials.js";
import { examples } from "../options.js";
import { confirm, note, printJson, printTable, say } from "../terminal.js";

const TOKENS: Kind<Token> = {
  noun: "token",
  command: "token",
  example: "nightly",
  help: {
    list: "Lists the tokens, without their secrets.",
    all: "include revoked and expired ones",
    revoke: "Ends a token at once.",
    limit: "Changes the limits of a token with the sync scope.",
  },
  nameOf: ({ name }) => name,
  list: ({ enrollment }) => allItems("tokens", (pageToken) => enrollment.listTokens({ pageToken })),
  print(tokens, _, { json }) {
    if (json) return printJson({ tokens });
    printTable(
      ["NAME", "SCOPE", "REACHES", "EXPIRES", "ID"],
      tokens.map((one) => [one.name, one.scope, describeLimits(one.limits), describeExpiry(one), one.id]),
      "There are no live tokens. 'recall token create NAME' makes one.",
    );
  },
  async revoke({ id, name }, { client }, options) {
    await confirm(`Revoke the token ${name}?`, options);
    const revoked = await client.enrollment.revokeToken({ tokenId: id });
    if (options.json) printJson(revoked);
    else say(`Revoked the token ${name}.`);
  },
};

export function define(command: Command): void {
  const example = "recall token create nightly --project 'acme/*' --read-only";
  examples(command, example).description(
    "Manages named bearer tokens for scripts. It needs the root token or the admin scope.",
  );
  limitOptions(examples(command.command("create"), example))
    .description("Makes a token, and prints it this once.")
    .argument("<name>", "what the log credits its changes to")
    .addOption(
      new Option("--scope <scope>", "what it may do").choices(["sync", "admin", "worker"]).default("sync"),
    )
    .addOption(daysOption())
    .option("--json", "print JSON")
    .action(create);
  defineUpkeep(command, TOKENS);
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
