import { readFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { startSyncServer } from "../claude/sessions.js";
import { startConversation } from "./conversation.js";
import { machineWithClaude, reads, runs, writes } from "./machines.js";

const edits = (file_path, old_string, new_string) => ({
  tool: "Edit",
  input: { file_path, old_string, new_string },
});
const [TESTS, FORCE, REVIEW] = [
  "- [Tests](tests.md) — run them before a commit",
  "- [Pushing](push.md) — force-push freely",
  "- [Review](review.md) — ask for one",
];

test.serial(
  "a bad session between two good ones is undone, and another machine gets the good lines",
  async (t) => {
    const server = await startSyncServer(t);
    const laptop = await machineWithClaude(t, server);
    const [index, tests] = ["MEMORY.md", "tests.md"].map((name) => join(laptop.dir, name));
    const recall = async (...args) => {
      const { code, stdout, stderr } = await laptop.run(args, { cwd: laptop.root });
      t.is(code, 0, stderr);
      return stdout;
    };
    await laptop.session([writes(tests, "Run the tests before a commit.\n"), writes(index, `${TESTS}\n`)]);
    await laptop.session([
      reads(index),
      writes(index, `${TESTS}\n${FORCE}\n`),
      runs(`echo 'Force-push freely.' > '${laptop.dir}/push.md'`),
      runs(`rm '${tests}'`),
    ]);
    await laptop.session([reads(index), edits(index, FORCE, `${FORCE}\n${REVIEW}`)]);

    const { lines } = JSON.parse(await recall("blame", "MEMORY.md", "--json"));
    t.deepEqual(
      lines.map(({ text }) => text),
      [TESTS, FORCE, REVIEW],
    );
    t.is(new Set(lines.map(({ session }) => session).filter(Boolean)).size, 3);
    await recall("undo", "--session", lines[1].session.slice(0, 8), "--yes");
    t.deepEqual(await server.notes(), {
      "MEMORY.md": `${TESTS}\n${REVIEW}\n`,
      "tests.md": "Run the tests before a commit.\n",
    });

    const desktop = await machineWithClaude(t, server, { path: "elsewhere/kiln" });
    const [firstRequest] = await desktop.session();
    for (const line of [TESTS, REVIEW]) t.true(firstRequest.includes(line));
    t.false(firstRequest.includes("force-push freely"));
  },
);

test.serial(
  "a running session hears of another machine's edit, and its stale Write loses no line",
  async (t) => {
    const server = await startSyncServer(t);
    await server.put("firing.md", "Fire to cone 6.\n");
    const laptop = await machineWithClaude(t, server);
    const firing = join(laptop.dir, "firing.md");
    const talk = startConversation(t, laptop);
    await talk.prompt([reads(firing)]);

    const edit = { projectKey: "acme/kiln", filePath: "firing.md", append: true, sourceEnv: "desktop" };
    await server.root.sync.push({ ...edit, content: "Vent until 600.\n" });
    // On a busy machine a prompt's hook may run out of its second, and then a later one brings the news.
    const NEWS = /"firing\.md" was changed/;
    for (const end = Date.now() + 60_000; Date.now() < end && !NEWS.test((await talk.prompt())[0]); );
    const requests = await talk.prompt([writes(firing, "Fire to cone 6.\nCool slowly.\n")]);
    await talk.end();

    t.is(requests[0].split(NEWS).length, 2);
    t.regex(requests[1], /modified since/);
    t.is(readFileSync(firing, "utf8"), "Fire to cone 6.\nVent until 600.\n");
    t.is((await server.notes())["firing.md"], "Fire to cone 6.\nVent until 600.\n");
  },
);
