import { isIP } from "node:net";
import { Refusal } from "../../../protocol/refusal.js";
import type { Context } from "../../context.js";

/** The site that passkeys are bound to. */
export interface RelyingParty {
  id: string;
  origin: string;
}

type Site = Pick<Context, "config" | "port">;

/** The address that browsers use. */
export function publicUrl({ config, port }: Site): URL {
  return new URL(config.publicUrl ?? `${config.tls ? "https" : "http"}://localhost:${port}`);
}

/** Why browsers would not make a passkey for this server. Undefined if they would. */
export function passkeysOffReason(site: Site): string | undefined {
  const { protocol, hostname, pathname } = publicUrl(site);
  if (isIP(hostname) || hostname.startsWith("["))
    return "RECALL_PUBLIC_URL must name a domain, not an IP address";
  if (pathname !== "/") return "RECALL_PUBLIC_URL must have no path";
  if (hostname === "localhost") return undefined;
  if (protocol !== "https:") return "RECALL_PUBLIC_URL must use https, unless its host is localhost";
  if (!hostname.includes(".") || hostname.endsWith(".")) {
    return "RECALL_PUBLIC_URL must name a domain such as recall.example.com, with no final dot";
  }
  return undefined;
}

export function requireRelyingParty(site: Site): RelyingParty {
  const reason = passkeysOffReason(site);
  if (reason)
    throw new Refusal("passkeys_off", `passkeys are off: ${reason}; sign in with the token instead`);
  const { hostname, origin } = publicUrl(site);
  return { id: hostname, origin };
}
