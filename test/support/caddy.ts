import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { startProgram } from "./programs.js";
import { tempDir } from "./temp.js";

/** Keeps Caddy on loopback, with a certificate authority that only this test trusts. */
const LOCAL_OPTIONS = `{
	admin off
	auto_https disable_redirects
	default_bind 127.0.0.1
	local_certs
	skip_install_trust
	storage file_system {$HOME}
}`;

/** Puts the real Caddy, with the Caddyfile that we ship, in front of a server. Returns its authority's certificate. */
export async function startCaddy(t, caddy, server, RECALL_DOMAIN) {
  const HOME = tempDir(t);
  const config = join(HOME, "Caddyfile");
  writeFileSync(config, `${LOCAL_OPTIONS}\nimport "${resolve("deploy/Caddyfile")}"\n`);
  const settings = { HOME, RECALL_DOMAIN, RECALL_UPSTREAM: new URL(server.url).host };
  const proxy = startProgram(t, caddy, ["run", "--config", config], settings);
  await Promise.all([proxy.printed(/releasing lock/), proxy.printed(/serving initial configuration/)]);
  return readFileSync(join(HOME, "pki/authorities/local/root.crt"), "utf8");
}
