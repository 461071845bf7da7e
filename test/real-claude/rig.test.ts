import { readFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { realClaude } from "./claude.js";
import { CLAUDE_VERSION } from "./install.js";
import { startMockApi, textOf } from "./mock-api.js";

test("the pinned Claude Code follows the mock's script, and keeps its notes in the temporary home", async (t) => {
  const api = await startMockApi(t);
  const claude = realClaude(t, api);
  t.true((await claude.run(["--version"])).stdout.startsWith(CLAUDE_VERSION));
  const { memoryDir } = await claude.session("Hello");
  t.true(memoryDir.startsWith(claude.home));

  const note = join(memoryDir, "kiln.md");
  api.play({ tool: "Write", input: { file_path: note, content: "Fire slowly.\n" } }, "Saved.");
  t.like(await claude.session("Remember how to fire"), { result: "Saved." });
  t.is(readFileSync(note, "utf8"), "Fire slowly.\n");
  t.true(textOf(api.requests[1].messages).includes("Remember how to fire"));
});
