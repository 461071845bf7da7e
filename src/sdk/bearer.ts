/** The `Authorization` header for a token. Throws, with a remedy, if the token is unfit. */
export function bearer(token: string | undefined): string {
  if (!token)
    throw new TypeError("the token is missing; if it comes from a variable, check that this is set");
  if (!/^[\x21-\x7e]+$/.test(token))
    throw new TypeError("a token is printable ASCII without spaces; check that it was copied whole");
  return `Bearer ${token}`;
}

/** Refuses a token that is given in the wrong place. JavaScript's own error for that would quote it. */
export function checkCredentialPlace(options: { credential?: unknown }): void {
  if (typeof options.credential === "string" || ("token" in options && !options.credential))
    throw new TypeError("a token goes in an object; write credential: { token }");
}
