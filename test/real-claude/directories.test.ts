import { readFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { write } from "../claude/checkouts.js";
import { startSyncServer } from "../claude/sessions.js";
import { machineWithClaude, writes } from "./machines.js";

const NOTE = "---\nname: firing\ndescription: About firing\ntype: project\n---\n\nFire to cone 6.\n";

test.serial("notes arrive wherever a flag or a variable has put the memory", async (t) => {
  const server = await startSyncServer(t);
  await server.put("MEMORY.md", "- [Firing](firing.md)\n");
  const { claude, home, root } = await machineWithClaude(t, server);
  const flagged = write(join(home, "flag.json"), { autoMemoryDirectory: "~/flagged" });
  const named = { CLAUDE_CONFIG_DIR: join(home, ".claude"), CLAUDE_CODE_PROJECT_DIR_NAME: "my.app" };
  const dirs = new Set();
  for (const [args, env] of [
    [["--settings", flagged], {}],
    [[], named],
    [[], { CLAUDE_COWORK_MEMORY_PATH_OVERRIDE: join(home, "cowork") }],
  ]) {
    Object.assign(claude.env, env);
    const { memoryDir } = await claude.session("Carry on", { cwd: root, args });
    t.is(readFileSync(join(memoryDir, "MEMORY.md"), "utf8"), "- [Firing](firing.md)\n");
    dirs.add(memoryDir);
  }
  t.is(dirs.size, 3);
});

test.serial(
  "a note that a session writes into another project's memory is not taken for its own",
  async (t) => {
    const server = await startSyncServer(t);
    const settings = { permissions: { defaultMode: "default", allow: ["Write", "Edit"] } };
    const { home, dir, session } = await machineWithClaude(t, server, { settings });
    const theirs = join(home, "config/projects/-other/memory/theirs.md");
    await session([writes(theirs, NOTE), writes(join(dir, "firing.md"), NOTE)]);
    t.is(readFileSync(theirs, "utf8"), NOTE);
    t.deepEqual(Object.keys(await server.notes()), ["firing.md"]);
  },
);
