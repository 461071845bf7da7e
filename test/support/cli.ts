import { spawn } from "node:child_process";
import { once } from "node:events";
import { dirname, resolve } from "node:path";
import { tempDir } from "./temp.js";

export const RECALL = resolve("dist/bin/recall.cjs");

/**
 * A machine with a HOME of its own and an environment built from nothing, which runs the real `recall`.
 * Its processes sign with the real time, so start the server with `systemClock`.
 */
export function createMachine(t, env = {}) {
  const home = tempDir(t);
  const machine = {
    home,
    env: { HOME: home, PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, ...env },

    /**
     * Starts a command. `printed(pattern)` waits for a match in its output, and `ended` for its result.
     * `under` is a command line to run it with, which must replace itself with the command.
     */
    start(args, { cwd = home, env: moreEnv = {}, input = "", program = RECALL, under = [] } = {}) {
      const [command, ...rest] = [...under, process.execPath, program, ...args];
      const child = spawn(command, rest, { cwd, env: { ...machine.env, ...moreEnv } });
      t.teardown(() => child.kill("SIGKILL"));
      // A command need not read its input.
      child.stdin.on("error", () => {}).end(input);
      const seen = { stdout: "", stderr: "" };
      for (const name of ["stdout", "stderr"]) {
        child[name].setEncoding("utf8").on("data", (text) => {
          seen[name] += text;
          child.emit("output");
        });
      }
      const ended = once(child, "close").then(([code]) => ({ code, ...seen }));

      async function printed(pattern) {
        for (let over = false; ; ) {
          const match = pattern.exec(seen.stdout + seen.stderr);
          if (match) return match;
          if (over) throw new Error(`it ended without printing ${pattern}:\n${seen.stdout}${seen.stderr}`);
          over = await Promise.race([once(child, "output").then(() => false), ended.then(() => true)]);
        }
      }
      return { child, ended, printed };
    },

    /** Runs a command to its end: `{ code, stdout, stderr }`. */
    run: (args, options = {}) => machine.start(args, options).ended,

    /** Runs a command that must succeed, and returns what it printed. */
    async recall(...args) {
      const { code, stdout, stderr } = await machine.run(args);
      if (code !== 0) throw new Error(`recall ${args.join(" ")} exited ${code}:\n${stdout}${stderr}`);
      return stdout;
    },
  };
  return machine;
}
