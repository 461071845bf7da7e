import { existsSync } from "node:fs";
import type { Remote } from "../../protocol/remotes.js";
import { type Asking, NoAnswer } from "./ask.js";
import { type Address, mayDivert, type Repository, readGitConfig } from "./config.js";
import { isFullName, isLoopback, usualSpelling } from "./remote-url.js";
import { type SshRoute, sshRoute } from "./ssh.js";

/** For all of a checkout's questions together, which usually take 20 ms. A hook has under three seconds. */
const PATIENCE_MS = 2000;

/** A remote in its usual spelling, on the host that git and ssh say it is. */
export interface KnownRemote extends Remote {
  name: string;
  /** The address word for word: as git uses it, then as it is written. */
  literal: Remote[];
  /** It is behind a cloud session's proxy, which hides its host. */
  isProxied: boolean;
  /** ssh has not confirmed the name, so `host` may be an alias of any other. */
  isUnchecked: boolean;
  /** Why `host` may not be the name that the owner knows it by. */
  doubt?: string;
}

export interface Remotes {
  origin?: KnownRemote;
  /** Every address of every remote, those for pushing included. */
  all: KnownRemote[];
  /** Why git could not be asked. The checkout may then have any remote. */
  failure?: string;
}

export function readRemotes(
  { gitDir, gitConfig, root }: Partial<Repository> & { root: string },
  { env, home }: Omit<Asking, "deadline">,
): Remotes {
  if (!gitDir || !gitConfig || !existsSync(gitConfig)) return { all: [] };
  const asking = { env, home, deadline: Date.now() + PATIENCE_MS };
  const config = orFailure(() => readGitConfig({ gitDir, gitConfig, root }, asking));
  if (config instanceof NoAnswer) return { all: [], failure: config.message };

  const { GIT_SSH_COMMAND: command, GIT_SSH: program } = env;
  const isDiverted = command ? mayDivert(command) : config.mayDivertSsh || mayDivert(program);
  const all = config.addresses.map((address) => locate(address, isDiverted, asking));
  return {
    all,
    origin: all[config.addresses.findIndex(({ name, isForPush }) => name === "origin" && !isForPush)],
  };
}

function locate(
  { name, written, rewritten, ssh, isProxied }: Address,
  isDiverted: boolean,
  asking: Asking,
): KnownRemote {
  const given = rewritten.host;
  const route = ssh ? orFailure(() => sshRoute(ssh, asking)) : { host: given, isRelayed: false };
  // An address, or the near end of a tunnel, says less than the name that stands for it.
  const keepsName =
    route instanceof NoAnswer || isLoopback(route.host) || (isFullName(given) && !isFullName(route.host));
  const host = isProxied ? "" : keepsName ? given : route.host;
  const remote = usualSpelling({ host, path: rewritten.path }, ssh);

  const unchecked =
    whyUnchecked(given, route) || (ssh && isDiverted && "git runs ssh with settings of its own");
  const unclear = given !== "" && !isFullName(remote.host) && "that is not a host's full name";
  const why = unchecked || unclear;
  return {
    ...remote,
    name,
    literal: written ? [rewritten, written] : [rewritten],
    isProxied,
    isUnchecked: Boolean(unchecked),
    doubt: why ? `Recall cannot tell which host ${given} is (${why})` : undefined,
  };
}

/** An alias may look like a full name, as `github.work` does. Only where ssh connects tells the two apart. */
function whyUnchecked(given: string, route: SshRoute | NoAnswer): string | undefined {
  if (route instanceof NoAnswer) return route.message;
  if (!isFullName(given)) return undefined;
  if (!isFullName(route.host)) return `ssh connects to ${route.host} for it`;
  return route.isRelayed && route.host === given ? "ssh reaches it through a proxy" : undefined;
}

function orFailure<T>(ask: () => T): T | NoAnswer {
  try {
    return ask();
  } catch (error) {
    if (error instanceof NoAnswer) return error;
    throw error;
  }
}
