import { isAbsolute } from "node:path";
import { matchesPattern } from "../../protocol/pattern.js";
import { otherSpellings, type Remote, showRemote, unescaped } from "../../protocol/remotes.js";
import { isFullName, withoutEntrance } from "../git/remote-url.js";
import type { KnownRemote, Remotes } from "../git/remotes.js";
import type { Checkout } from "./checkout.js";
import type { Rules } from "./choices.js";

export interface Exclusion {
  rule: string;
  /** Set if the checkout is kept back only because its host is in doubt. The owner then has to be told. */
  doubt?: string;
}

/**
 * The rule that keeps a checkout off the server, if one does. A mistake must keep notes here rather than send them. So
 * an `ignore` rule may match any of the remotes, by its path alone if the host is in doubt, while an `only` rule has to
 * match origin, and for certain.
 */
export function excludedBy(
  { ignore, only }: Rules,
  checkout: Checkout,
  remotes: Remotes,
): Exclusion | undefined {
  const { root, launchDir } = checkout;
  const { all, origin } = remotes;
  const anyName = (remote: KnownRemote) => [...spellingsOf(remote), ...remote.literal].flatMap(tails);
  const ignored = ignore.find((pattern) => matchesAny(pattern, [root, launchDir, ...all.flatMap(anyName)]));
  if (ignored) return { rule: `the rule 'ignore ${ignored}'` };

  const sureNames = [root, ...(origin ? sureNamesOf(origin) : [])];
  if (only.length > 0 && !only.some((pattern) => matchesAny(pattern, sureNames))) {
    const doubt = origin && only.some((pattern) => mayMatch(pattern, origin)) ? origin.doubt : undefined;
    return { rule: `the rule 'only ${only.join(", ")}'`, doubt };
  }

  for (const pattern of ignore) {
    const doubt = all.find((remote) => mayMatch(pattern, remote))?.doubt;
    if (doubt) return { rule: `the rule 'ignore ${pattern}'`, doubt };
  }
  return undefined;
}

export const isAboutRemotes = (pattern: string) => !isAbsolute(pattern);

const spellingsOf = (remote: Remote) => [remote, ...otherSpellings(remote)];

/** An alias is the owner's own word for a host. A full name that ssh sends elsewhere is not that host. */
function sureNamesOf(origin: KnownRemote): string[] {
  const [used = origin] = origin.literal;
  const spellings = [...spellingsOf(origin), ...(isFullName(used.host) ? [] : [used])];
  return [
    ...[origin, used].map(({ path }) => path),
    ...(origin.isUnchecked ? [] : spellings.map(showRemote)),
  ];
}

/** Whether a rule that names a host would match, were the remote's doubtful host that one. */
function mayMatch(pattern: string, remote: KnownRemote): boolean {
  if (!remote.doubt || !isAboutRemotes(pattern)) return false;
  // With one segment, as in `work:app`, the alias stands for the owner too.
  if (!remote.path.includes("/") && /^[a-z][^.]*$/.test(remote.host)) return true;
  const [host = ""] = pattern.split("/");
  const there = [remote, ...remote.literal].flatMap(({ path }) => spellingsOf({ host, path }));
  return host.includes(".") && matchesAny(pattern, there.map(showRemote));
}

/** `host/a/b`, `a/b` and `b`. */
function tails({ host, path }: Remote): string[] {
  const segments = [host, ...path.split("/")];
  return segments.map((_, start) => segments.slice(start).join("/"));
}

/** A pattern that was copied from one of a repository's addresses must match the others too. */
function withoutRouting(pattern: string): string {
  const [host = "", ...segments] = unescaped(pattern).split("/");
  const path = segments.filter((segment) => segment !== "_git").join("/");
  return `${withoutEntrance(host)}/${path.replace(/^(v3|([^/]+\/)?scm)\/(?=[^*])/, "")}`;
}

/** A pattern also covers everything below what it names. */
function matchesAny(pattern: string, names: string[]): boolean {
  const fold = (text: string) => text.replaceAll("\\", "/").normalize("NFC").toLowerCase();
  return [pattern, ...(isAboutRemotes(pattern) ? [withoutRouting(pattern)] : [])].some((reading) =>
    names.some((name) => matchesPattern(`${fold(reading).replace(/\/$/, "")}/*`, `${fold(name)}/`)),
  );
}
