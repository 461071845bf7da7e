import { resolve } from "node:path";
import { unescape as decode } from "node:querystring";
import { AZURE, type Remote, unescaped } from "../../protocol/remotes.js";

// The user and password end at the last "@", even if someone left a "/" in them unescaped.
const FULL =
  /^(?:\w+::)?(?<scheme>[a-z][\w+.-]*):\/\/(?:(?<user>[^/]*:.*|[^/]*)@)?(?<host>\[.*?\]|[^/:]*)(?::(?<port>\d*))?(?<path>[^?#]*)/i;
const SHORT = /^(?![a-z]:[/\\])(?:(?<user>[^/]*)@)?(?<host>\[.*?\]|[^/:]+):(?<path>.*)/i;

const partsOf = (url: string) => (FULL.exec(url) ?? SHORT.exec(url))?.groups ?? {};

/** Reads a URL, `user@host:path` or a directory, which may be relative to `root`, word for word. */
export function parseRemote(url: string, root: string): Remote | undefined {
  if (url === "") return undefined;
  const { scheme, host = "", path = resolve(root, url) } = partsOf(url);
  const segments = (scheme ? decode(path) : path)
    .toLowerCase()
    .replace(/\.git[/\\]*$/, "")
    .split(/[/\\]/)
    .filter((segment) => segment !== "" && segment !== "~");
  const name = withoutRouting(host.toLowerCase(), segments).join("/");
  return name ? { host: host.toLowerCase(), path: name } : undefined;
}

/** Drops the segments that belong to one way of reaching a repository, and not to its name. */
function withoutRouting(host: string, segments: string[]): string[] {
  const [first, ...rest] = segments;
  const underGit = first === "git" && isLoopback(host) && rest.length >= 2;
  const azureSsh = first === "v3" && host === `ssh.${AZURE}`;
  return (underGit || azureSsh ? rest : segments).filter((segment) => segment !== "_git");
}

/** A cloud session clones from `http://USER@127.0.0.1:PORT/git/OWNER/NAME`, whatever the repository's host. */
export function isCloudProxy(url: string): boolean {
  const { scheme = "", host = "", path = "" } = partsOf(url);
  return /^https?$/i.test(scheme) && isLoopback(host) && path.startsWith("/git/");
}

/** What ssh is told when git reaches a remote with it. */
export interface SshTarget {
  /** With its case, which ssh's rules heed. */
  host: string;
  user?: string;
  port?: string;
}

export function sshTargetOf(url: string): SshTarget | undefined {
  const { scheme = "ssh", host, user = "", port } = partsOf(url);
  if (!host || !/\bssh\b/i.test(scheme)) return undefined;
  return { host, user: /^\w[\w.-]*$/.test(user) ? user : undefined, port: port || undefined };
}

export const isLoopback = (host: string) => /^(localhost|127(\.\d+){3}|\[?::1\]?)$/.test(host);

/** A name that means the same on every machine, unlike `work`, `github.com-work` or an address. */
export const isFullName = (host: string) => /^([\w-]+\.)+([a-z]{2,}|xn--[\w-]+)$/.test(host);

/** Drops a first label that only chooses a way in, as that of ssh.github.com does. */
export const withoutEntrance = (host: string) => host.replace(/^(ssh|altssh|www)\.(?=.+\.)/, "");

function usualHost(host: string): string {
  const name = host.replace(/\.$/, "");
  if (/(^|\.)(dev\.azure|visualstudio)\.com$/.test(name)) return AZURE;
  return name.endsWith(".github.com") ? "github.com" : withoutEntrance(name);
}

/** The one spelling of a repository that every way to clone it leads to. */
export function usualSpelling({ host, path }: Remote, ssh: SshTarget | undefined): Remote {
  const usual = isLoopback(host) ? "localhost" : usualHost(host);
  // Behind an alias that ssh could not explain, Azure DevOps still shows in the path.
  if (usual !== AZURE && !(ssh && /^v3(\/[^/]+){3}$/.test(path))) return { host: usual, path };

  // The older addresses have the organization in the host's name, or as the user.
  const label = /^([^.]+)\.visualstudio\.com$/.exec(host)?.[1];
  const named = label === "vs-ssh" ? !path.startsWith("v3/") && ssh?.user : label;
  const segments = (ssh ? unescaped(path) : path)
    .replace(/^(v3(?=(\/[^/]+){3}$)|defaultcollection)\//, "")
    .split("/")
    .filter((segment) => !/^_(ssh|optimized|full)$/.test(segment));
  // A team may stand between the project and the repository, and a project with the repository's name may be left out.
  const [organization, ...rest] = [...(named ? [named.toLowerCase()] : []), ...segments];
  return { host: usual, path: rest.length > 0 ? [organization, rest[0], rest.at(-1)].join("/") : path };
}
