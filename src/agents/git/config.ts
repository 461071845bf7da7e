import { dirname, join, resolve } from "node:path";
import { expandHome } from "../../platform/files.js";
import type { Remote } from "../../protocol/remotes.js";
import { type Answer, type Asking, NoProgram, remember, run } from "./ask.js";
import { readPlainSettings, type Setting } from "./plain-settings.js";
import { isCloudProxy, parseRemote, type SshTarget, sshTargetOf } from "./remote-url.js";

export interface Repository {
  /** The checkout's own git directory. A worktree's lies inside the main one. */
  gitDir: string;
  /** The `config` file that all worktrees share. */
  gitConfig: string;
  /** What a remote's relative path starts from. */
  root: string;
}

/** One address of a remote. */
export interface Address {
  name: string;
  isForPush: boolean;
  /** Before and after `insteadOf`. */
  written: Remote | undefined;
  rewritten: Remote;
  ssh?: SshTarget;
  isProxied: boolean;
}

export interface GitConfig {
  addresses: Address[];
  /** `core.sshCommand` may lead to another host than plain ssh would. */
  mayDivertSsh: boolean;
}

/** The variables that choose git's settings. Others, such as GIT_DIR, would turn it to another repository. */
const CHOOSES_SETTINGS = /^(GIT_CONFIG_|XDG_CONFIG_HOME$)/;

/** What git's settings, from every file and include, say of a repository's remotes. Throws `NoAnswer`. */
export function readGitConfig(repository: Repository, asking: Asking): GitConfig {
  const variables = Object.entries(asking.env);
  const chosen = variables.filter(([name]) => CHOOSES_SETTINGS.test(name)).sort();
  return remember(
    { subject: `git ${repository.gitDir}`, circumstances: [repository, chosen] },
    asking,
    () => {
      const env = Object.fromEntries([...variables.filter(([name]) => !name.startsWith("GIT_")), ...chosen]);
      return askGit(repository, { ...asking, env });
    },
  );
}

function listSettings(repository: Repository, asking: Asking): Setting[] {
  const { gitDir, gitConfig } = repository;
  // `git config` runs nothing that the settings name. Git would pass silently over the file of a repository that it
  // finds incomplete, and the checkout would seem to have no remote, so that file is named too.
  const where = [`--git-dir=${gitDir}`, "-c", `include.path=${gitConfig}`];
  try {
    const { stdout } = run(
      "git",
      [...where, "--no-pager", "config", "--list", "--null", "--show-origin"],
      asking,
    );
    return [...stdout.matchAll(/(?:file:([^\0]*)|[^\0]*)\0([^\n\0]*)\n?([^\0]*)\0/g)].map(
      ([, file, key = "", value = ""]) => ({ file, key, value }),
    );
  } catch (error) {
    const isOptional =
      error instanceof NoProgram && process.platform === "win32" && !asking.env.GIT_CONFIG_COUNT;
    if (!isOptional) throw error;
    return usualFiles(repository, asking).flatMap(readPlainSettings);
  }
}

function askGit(repository: Repository, asking: Asking): Answer<GitConfig> {
  const { root } = repository;
  const settings = listSettings(repository, asking);
  const addresses = settings.flatMap(({ key, value }) => {
    const [, name, push] = /^remote\.(.*)\.(push)?url$/.exec(key) ?? [];
    if (name === undefined) return [];
    const [url, pushUrl] = [rewrite(value, "insteadof", settings), rewrite(value, "pushinsteadof", settings)];
    return [url ?? value, ...(pushUrl && !push ? [pushUrl] : [])].flatMap((used, at): Address[] => {
      const [written, rewritten] = [parseRemote(value, root), parseRemote(used, root)];
      const isForPush = Boolean(push) || at > 0;
      return rewritten
        ? [{ name, isForPush, written, rewritten, ssh: sshTargetOf(used), isProxied: isCloudProxy(used) }]
        : [];
    });
  });
  const distinct = new Map(addresses.map((address) => [JSON.stringify(address), address]));
  const sshCommand = settings.findLast(({ key }) => key === "core.sshcommand")?.value;
  return {
    value: { addresses: [...distinct.values()], mayDivertSsh: mayDivert(sshCommand) },
    files: filesBehind(settings, repository, asking),
  };
}

/** Applies the longest `url.BASE.insteadOf` that fits, if one does. */
function rewrite(url: string, rule: "insteadof" | "pushinsteadof", settings: Setting[]): string | undefined {
  const [longest] = settings
    .filter(({ key, value }) => key.startsWith("url.") && key.endsWith(`.${rule}`) && url.startsWith(value))
    .sort((a, b) => b.value.length - a.value.length);
  return longest && longest.key.slice("url.".length, -rule.length - 1) + url.slice(longest.value.length);
}

/** Such a command is never run. It is common only to choose a key, which leads nowhere else. */
export function mayDivert(sshCommand: string | undefined): boolean {
  if (!sshCommand) return false;
  return !/^"?(\S*[/\\])?ssh(\.exe)?"?(\s|$)/.test(sshCommand) || /\s-\w*F|[Hh]ost[Nn]ame/.test(sshCommand);
}

/** The files that git reads unasked, in its order. */
function usualFiles({ gitDir, gitConfig }: Repository, { env, home }: Asking): string[] {
  return [
    env.GIT_CONFIG_SYSTEM ?? "/etc/gitconfig",
    join(env.XDG_CONFIG_HOME || join(home, ".config"), "git", "config"),
    env.GIT_CONFIG_GLOBAL ?? join(home, ".gitconfig"),
    gitConfig,
    join(gitDir, "config.worktree"),
  ];
}

function filesBehind(settings: Setting[], repository: Repository, asking: Asking): string[] {
  const included = settings
    .filter(({ key }) => /^include(if\..*)?\.path$/.test(key))
    .map(({ file = "", value }) => resolve(dirname(file), expandHome(value, asking.home)));
  const dependsOnBranch = settings.some(({ key }) => key.startsWith("includeif.onbranch:"));
  const files = [
    ...usualFiles(repository, asking),
    ...(dependsOnBranch ? [join(repository.gitDir, "HEAD")] : []),
    ...settings.flatMap(({ file }) => file ?? []),
    ...included,
  ];
  return [...new Set(files)];
}
