import { execFile } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import { SECOND_MS } from "../platform/clock.js";
import { parseJson } from "../protocol/json.js";

export interface Question {
  instructions: string;
  /** Note text goes here, and never into the instructions. */
  data: Record<string, string>;
}

/** The model gave no whole answer. `why` holds no note text. */
export type ModelFailure = { kind: "failed"; why: string };

export type Reply = { kind: "answered"; text: string } | ModelFailure;

export interface ModelStatus {
  available: boolean;
  loggedIn: boolean;
  error?: string;
}

/** Both calls resolve promptly once `signal` aborts. */
export interface Model {
  ask(question: Question, signal: AbortSignal): Promise<Reply>;
  /** Costs no request to the model. */
  status(signal: AbortSignal): Promise<ModelStatus>;
}

const MAX_OUTPUT_BYTES = 1024 * 1024;
const STATUS_TIMEOUT_MS = 15 * SECOND_MS;

/** One turn, with no tools, hooks, plugins, memory or transcript. `--bare` would also drop a subscription's login. */
const FLAGS = [
  ...["-p", "--safe-mode", "--tools", "", "--strict-mcp-config", "--disable-slash-commands"],
  ...["--no-session-persistence", "--max-turns", "1", "--effort", "low", "--output-format", "json"],
];

const VARIABLES = {
  // Otherwise `@path` in a note attaches that file of this machine to the request.
  CLAUDE_CODE_DISABLE_ATTACHMENTS: "1",
  CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1",
  CLAUDE_CODE_MAX_RETRIES: "2",
  // Recall's own hooks do nothing when they see this.
  RECALL_IN_WORKER: "1",
};

const WHOLE_ANSWER = z.object({
  is_error: z.literal(false),
  stop_reason: z.literal("end_turn"),
  // An answer that hit the token limit is continued in a second turn, and only that turn is reported, as a success.
  num_turns: z.literal(1),
  result: z.string(),
});

type Run = { kind: "ended"; succeeded: boolean; output: unknown } | ModelFailure;

export interface ClaudeOptions {
  bin: string;
  model: string;
  /** What `claude` inherits, which is how it finds its login. Recall's own settings are left out. */
  env: NodeJS.ProcessEnv;
}

/** A model that is reached through Claude Code's print mode. */
export function createClaude({ bin, model, env }: ClaudeOptions): Model {
  const inherited = Object.fromEntries(Object.entries(env).filter(([name]) => !name.startsWith("RECALL_")));

  async function run(args: string[], input: string, signal: AbortSignal, timeout?: number): Promise<Run> {
    const cwd = await mkdtemp(join(tmpdir(), "recall-worker-"));
    const options = { cwd, env: { ...inherited, ...VARIABLES }, timeout, maxBuffer: MAX_OUTPUT_BYTES };
    try {
      return await new Promise((resolve) => {
        const child = execFile(bin, args, { ...options, killSignal: "SIGKILL" }, (error, stdout) => {
          signal.removeEventListener("abort", kill);
          if (error && typeof error.code !== "number") resolve({ kind: "failed", why: explain(error) });
          else resolve({ kind: "ended", succeeded: !error, output: parseJson(stdout) });
        });
        // Not `execFile`'s own `signal`, which sends a SIGTERM that can be ignored.
        const kill = () => {
          child.kill("SIGKILL");
          child.stdout?.destroy();
          child.stderr?.destroy();
        };
        if (signal.aborted) kill();
        else signal.addEventListener("abort", kill);
        // A process that ends without reading its input is judged by how it ended.
        child.stdin?.on("error", () => {}).end(input);
      });
    } finally {
      await rm(cwd, { recursive: true, force: true });
    }
  }

  return {
    async ask({ instructions, data }, signal): Promise<Reply> {
      // As JSON, the prompt cannot open with `/`, which would make it a command.
      const args = [...FLAGS, "--model", model, "--system-prompt", instructions];
      const ran = await run(args, JSON.stringify(data, null, 1), signal);
      if (ran.kind === "failed") return ran;
      if (!ran.succeeded)
        return { kind: "failed", why: "claude failed or refused; check 'claude auth status'" };
      const answer = WHOLE_ANSWER.safeParse(resultIn(ran.output));
      if (!answer.success) return { kind: "failed", why: "claude gave no whole answer" };
      return { kind: "answered", text: answer.data.result };
    },

    async status(signal): Promise<ModelStatus> {
      const ran = await run(["auth", "status"], "", signal, STATUS_TIMEOUT_MS);
      if (ran.kind === "failed") return { available: false, loggedIn: false, error: ran.why };
      if (ran.succeeded) return { available: true, loggedIn: true };
      return { available: true, loggedIn: false, error: "claude is not logged in; run 'claude auth login'" };
    },
  };
}

/** With `verbose` in the owner's settings, `claude` prints a list of the session's events, one of them the result. */
function resultIn(output: unknown): unknown {
  return Array.isArray(output) ? output.findLast((event) => event?.type === "result") : output;
}

/** The words end up in logs and in the server's public health, so they hold no path and none of the output. */
function explain({ code, signal }: { code?: unknown; signal?: unknown }): string {
  if (code === "ENOENT") return "claude was not found; install it, or set RECALL_CLAUDE_BIN";
  return code ? `claude could not be run (${code})` : `claude was stopped (${signal})`;
}
