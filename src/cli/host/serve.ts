import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { setFlagsFromString } from "node:v8";
import { shellWord } from "../../platform/text.js";
import { passkeysOffReason, publicUrl } from "../../server/auth/webauthn.js";
import type { Config } from "../../server/config.js";
import { type RunningServer, startServer } from "../../server/server.js";

/** Serves until SIGTERM or SIGINT. JSON logs go to stdout, and what a person needs to stderr. */
export async function serve(config: Config): Promise<void> {
  // Where memory is plentiful, V8 lets garbage grow to three times what is live before it collects.
  setFlagsFromString("--heap-growing-percent=50");
  // Before the start, so that a signal in the middle of it still ends in a clean stop.
  const signalled = new Promise((resolve) => process.on("SIGTERM", resolve).on("SIGINT", resolve));
  let server: RunningServer | undefined;
  // A closed terminal sends it too, and by default it would end the process.
  process.on("SIGHUP", () => server?.reloadCertificate());
  server = await startServer(config, { bootstrap: true });
  console.error(`${welcome(config, server.url)}\n${adminPage(server)}`);
  await signalled;
  await server.stop();
}

function welcome(config: Config, url: string): string {
  const client = shellWord(fileURLToPath(new URL("../../../bin/recall.cjs", import.meta.url)));
  const token = config.token ? '"$RECALL_TOKEN"' : `$(cat ${shellWord(resolve(config.tokenPath))})`;
  const download = shellWord(new URL("/recall.mjs", config.publicUrl ?? url).href);
  return [
    `Recall is serving at ${url}, from ${resolve(config.dbPath)}`,
    "Next, connect this machine:",
    `  RECALL_TOKEN=${token} node ${client} connect ${url}`,
    "To install the 'recall' command on any machine that has Node:",
    `  curl -fsS --create-dirs -o ~/.local/bin/recall ${download} && chmod +x ~/.local/bin/recall`,
  ].join("\n");
}

function adminPage({ context, bootstrapCode }: RunningServer): string {
  const page = `The admin page is at ${publicUrl(context).href.replace(/\/$/, "")}/admin`;
  const offReason = passkeysOffReason(context);
  if (offReason) return `${page}\n  Sign in with the token. For passkeys, ${offReason}`;
  if (!bootstrapCode) return page;
  return `${page}\n  To create its first passkey, give it the token and this bootstrap code, within an hour: ${bootstrapCode}`;
}
