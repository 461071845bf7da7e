import { execFile } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { tempDir } from "../support/temp.js";
import { installClaude } from "./install.js";

const TIMEOUT_MS = 90_000;

/**
 * The real Claude Code on a machine of its own: a temporary HOME, a dummy key, and `api` in place of Anthropic's.
 * It inherits no variable. `env` adds some, and `settings` goes into the user's settings file.
 */
export function realClaude(t, api, { home = tempDir(t), env: more = {}, settings = {} } = {}) {
  const bin = installClaude();
  const scratch = tempDir(t);
  const env = {
    PATH: "/usr/bin:/bin",
    HOME: home,
    TMPDIR: scratch,
    CLAUDE_CODE_TMPDIR: scratch,
    XDG_RUNTIME_DIR: scratch,
    ANTHROPIC_API_KEY: "dummy-key-for-the-mock-api",
    ANTHROPIC_BASE_URL: api.url,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    // The mock opens no tunnel, so a call to any other host ends there.
    HTTPS_PROXY: api.url,
    NO_PROXY: "127.0.0.1,localhost",
    ...more,
  };
  mkdirSync(join(home, ".claude"), { recursive: true });
  writeFileSync(
    join(home, ".claude/settings.json"),
    JSON.stringify({ permissions: { defaultMode: "default", allow: ["Bash"] }, ...settings }),
  );

  /** Runs `claude` with these arguments, and resolves however it ends. */
  function run(args, { cwd = home, input = "" } = {}) {
    return new Promise((resolve) => {
      const options = { cwd, env, timeout: TIMEOUT_MS, killSignal: "SIGKILL" };
      const child = execFile(bin, args, options, (error, stdout, stderr) =>
        resolve({ code: error ? error.code : 0, stdout, stderr }),
      );
      child.stdin.end(input);
    });
  }

  /** One session in print mode. `memoryDir` is where Claude Code says that it keeps this project's notes. */
  async function session(prompt, { cwd, args = [] } = {}) {
    const flags = ["-p", "--output-format", "stream-json", "--verbose", ...args];
    const { code, stdout, stderr } = await run(flags, { cwd, input: prompt });
    if (code !== 0) throw new Error(`claude ended with ${code}\n${stderr}\n${stdout}`);
    const events = stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    return {
      events,
      memoryDir: events.find(({ subtype }) => subtype === "init").memory_paths?.auto,
      result: events.findLast(({ type }) => type === "result").result,
    };
  }

  return { bin, home, env, run, session };
}
