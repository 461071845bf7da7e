import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { hasClash } from "../../src/merge/index.js";
import { createClaude } from "../../src/worker/claude.js";
import { handleJob } from "../../src/worker/handle-job.js";
import { claim, queueJob, startQueue } from "../jobs/queue.js";
import { tempDir } from "../support/temp.js";
import { realClaude } from "./claude.js";
import { startMockApi, textOf } from "./mock-api.js";

const note = (line) => `# Tests\n\n${line}\n\nDeploy on Fridays.\n`;
const COMBINED = "Run them on Linux and macOS.";

/** Merges two clashing edits through the real server and the real `claude`. */
async function mergeWith(t, turns, { settings, env, stored = "Run them on Linux." } = {}) {
  const api = await startMockApi(t, turns);
  const claude = realClaude(t, api, { settings, env });
  const { server, worker } = await startQueue(t);
  const { read } = await queueJob(server, "tests.md", {
    base: note("Run them on CI."),
    stored: note(stored),
    incoming: note("Run them on macOS."),
  });
  const model = createClaude({ bin: claude.bin, model: "haiku", env: claude.env });
  const outcome = await handleJob(await claim(worker), { client: worker, model });
  return { api, claude, model, outcome, content: await read() };
}

test.serial("the model's answer replaces the clash, in one request with no tools and no hooks", async (t) => {
  const trace = join(tempDir(t), "hook-ran");
  const settings = {
    hooks: { SessionStart: [{ hooks: [{ type: "command", command: `touch '${trace}'` }] }] },
  };
  const { api, claude, model, content } = await mergeWith(t, [COMBINED], { settings });

  t.is(content, note(COMBINED));
  t.is(api.requests.length, 1);
  t.deepEqual(api.requests[0].tools ?? [], []);
  t.true(textOf(api.requests[0].messages).includes("Run them on Linux."));
  t.deepEqual(await model.status(new AbortController().signal), { available: true, loggedIn: true });
  t.false(existsSync(trace));

  await claude.session("An ordinary session does run the hook");
  t.true(existsSync(trace));
});

test.serial("the owner's verbose setting, which changes what claude prints, does not matter", async (t) => {
  const { content } = await mergeWith(t, [COMBINED], { settings: { verbose: true } });
  t.is(content, note(COMBINED));
});

test.serial("a note that mentions @path does not send that file to the model", async (t) => {
  const path = join(tempDir(t), "private.txt");
  writeFileSync(path, "kept on this machine");
  const { api, claude } = await mergeWith(t, [], { stored: `Run them on @${path} today.` });
  t.true(textOf(api.requests).includes(path));
  t.false(textOf(api.requests).includes("kept on this machine"));

  await claude.session(`An ordinary session does attach @${path} today`);
  t.true(textOf(api.requests).includes("kept on this machine"));
});

for (const [name, turns, why, env] of [
  [
    "an answer cut at the token limit",
    [{ text: "Run", stopReason: "max_tokens" }, COMBINED],
    /no whole answer/,
  ],
  ["a refusal", Array(20).fill({ text: "No.", stopReason: "refusal" }), /failed or refused/],
  ["an error from the API", Array(20).fill({ status: 400 }), /failed or refused/],
  ["a claude that is not logged in", [COMBINED], /failed or refused/, { ANTHROPIC_API_KEY: "" }],
]) {
  test.serial(`${name} is a failed attempt, and leaves both texts flagged`, async (t) => {
    const { outcome, content } = await mergeWith(t, turns, { env });
    t.like(outcome, { kind: "failed", state: "queued" });
    t.regex(outcome.why, why);
    t.true(hasClash(content) && content.includes("on Linux.") && content.includes("on macOS."));
  });
}
