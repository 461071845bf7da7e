import { type Finding, findingAt } from "./finding.js";
import { isDevelopmentLogin, isPlaceholderPassword } from "./placeholders.js";

/**
 * `://user:password@host`. People do not escape a password, so it may hold `/`, `#` and `@`. It never holds `://`, and so
 * an attempt ends where the next URL begins.
 */
const LOGIN =
  /:\\?\/\\?\/(?<user>[^\s:/?#"`[]{0,256}):(?<password>(?:(?!:\/\/)[^\s"`@]){1,4096}(?:@[^\s"`@/?,;()]{0,256}){0,4})@(?<host>[\w.[\]$<{%/-][\w.-]{0,255})/g;
/** Logins that Go's MySQL driver and Oracle write without `://`. */
const DRIVER_LOGIN = /(?<![\w-])(?<user>\w{1,64}):(?<password>[^\s"`@]{1,256})@tcp\((?<host>[\w.-]{0,255})/g;
const ORACLE_LOGIN =
  /jdbc:oracle:\w{1,8}:(?<user>\w{1,64})\/(?<password>[^\s"`@]{1,256})@\/{0,2}(?<host>[\w.-]{0,255})/g;
/** An older token of GitHub's in the place of a user. */
const TOKEN_AS_USER = /:\/\/(?<password>[0-9a-f]{40})@(?<host>github\.com)/g;
/** As JDBC and ADO.NET give it. */
const PARAMETER = /[?&;](?:password|passwd|pwd)=(?<password>[^\s&;"'`]{1,256})/gi;

/** Passwords in URLs of any scheme, less placeholders and the stock logins of development. */
export function* findUrlPasswords(text: string): Generator<Finding> {
  for (const match of [LOGIN, DRIVER_LOGIN, ORACLE_LOGIN, TOKEN_AS_USER].flatMap((form) => [
    ...text.matchAll(form),
  ])) {
    const { user = "", password: written = "", host = "" } = match.groups ?? {};
    // The default in `${PASSWORD:-…}` is a password like any other.
    const password = /^\$\{\w+:?[-=](.+)\}$/.exec(written)?.[1] ?? written;
    if (isNoLogin(user, password, host) || isDevelopmentLogin(user, password, host)) continue;
    // With this password, GitHub takes the user for a token.
    if (!isPlaceholderPassword(password === "x-oauth-basic" ? user : password)) yield findingAt("url", match);
  }
  for (const match of text.matchAll(PARAMETER)) {
    // The end of a sentence or of a link is no part of it.
    const password = match.groups?.password?.replace(/[.,]?\)?[.,]?$/, "") ?? "";
    if (!isPlaceholderPassword(password)) yield findingAt("url", match);
  }
}

/** Whether the colon and the `@` mean something else, so that what looks like a user is the host. */
function isNoLogin(user: string, password: string, host: string): boolean {
  // http://localhost:5173/@vite/client
  const isPort = /^(?:\d{1,5}|\W{0,2}\w{0,20}port\W?)[/?#,;|)\]>']/i.test(password);
  // ssh://git@github.com:acme/app@v2
  const isPath = user.includes("@") && /^[\w.-]+(?:\/[\w.-]+)+$/.test(password);
  // docker://node:20-alpine@sha256:…
  return isPort || isPath || host === "sha256";
}
