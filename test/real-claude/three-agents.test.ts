import test from "ava";
import { startSyncServer } from "../claude/sessions.js";
import { machineWithClaude } from "./machines.js";
import { machineWithCodex, machineWithGemini } from "./other-agents.js";

const SUMMARY = "The kiln's controller reads 12 degrees low";
const FACT = "Set the controller to 1210 to reach 1222.";

test.serial("a fact that Codex saves is found by Gemini CLI, and starts Claude Code's session", async (t) => {
  const server = await startSyncServer(t);
  await server.put("MEMORY.md", "- [Clay](clay.md) — stoneware only\n");

  // Both agents keep variables such as the token from their servers, unless the registration names them.
  const laptop = await machineWithCodex(t, { ...server.env, RECALL_SOURCE_ENV: "laptop" });
  await laptop.recall("init", "--agent", "codex", "--yes");
  const codex = await laptop.session([
    "save_note",
    { path: "controller", description: SUMMARY, content: FACT },
  ]);
  t.true(codex.requests[0].includes("- [Clay](clay.md) — stoneware only"));
  t.regex(codex.requests[1], /Saved controller\.md\./);

  const desktop = await machineWithGemini(t, { ...server.env, RECALL_SOURCE_ENV: "desktop" });
  await desktop.recall("init", "--agent", "gemini", "--yes");
  const gemini = await desktop.session(
    ["search_notes", { text: "What should I set the controller to?" }],
    ["edit_note", { path: "controller.md", old_text: "1222.\n", new_text: "1222.\nChecked with cones.\n" }],
  );
  t.true(gemini.requests[0].includes(SUMMARY));
  t.false(gemini.requests[0].includes(FACT));
  t.true(gemini.requests[1].includes(FACT));
  t.false(gemini.requests[1].includes("Not synced"));

  const cloud = await machineWithClaude(t, server);
  const [firstRequest] = await cloud.session();
  t.true(firstRequest.includes(`- [controller](controller.md) — ${SUMMARY}`));

  const { lines } = JSON.parse(
    (await cloud.run(["blame", "controller.md", "--json"], { cwd: cloud.root })).stdout,
  );
  const [saved, added] = [FACT, "Checked with cones."].map((line) => lines.find(({ text }) => text === line));
  t.like(saved, { session: JSON.parse(codex.stdout.split("\n")[0]).thread_id, source_env: "laptop" });
  t.like(added, { source_env: "desktop" });
  t.regex(added.session, /^[\da-f-]{36}$/);
  t.not(added.session, saved.session);
});

test.serial("Claude Code can use the server too, and is credited", async (t) => {
  const server = await startSyncServer(t);
  const laptop = await machineWithClaude(t, server);
  const [snippet] = /^\{.*^\}/ms.exec(await laptop.recall("init", "--agent", "other"));
  const input = { path: "controller", description: SUMMARY, content: FACT };
  const args = ["--mcp-config", snippet, "--allowedTools", "mcp__recall"];
  laptop.api.play({ tool: "mcp__recall__save_note", input }, "Done.");
  const { events } = await laptop.claude.session("Carry on", { cwd: laptop.root, args });
  const { file } = await server.root.sync.getFile({ projectKey: "acme/kiln", filePath: "controller.md" });
  t.is(file.session, events.find(({ subtype }) => subtype === "init").session_id);
});
