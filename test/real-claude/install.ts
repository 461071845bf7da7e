import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";

export const CLAUDE_VERSION = "2.1.358";

/** Kept between runs, since the download is about 330 MB. */
const folder = join(tmpdir(), `recall-claude-code-${CLAUDE_VERSION}-${userInfo().uid}`);

/** The full path of the pinned Claude Code, which is installed from npm if it is not there yet. */
export function installClaude() {
  if (!existsSync(folder)) download();
  if (lstatSync(folder).uid !== userInfo().uid) throw new Error(`${folder} is another user's; set TMPDIR`);
  return join(folder, `node_modules/@anthropic-ai/claude-code-${process.platform}-${process.arch}/claude`);
}

/** The folder appears whole or not at all, even if test files race to make it. */
function download() {
  const partial = mkdtempSync(`${folder}-partial-`);
  const flags = ["--prefix", partial, "--ignore-scripts", "--no-audit", "--no-fund"];
  try {
    execFileSync("npm", ["install", ...flags, `@anthropic-ai/claude-code@${CLAUDE_VERSION}`], {
      cwd: partial,
      stdio: "inherit",
    });
    renameSync(partial, folder);
  } catch (error) {
    if (!existsSync(folder)) throw error;
  } finally {
    rmSync(partial, { recursive: true, force: true });
  }
}
