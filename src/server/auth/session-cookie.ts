import { createHmac, randomBytes } from "node:crypto";
import { SECOND_MS } from "../../platform/clock.js";
import { SESSION_LIFETIME_MS } from "../../store/passkeys.js";
import { publicUrl, type Site } from "./webauthn.js";

/**
 * The prefix makes browsers refuse the cookie from any other host, a subdomain included. It needs `Secure`, and Safari
 * drops such a cookie on http://localhost, the one plain address at which passkeys work.
 */
function cookieOf(site: Site) {
  const { protocol, hostname } = publicUrl(site);
  return protocol === "http:" && hostname === "localhost"
    ? { name: "recall_admin", attributes: "HttpOnly; SameSite=Strict; Path=/" }
    : { name: "__Host-recall_admin", attributes: "HttpOnly; Secure; SameSite=Strict; Path=/" };
}

function setCookie(site: Site, value: string, lifetimeMs: number): string {
  const { name, attributes } = cookieOf(site);
  return `${name}=${value}; ${attributes}; Max-Age=${lifetimeMs / SECOND_MS}`;
}

export const clearedCookie = (site: Site) => setCookie(site, "", 0);

export function newSessionCookie(site: Site): { secret: string; setCookie: string } {
  const secret = randomBytes(32).toString("base64url");
  return { secret, setCookie: setCookie(site, secret, SESSION_LIFETIME_MS) };
}

/** The secret in a request's session cookie, if it has one. */
export function sessionSecret(site: Site, request: { header(name: string): string | undefined }) {
  return new RegExp(`(?:^|[;,] *)${cookieOf(site).name}=([^;,]*)`).exec(request.header("cookie") ?? "")?.[1];
}

/** Another site can make a browser send the cookie, but cannot read this token. It does not reveal the cookie. */
export function csrfToken(secret: string): string {
  return createHmac("sha256", secret).update("recall csrf").digest("base64url");
}
