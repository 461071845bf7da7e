import type { Command } from "commander";
import { withServer } from "../../client/server.js";
import { shellWord } from "../../platform/text.js";
import { isLoopback } from "../../sdk/server-url.js";
import { describeGrant, teamOption } from "../grants.js";
import { examples } from "../options.js";
import { note, printJson, say, shortTime, warn } from "../terminal.js";

interface Options {
  team?: string[];
  readOnly?: boolean;
  json?: boolean;
}

export function define(command: Command): void {
  examples(command, "recall invite ana --team 'acme/*'", "recall invite ben --team acme/app --read-only")
    .description(
      "Prints a secret with which a colleague joins this server. It works once, and for a week. Their own notes " +
        "stay theirs, and yours stay yours: only team notes are shared. It needs the root token or the admin scope.",
    )
    .argument("<name>", "what the team will know them as")
    .addOption(teamOption())
    .option("--read-only", "let them read team notes, and not write them")
    .option("--json", "print JSON")
    .action(invite);
}

async function invite(name: string, { team = [], readOnly = false, json }: Options): Promise<void> {
  const { url, invited } = await withServer(process.env, async ({ url, client }) => {
    const invited = await client.people.invitePerson({ name, grant: { team, readOnly } });
    // The owner's own team folders begin with the grant, and this machine hears of it by asking.
    await client.people.getMembership({}).catch(() => {});
    return { url, invited };
  });
  const { person, secret } = invited;
  if (json) return printJson(invited);

  const address = new URL(url);
  const cleartext = address.protocol === "http:" && !isLoopback(address) ? " --allow-cleartext" : "";
  say(secret);
  note(
    `This secret is shown only once. It works once, until ${shortTime(person?.invitationExpiresAt ?? "")}.`,
  );
  note(
    `${person?.name} gets notes of their own, and ${describeGrant(person?.grant)}. Send them this, privately:`,
  );
  note(`  recall connect ${shellWord(url)} --invite ${secret}${cleartext} && recall init`);
  if (team.length === 0)
    note(`To share notes with them: recall people limit ${shellWord(name)} --team PATTERN`);
  if (isLoopback(address))
    warn(`no other machine can reach ${url}; give them the server's public address instead`);
}
