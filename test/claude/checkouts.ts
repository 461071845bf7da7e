import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { tempDir } from "../support/temp.js";

/** Writes a file, and the directories above it. Anything but text is written as JSON. */
export function write(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content));
  return path;
}

/** Runs the real git, with no settings but those in `home`. */
export function git(home, cwd, ...args) {
  const identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
  const env = { HOME: home, PATH: "/usr/bin:/bin:/usr/local/bin", GIT_CONFIG_NOSYSTEM: "1" };
  return execFileSync("git", [...identity, ...args], { cwd, env, encoding: "utf8", stdio: "pipe" }).trim();
}

/** Makes a checkout at `dir`, or changes its origin. */
export function checkoutAt(dir, origin = "") {
  write(join(dir, ".git/config"), origin && `[remote "origin"]\n\turl = ${origin}\n`);
  return dir;
}

/** A `Machine` with a home of its own. */
export function fakeMachine(t, env = {}) {
  const home = tempDir(t);
  return {
    home,
    env: { RECALL_HOME: join(home, ".recall"), ...env },
    name: "laptop",
    platform: "linux",
    policyFile: join(home, "policy.json"),
  };
}

/** A directory for the PATH, in which each named program is that shell script. */
export function fakePrograms(t, scripts) {
  const dir = tempDir(t);
  for (const [name, script] of Object.entries(scripts))
    writeFileSync(join(dir, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return dir;
}
