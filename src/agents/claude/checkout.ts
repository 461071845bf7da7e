import { existsSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { isSamePlace, readText, realPath } from "../../platform/files.js";

export interface Checkout {
  /** Where Claude Code was started, with symlinks resolved. */
  launchDir: string;
  /** The top of the working tree that holds `launchDir`. */
  top: string;
  /** What Claude Code names the memory directory after. Worktrees share their main checkout's. */
  root: string;
  /** The repository's `config` file. Outside a repository there is none. */
  gitConfig?: string;
  /** The git directory of the working tree at `top`. */
  gitDir?: string;
}

/** Finds the project root as Claude Code does, from the files alone: starting `git` would double a hook's cost. */
export function findCheckout(directory: string): Checkout {
  const launchDir = realPath(directory);
  for (let top = launchDir; ; top = dirname(top)) {
    if (existsSync(join(top, ".git"))) return { launchDir, top, ...readRepository(top) };
    if (top === dirname(top)) return { launchDir, top: launchDir, root: launchDir };
  }
}

function readRepository(top: string): Pick<Checkout, "root" | "gitConfig" | "gitDir"> {
  const dotGit = join(top, ".git");
  const gitDir = follow(dotGit, "gitdir:") ?? dotGit;
  const commonDir = follow(join(gitDir, "commondir"));
  const gitConfig = join(commonDir ?? gitDir, "config");

  // A worktree counts only if its repository points back at it, which a move breaks.
  const back = commonDir && follow(join(gitDir, "gitdir"));
  if (!commonDir || !back || !isSamePlace(back, dotGit)) return { root: top, gitConfig, gitDir };
  return { root: basename(commonDir) === ".git" ? dirname(commonDir) : commonDir, gitConfig, gitDir };
}

/** The path that one of git's one-line files holds. */
function follow(file: string, prefix = ""): string | undefined {
  const text = readText(file);
  if (!text?.startsWith(prefix)) return undefined;
  return realPath(resolve(dirname(file), text.slice(prefix.length).trim()));
}

/** What a directory keeps when it is moved or mounted elsewhere, and what its copy or its successor lacks. */
export function inodeOf(dir: string): string | undefined {
  const stats = statSync(dir, { throwIfNoEntry: false });
  return stats && `${stats.ino} ${stats.birthtimeMs}`;
}
