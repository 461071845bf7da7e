import type { Project } from "../claude/project.js";
import { isSecret } from "../claude/trust.js";
import { shellWord } from "../platform/shell-word.js";
import { isLoopback, parseServerUrl } from "../sdk/server-url.js";
import { say } from "./output.js";

/** Prints what a cloud environment needs in order to sync `project`. */
export function printCloudSetup(project: Project, server = "https://recall.example.com"): void {
  const url = parseServerUrl(server, { allowCleartext: true });
  const { claims, key, keySource } = project;
  const trusted = claims.filter((claim) => !isSecret(claim)).map(({ value }) => value);
  const source = shellWord(`${url}/recall.mjs`);

  say();
  say("Give the cloud environment these variables ('recall authkey create' makes the key):");
  say(`  RECALL_URL=${url}`);
  say("  RECALL_AUTHKEY=<the key>");
  // A session cannot see the choices that were saved on this machine.
  if (keySource === "link" || keySource === "local") say(`  RECALL_PROJECT_KEY=${key}`);
  if (trusted.length > 0) say(`  RECALL_TRUST=${trusted.join(",")}`);
  say("and this setup script:");
  say("  mkdir -p ~/.recall && cd ~/.recall &&");
  say(`    curl -fsS -O ${source} -O ${source}.sha256 &&`);
  say("    sha256sum -c recall.mjs.sha256 && node recall.mjs init --yes");
  if (isLoopback(new URL(url)))
    say(`No other machine can reach ${url}: use the server's public address instead.`);
}
