import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { unescape as decode } from "node:querystring";
import { readText, realPath } from "../../platform/files.js";
import { expandHome, type Machine } from "./machine.js";

export interface Checkout {
  /** Where Claude Code was started, with symlinks resolved. */
  launchDir: string;
  /** The top of the working tree that holds `launchDir`. */
  top: string;
  /** What Claude Code names the memory directory after. Worktrees share their main checkout's. */
  root: string;
  /** The repository's `config` file. Outside a repository there is none. */
  gitConfig?: string;
}

/** Finds the project root as Claude Code does, from the files alone: starting `git` would double a hook's cost. */
export function findCheckout(directory: string): Checkout {
  const launchDir = realPath(directory);
  for (let top = launchDir; ; top = dirname(top)) {
    if (existsSync(join(top, ".git"))) return { launchDir, top, ...readRepository(top) };
    if (top === dirname(top)) return { launchDir, top: launchDir, root: launchDir };
  }
}

function readRepository(top: string): Pick<Checkout, "root" | "gitConfig"> {
  const dotGit = join(top, ".git");
  const gitDir = follow(dotGit, "gitdir:") ?? dotGit;
  const commonDir = follow(join(gitDir, "commondir"));
  const gitConfig = join(commonDir ?? gitDir, "config");

  // A worktree counts only if its repository points back at it, which a move breaks.
  if (!commonDir || follow(join(gitDir, "gitdir")) !== dotGit) return { root: top, gitConfig };
  return { root: basename(commonDir) === ".git" ? dirname(commonDir) : commonDir, gitConfig };
}

/** The path that one of git's one-line files holds. */
function follow(file: string, prefix = ""): string | undefined {
  const text = readText(file);
  if (!text?.startsWith(prefix)) return undefined;
  return realPath(resolve(dirname(file), text.slice(prefix.length).trim()));
}

/** A remote without its scheme, port or credentials, in lowercase, so that every way to clone it reads the same. */
export interface Remote {
  /** Empty for a repository on this machine. */
  host: string;
  /** Such as `corp/payments/api`. */
  path: string;
}

export interface Remotes {
  origin: Remote | undefined;
  /** Every remote, both as written and as `insteadOf` rewrites it. */
  all: Remote[];
}

export function readRemotes({ gitConfig, root }: Checkout, { env, home }: Machine): Remotes {
  if (!gitConfig) return { origin: undefined, all: [] };
  const userFiles = env.GIT_CONFIG_GLOBAL
    ? [env.GIT_CONFIG_GLOBAL]
    : [join(env.XDG_CONFIG_HOME || join(home, ".config"), "git", "config"), join(home, ".gitconfig")];
  const settings = [...userFiles, gitConfig].flatMap((file) => readGitConfig(file, home));

  const urls = settings.filter(({ section, name }) => section === "remote" && name === "url");
  const origin = urls.find(({ subsection }) => subsection === "origin");
  return {
    origin: origin && parseRemote(rewrite(origin.value, settings), root),
    all: urls
      .flatMap(({ value }) => [value, rewrite(value, settings)])
      .flatMap((url) => parseRemote(url, root) ?? []),
  };
}

function rewrite(url: string, settings: GitSetting[]): string {
  const [longest] = settings
    .filter(({ section, name, value }) => section === "url" && name === "insteadof" && url.startsWith(value))
    .sort((a, b) => b.value.length - a.value.length);
  return longest ? longest.subsection + url.slice(longest.value.length) : url;
}

/** Reads a URL, `user@host:path` or a directory, which may be relative to `root`. */
export function parseRemote(url: string, root: string): Remote | undefined {
  if (url === "") return undefined;
  // The user and password end at the last "@", even if someone left a "/" in them unescaped.
  const full = /^(?:\w+::)?[a-z][\w+.-]*:\/\/(?:(?:[^/]*:.*|[^/]*)@)?(\[.*?\]|[^/:]*)(?::\d*)?([^?#]*)/i.exec(
    url,
  );
  const short = /^(?![a-z]:[/\\])(?:[^/]*@)?(\[.*?\]|[^/:]+):(.*)/i.exec(url);
  const [, host = "", path = resolve(root, url)] = full ?? short ?? [];

  const segments = (full ? decode(path) : path)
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
  const cloudProxy = first === "git" && /^(127\.0\.0\.1|localhost)$/.test(host) && rest.length >= 2;
  const azureSsh = first === "v3" && host === "ssh.dev.azure.com";
  return (cloudProxy || azureSsh ? rest : segments).filter((segment) => segment !== "_git");
}

export function keyOfRemote({ path }: Remote): string {
  return path.split("/").slice(-2).join("/");
}

/** Git's own limit, which also ends a cycle. */
const MAX_INCLUDE_DEPTH = 10;

const SECTION = /\[(?<section>[\w.-]+)(?:\s+"(?<subsection>(?:[^"\\\n]|\\.)*)")?\]/;
const VARIABLE = /(?<name>[a-z][\w-]*)[ \t]*=(?<value>(?:[^"\\\n#;]|\\[\s\S]|"(?:[^"\\\n]|\\[\s\S])*")*)/;
const TOKEN = new RegExp(`[#;].*|${SECTION.source}|${VARIABLE.source}|[\\w-]+`, "gi");

interface GitSetting {
  /** In lowercase, as `name` is. */
  section: string;
  subsection: string;
  name: string;
  value: string;
}

/** The settings in a git config file, in order. Follows `include`, but not `includeIf`. */
export function readGitConfig(file: string, home: string, depth = 0): GitSetting[] {
  const settings: GitSetting[] = [];
  let section = "";
  let subsection = "";
  for (const { groups = {} } of (readText(file) ?? "").replaceAll("\r\n", "\n").matchAll(TOKEN)) {
    if (groups.section) {
      section = groups.section.toLowerCase();
      subsection = (groups.subsection ?? "").replace(/\\(.)/g, "$1");
    } else if (groups.name) {
      const name = groups.name.toLowerCase();
      const value = (groups.value ?? "").trim().replace(/"|\\\n|\\(.)/g, "$1");
      if (section === "include" && name === "path" && depth < MAX_INCLUDE_DEPTH) {
        settings.push(...readGitConfig(resolve(dirname(file), expandHome(value, home)), home, depth + 1));
      } else {
        settings.push({ section, subsection, name, value });
      }
    }
  }
  return settings;
}
