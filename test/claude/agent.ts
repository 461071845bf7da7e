import { answerHook } from "../../src/hook/hook.js";
import * as sync from "../../src/hook/try-sync.js";
import { systemClock } from "../../src/platform/clock.js";
import { createTestClock } from "../support/clock.js";

const NOWHERE = "http://127.0.0.1:1";

/**
 * One session of Claude Code in a clone, whose hooks run in this process. While `clone.isOffline` is set, they find no
 * server. `clone.clock` says when a prompt may sync again. With `isSlow`, no time is left once it has synced.
 */
export function sessionIn(clone, sessionId, { caller = "claude", isSlow = false } = {}) {
  const { home, env } = clone.machine;
  clone.clock ??= createTestClock();
  // Without these, this process would fall back on the home of whoever runs the tests.
  const homes = { RECALL_HOME: `${home}/.recall`, CLAUDE_CONFIG_DIR: `${home}/.claude` };
  let tools = 0;

  async function fire(event, tool) {
    const machine = {
      ...{ home, name: "test", platform: "linux", policyFile: `${home}/no-policy.json` },
      env: { ...env, ...homes, ...(clone.isOffline && { RECALL_URL: NOWHERE }) },
    };
    const answer = await answerHook({
      ...{ caller, event, sessionId, tool, machine, directory: clone.root },
      clock: { ...clone.clock, after: (_ms, callback) => systemClock.after(0, callback) },
      // None, so that a busy machine changes no result.
      deadline: () => new AbortController().signal,
      loadSync: async () =>
        isSlow ? { ...sync, findWriters: () => Promise.reject(new Error("late")) } : sync,
    });
    await answer.onTold?.();
    return answer;
  }

  /** Announces a tool, and returns the function that fires the hook after it. */
  async function begin(input) {
    const tool = { id: `tool-${tools++}`, cwd: clone.root, ...input };
    await fire("PreToolUse", tool);
    return () => fire("PostToolUse", tool);
  }

  async function use(input, act) {
    const end = await begin(input);
    act();
    await end();
  }

  const fileOf = (path) => ({ file: `${clone.dir}/${path}` });
  return {
    fire,
    beginWrite: (path) => begin(fileOf(path)),
    write: (path, text) => use(fileOf(path), () => clone.save(path, text)),
    add: (path, line) => use(fileOf(path), () => clone.save(path, `${clone.read(path)}${line}\n`)),
    /** `act` does what the command would. */
    run: (command, act = () => {}) => use({ command }, act),
    /** What the model is told at a prompt, some seconds after the last. */
    async prompt(laterMs = 6000) {
      clone.clock.advance(laterMs);
      return (await fire("UserPromptSubmit")).context;
    },
  };
}
