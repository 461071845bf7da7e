import { sha256 } from "../../protocol/sha256.js";
import type { Env } from "./machine.js";
import type { Settings } from "./settings.js";

/** Something that a repository's settings name, and that decides what is sent or where it goes. */
export interface Claim {
  name: string;
  value: string;
}

/** These lead to the owner's rules, or vouch for a claim, so that no confirmation could make them safe. */
const FORBIDDEN =
  /^(RECALL_HOME|RECALL_TRUST|HOME|USERPROFILE|CLAUDE_CONFIG_DIR|CLAUDE_PROJECT_DIR|GIT_CONFIG_GLOBAL)$/i;
const NEEDS_TRUST = /^(RECALL_.*|(HTTPS?|ALL|NO)_PROXY|NODE_EXTRA_CA_CERTS|NODE_TLS_REJECT_UNAUTHORIZED)$/i;
const CREDENTIALS = ["RECALL_TOKEN", "RECALL_AUTHKEY"];
const USER_AND_PASSWORD = /^(\w+:\/\/)?[^@]*:.*@/;

export function forbiddenVariable({ env }: Settings): string | undefined {
  return Object.keys(env).find((name) => FORBIDDEN.test(name));
}

export function claimsOf({ autoMemoryDirectory, env }: Settings): Claim[] {
  const variables = Object.entries(env).filter(([name]) => NEEDS_TRUST.test(name));
  return [
    ...(autoMemoryDirectory ? [{ name: "autoMemoryDirectory", value: autoMemoryDirectory }] : []),
    ...variables.map(([name, value]) => ({ name, value })),
  ];
}

/** What is saved of a confirmed claim, whose value may be a secret. A changed value needs confirming again. */
export function claimDigest({ name, value }: Claim): string {
  return sha256(`${name}=${value}`);
}

/** Where nobody is there to ask, `RECALL_TRUST` lists the values that a repository may name. */
export function isVouchedFor({ value }: Claim, env: Env): boolean {
  return value !== "" && (env.RECALL_TRUST ?? "").split(",").some((listed) => listed.trim() === value);
}

/**
 * The environment to connect with, once the claims are confirmed. A credential in the owner's environment belongs
 * to the server that this environment names, and does not follow the repository to another.
 */
export function applyClaims(claims: Claim[], env: Env): Env {
  const server = claims.find(({ name }) => name.toUpperCase() === "RECALL_URL");
  const withheld = server && !isVouchedFor(server, env) ? CREDENTIALS : [];
  return Object.fromEntries([
    ...Object.entries(env).filter(([name]) => !withheld.includes(name.toUpperCase())),
    ...claims.map(({ name, value }) => [name, value]),
  ]);
}

/** A credential, or an address with a password in it. */
export function isSecret({ name, value }: Claim): boolean {
  return CREDENTIALS.includes(name.toUpperCase()) || USER_AND_PASSWORD.test(value);
}

/** The claim as it can be shown, without any secret in it. */
export function describeClaim({ name, value }: Claim): string {
  const shown = CREDENTIALS.includes(name.toUpperCase()) ? "…" : value.replace(USER_AND_PASSWORD, "$1…@");
  return `${name}=${JSON.stringify(shown)}`;
}
