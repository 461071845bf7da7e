import { execFileSync } from "node:child_process";
import { cpSync, existsSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { output } from "../support/programs.js";
import { tempDir } from "../support/temp.js";

const npmSetting = (name) => execFileSync("npm", ["config", "get", name], { encoding: "utf8" }).trim();

/** What npm needs to reach its registry from an empty HOME. SQLite is compiled, so that nothing else is reached. */
const NPM_ENV = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) =>
      /^(PATH|NODE_EXTRA_CA_CERTS|(https?|no)_proxy|npm_config_(registry|nodedir))$/i.test(name),
    ),
  ),
  npm_config_userconfig: npmSetting("userconfig"),
  npm_config_globalconfig: npmSetting("globalconfig"),
  npm_config_cache: npmSetting("cache"),
  npm_config_build_from_source: "true",
  npm_config_audit: "false",
  npm_config_prefer_offline: "true",
};

export function npm(t, cwd, args, env = {}) {
  return output("npm", args, { cwd, env: { ...NPM_ENV, HOME: tempDir(t), ...env }, timeout: 0 });
}

/** Packing builds afresh, which in the checkout itself would delete the tests that are running. */
function copyCheckout(t) {
  const copy = tempDir(t);
  const listed = execFileSync("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
  for (const file of `${listed}`.split("\0").filter(existsSync)) cpSync(file, join(copy, file));
  return copy;
}

/** Returns the path of the checkout's tarball. */
export async function pack(t) {
  const copy = copyCheckout(t);
  symlinkSync(resolve("node_modules"), join(copy, "node_modules"));
  return join(copy, /^recall-sync-.*\.tgz$/m.exec(await npm(t, copy, ["pack"]))[0]);
}

/** Returns the URL of a repository that holds the checkout as it is now. */
export async function commit(t) {
  const cwd = copyCheckout(t);
  const env = { PATH: process.env.PATH, HOME: tempDir(t) };
  for (const command of [
    "init",
    "add .",
    "-c user.name=test -c user.email=test@example.com commit -m test",
  ]) {
    await output("git", command.split(" "), { cwd, env });
  }
  return `git+file://${cwd}`;
}
