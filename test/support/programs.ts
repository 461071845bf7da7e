import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:net";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import test from "ava";

const WHERE_TO_GET = {
  caddy: "apt-get install caddy",
  chromium: "apt-get install chromium, or set CHROMIUM to a Chrome's path",
  curl: "apt-get install curl",
  "docker-compose": "conda-forge's docker-compose, or https://docs.docker.com/compose/install/",
  grpcurl: "conda-forge's grpcurl, or https://github.com/fullstorydev/grpcurl",
  litestream: "https://litestream.io/install/, at 0.5.17 or later",
  openssl: "apt-get install openssl",
  rclone: "conda-forge's rclone, or https://rclone.org/install/",
  script: "apt-get install bsdutils",
  strace: "apt-get install strace",
  "systemd-analyze": "apt-get install systemd",
  unshare: "apt-get install util-linux, on a system that allows user namespaces",
  wine: "apt-get install wine wine64, and set WINDOWS_NODE to a node.exe",
};

export function findProgram(name) {
  return process.env.PATH.split(delimiter)
    .map((dir) => join(dir, name))
    .find(existsSync);
}

/**
 * Declares a test that is given the full path of a program on PATH. Without the program the test is reported as
 * skipped, with where to get it, unless REQUIRE_PROGRAMS lists it: then the test fails.
 */
export function testWith(name, title, implementation, { serial = false, path = findProgram(name) } = {}) {
  const missing = `${name} is not on PATH; get it with ${WHERE_TO_GET[name]}`;
  if (path) (serial ? test.serial : test)(title, (t) => implementation(t, path));
  else if (process.env.REQUIRE_PROGRAMS?.split(" ").includes(name)) test(title, (t) => t.fail(missing));
  else test.skip(`${title} (${missing})`, () => {});
}

/** Runs a program in an environment that holds `env` alone, and returns its output. Rejects if it fails. */
export async function output(program, args, { env = {}, cwd = undefined, timeout = 60_000 } = {}) {
  const { stdout, stderr } = await promisify(execFile)(program, args, { env, cwd, timeout });
  return stdout + stderr;
}

/** Starts a program that is killed when the test ends. `printed` waits for a match in what it prints from then on. */
export function startProgram(t, program, args, env) {
  const child = spawn(program, args, { env, stdio: ["ignore", "pipe", "pipe"] });
  const ended = once(child, "close");
  async function kill() {
    child.kill("SIGKILL");
    await ended;
  }
  t.teardown(kill);
  const lines = [];
  for (const input of [child.stdout, child.stderr]) {
    createInterface({ input }).on("line", (line) => child.emit("line", lines.push(line)));
  }

  async function printed(pattern) {
    for (const from = lines.length; ; ) {
      const match = pattern.exec(lines.slice(from).join("\n"));
      if (match) return match;
      const over = await Promise.race([once(child, "line").then(() => false), ended.then(() => true)]);
      if (over) throw new Error(`${program} ended without printing ${pattern}:\n${lines.join("\n")}`);
    }
  }
  return { printed, kill };
}

/** For a program that cannot pick a port by itself and say which. */
export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}
