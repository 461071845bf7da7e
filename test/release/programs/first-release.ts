import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, existsSync, lstatSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";

const COMMIT = "d7aab4078b8cef1082e39eef834302969c6c405b";

/** Kept between runs, and outside the checkout, where it could pick up today's dependencies. SQLite is built for one ABI. */
const folder = join(
  tmpdir(),
  `recall-release-${COMMIT.slice(0, 7)}-${process.versions.modules}-${userInfo().uid}`,
);

/** The paths of the first release's programs, which are built from git history if they are not there yet. */
export function firstRelease() {
  if (!existsSync(folder)) build();
  if (lstatSync(folder).uid !== userInfo().uid) throw new Error(`${folder} is another user's; set TMPDIR`);
  // Both releases pin one version of SQLite's package, and compiling it again would take minutes.
  const binding = "node_modules/better-sqlite3/build/Release/better_sqlite3.node";
  cpSync(binding, join(folder, binding), { force: false });
  return {
    server: join(folder, "dist/src/cli/recall-server.js"),
    recall: join(folder, "dist/bin/recall.cjs"),
    worker: join(folder, "dist/src/cli/recall-worker.js"),
    sdk: join(folder, "dist/src/sdk/index.js"),
  };
}

/** The folder gets its name last, so a build that was cut off is never taken for a whole one. */
function build() {
  if (spawnSync("git", ["cat-file", "-e", `${COMMIT}^{commit}`]).status !== 0) {
    throw new Error(
      `git history lacks the first release, ${COMMIT}. Run this in a full clone, or 'git fetch --unshallow'`,
    );
  }
  const partial = mkdtempSync(`${folder}-partial-`);
  const run = (command, ...args) => execFileSync(command, args, { cwd: partial, stdio: "inherit" });
  try {
    execFileSync("git", ["archive", "--output", join(partial, "source.tar"), COMMIT]);
    run("tar", "-xf", "source.tar");
    // Without install scripts SQLite is not compiled.
    run("npm", "ci", "--ignore-scripts", "--include=dev", "--no-audit", "--no-fund");
    run(process.execPath, "scripts/build.js");
    renameSync(partial, folder);
  } finally {
    rmSync(partial, { recursive: true, force: true });
  }
}
