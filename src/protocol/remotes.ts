// What the server and its clients must agree on: when two remotes are one repository.
import { unescape as decode } from "node:querystring";

/** A repository's address without its scheme, port or credentials, in lowercase. */
export interface Remote {
  /** Empty if it is not known, or if the repository is on this machine. */
  host: string;
  /** Such as `corp/payments/api`. */
  path: string;
}

export const AZURE = "dev.azure.com";

/** Given as a request's host by a checkout that cannot see its own, so that it is let in only if there is one choice. */
export const HIDDEN_HOST = "*";

export function keyOfRemote({ path }: Pick<Remote, "path">): string {
  return path.split("/").slice(-2).join("/");
}

export const showRemote = ({ host, path }: Remote) => (host ? `${host}/${path}` : path);

/**
 * A repository's other addresses, as they read word for word. The first release took each for a repository of its
 * own, so notes, records and rules may be saved under any of them.
 */
export function otherSpellings({ host, path }: Remote): Remote[] {
  // Bitbucket Server puts "scm", and any path that it is served under, before the name over HTTP only.
  if (/(^|\/)scm\/[^/]+\/[^/]+$/.test(path) && host !== AZURE) return [{ host, path: keyOfRemote({ path }) }];

  const [, organization, project = "", name = ""] = /^([^/]+)\/([^/]+)\/([^/]+)$/.exec(path) ?? [];
  if (host !== AZURE || !organization) return [];
  // A repository that is called as its project is may leave the project out.
  const tails = [
    `${project}/${name}`,
    `${project}/_ssh/${name}`,
    ...(project === name ? [name, `_ssh/${name}`] : []),
  ];
  return [
    { host: `ssh.${AZURE}`, path },
    { host: "vs-ssh.visualstudio.com", path: `v3/${path}` },
    ...tails.flatMap((tail) => [
      { host: AZURE, path: `${organization}/${tail}` },
      { host: `${organization}.visualstudio.com`, path: tail },
      { host: `${organization}.visualstudio.com`, path: `defaultcollection/${tail}` },
    ]),
  ];
}

/** Over ssh, Azure DevOps has `my%20project` where a URL would be read as `my project`. */
export const unescaped = (path: string) => decode(path).toLowerCase();

/** Whether a key comes from one of a repository's other addresses. */
export function isOtherKey(key: string, remote: Remote): boolean {
  return key !== keyOfRemote(remote) && otherSpellings(remote).map(keyOfRemote).includes(unescaped(key));
}

/** A remote without a host may be on any, and may be spelt in any of the ways. */
export function isSameRepository(one: Remote, other: Remote): boolean {
  if (one.host && other.host && one.host !== other.host) return false;
  const canRead = (remote: Remote, as: Remote) =>
    otherSpellings(remote).some(
      ({ host, path }) => path === unescaped(as.path) && (!host || !as.host || as.host === host),
    );
  return one.path === other.path || canRead(one, other) || canRead(other, one);
}
