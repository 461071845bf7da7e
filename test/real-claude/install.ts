import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { tmpdir, userInfo } from "node:os";
import { basename, join } from "node:path";

export const CLAUDE_VERSION = "2.1.358";

// Each gives the full path of a pinned program. Codex's and Gemini's are scripts for Node.
export const installClaude = () =>
  `${install("@anthropic-ai/claude-code", CLAUDE_VERSION)}-${process.platform}-${process.arch}/claude`;
export const installCodex = () => join(install("@openai/codex", "0.177.3"), "bin/codex.js");
export const installGemini = () => join(install("@google/gemini-cli", "0.72.0"), "bundle/gemini.js");

/** The directory of a package from npm. It is kept between runs, since each is a download of hundreds of megabytes. */
function install(name, version) {
  const folder = join(tmpdir(), `recall-${basename(name)}-${version}-${userInfo().uid}`);
  if (!existsSync(folder)) download(`${name}@${version}`, folder);
  if (lstatSync(folder).uid !== userInfo().uid) throw new Error(`${folder} is another user's; set TMPDIR`);
  return join(folder, "node_modules", name);
}

/** The folder appears whole or not at all, even if test files race to make it. */
function download(pinned, folder) {
  const partial = mkdtempSync(`${folder}-partial-`);
  const flags = ["--prefix", partial, "--ignore-scripts", "--no-audit", "--no-fund"];
  try {
    execFileSync("npm", ["install", ...flags, pinned], { cwd: partial, stdio: "inherit" });
    renameSync(partial, folder);
  } catch (error) {
    if (!existsSync(folder)) throw error;
  } finally {
    rmSync(partial, { recursive: true, force: true });
  }
}
