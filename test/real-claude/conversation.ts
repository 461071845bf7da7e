import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { textOf } from "./mock-api.js";

/** One session of the real Claude Code that goes on from prompt to prompt, as a person's does. */
export function startConversation(t, { claude, api, root }) {
  const flags = ["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"];
  const child = spawn(claude.bin, flags, { cwd: root, env: claude.env, stdio: ["pipe", "pipe", "inherit"] });
  t.teardown(() => child.kill("SIGKILL"));
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  return {
    /** Plays these turns, and returns the text of each request that the model got. */
    async prompt(turns = []) {
      const before = api.requests.length;
      api.play(...turns, "Done.");
      child.stdin.write(
        `${JSON.stringify({ type: "user", message: { role: "user", content: "Carry on" } })}\n`,
      );
      while (JSON.parse((await lines.next()).value).type !== "result");
      return api.requests.slice(before).map(textOf);
    },
    async end() {
      child.stdin.end();
      await once(child, "close");
    },
  };
}
