import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { dirname, join, parse } from "node:path";
import { promisify } from "node:util";
import { type Asking, searchPath } from "./ask.js";
import type { Repository } from "./config.js";

/** Enough for some hundred thousand commits, and less than a hook has. */
const PATIENCE_MS = 1000;

/** The commit that the checkout's history starts from. A shallow clone shows none, and nor does a git that is slow. */
export async function rootCommit(
  { gitDir, gitConfig }: Partial<Repository>,
  { env, home }: Omit<Asking, "deadline">,
) {
  if (!gitDir || !gitConfig || existsSync(join(dirname(gitConfig), "shallow"))) return undefined;
  const args = [`--git-dir=${gitDir}`, "rev-list", "--first-parent", "--max-parents=0", "HEAD", "--"];
  // With no protocol allowed, a partial clone fetches nothing, and so runs no program that its settings name.
  const own = { PATH: searchPath(env), SystemRoot: env.SystemRoot, HOME: home, GIT_ALLOW_PROTOCOL: "" };
  const options = { cwd: parse(home).root, env: own, timeout: PATIENCE_MS, windowsHide: true };
  return promisify(execFile)("git", args, options).then(
    ({ stdout }) => stdout.trim() || undefined,
    () => undefined,
  );
}
