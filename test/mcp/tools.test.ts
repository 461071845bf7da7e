import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { hang, startRelay } from "../sdk/relay.js";
import { startMcp, withAgent } from "./client.js";

const SECRET = `ghp_${"a1B2c3D4e5F6".repeat(3)}`;

const sessionsOf = async (server, filePath) => {
  const { versions } = await server.root.sync.listVersions({ projectKey: "acme/kiln", filePath });
  return versions.map(({ session }) => session).reverse();
};

test.serial("the tools are listed with annotations, and a note makes the round trip", async (t) => {
  const { server, agent } = await withAgent(t);
  const { tools } = await agent.request("tools/list", {});
  t.deepEqual(Object.fromEntries(tools.map(({ name, annotations }) => [name, annotations.readOnlyHint])), {
    ...{ search_notes: true, read_note: true, note_history: true, review_notes: true },
    ...{ save_note: false, edit_note: false, delete_note: false },
  });
  t.regex(agent.hello.instructions.split("\n")[0], /search_notes.*save_note/);

  t.is(await agent.save("firing", "Fire to cone 6.", "Which cone:\nsix"), "Saved firing.md.");
  t.is((await server.notes())["MEMORY.md"], "- [firing](firing.md) — Which cone: six\n");
  t.regex(
    await agent.call("search_notes", { text: "how hot do we fire the kiln?" }),
    /^firing.md\n.*Fire to cone 6/s,
  );
  await agent.call("edit_note", { path: "firing.md", old_text: "cone 6", new_text: "$& 7" });
  await agent.call("edit_note", { path: "firing.md", old_text: "cone: six", new_text: "cone: seven" });
  t.regex((await server.notes())["firing.md"], /\n\nFire to \$& 7\.\n$/);
  t.is((await server.notes())["MEMORY.md"], "- [firing](firing.md) — Which cone: seven\n");
  t.regex(await agent.call("review_notes", {}), /^0 findings/);

  t.is(
    await agent.call("delete_note", { path: "firing" }),
    "Deleted firing.md. Its text stays in note_history.",
  );
  t.deepEqual(await server.notes(), { "MEMORY.md": "" });
  const history = await agent.call("note_history", { path: "firing.md" });
  t.regex(history, /version \d+: delete at \S+ on laptop in session /);
  const version = Number([...history.matchAll(/version (\d+)/g)].at(-1)[1]);
  t.regex(await agent.call("note_history", { path: "firing.md", version }), /Fire to cone 6/);
  for (const wrong of [version, 999])
    t.is(
      await agent.refused("note_history", { path: "MEMORY.md", version: wrong }),
      `version ${wrong} is not one of MEMORY.md; call note_history without a version for those that are`,
    );
});

test.serial("no save or delete takes a line that the model has not seen", async (t) => {
  const { server, agent } = await withAgent(t, { "clay.md": "Stoneware.\nNo porcelain.\n" });
  const save = { path: "clay.md", description: "Clay", content: "Stoneware." };
  t.regex(
    await agent.refused("save_note", save),
    /nothing was saved: clay.md exists, and would lose 1 line.*read_note/,
  );
  await agent.read("clay.md");
  await server.root.sync.push({
    projectKey: "acme/kiln",
    filePath: "clay.md",
    content: "Wedge it.\n",
    append: true,
  });
  t.regex(await agent.refused("save_note", save), /has changed since you saw it, and would lose 2 lines/);
  t.regex(await agent.refused("delete_note", { path: "clay.md" }), /has changed since you saw it/);

  t.is(await agent.read("clay.md"), "Stoneware.\nNo porcelain.\nWedge it.\n");
  t.regex(await agent.call("save_note", save), /took out 2 lines.*\n> No porcelain.\n> Wedge it.$/);
  await agent.call("save_note", save);
  t.is((await sessionsOf(server, "clay.md")).length, 3);
});

test.serial("a line counts where it stands, and as often as it stands there", async (t) => {
  const twice = "## Bisque\nVent it.\n## Glaze\nVent it.\n";
  const { agent } = await withAgent(t, { "twice.md": twice, "once.md": "## Bisque\nVent it.\n## Glaze\n" });
  const save = (path) => ({ path, description: "Firing", content: "## Bisque\n## Glaze\nVent it.\n" });
  t.regex(await agent.refused("save_note", save("twice.md")), /exists, and would lose 1 line/);
  t.regex(await agent.refused("save_note", save("once.md")), /exists, and would have its lines moved/);
  await agent.read("twice.md");
  t.regex(await agent.call("save_note", save("twice.md")), /took out 1 line.*\n> Vent it.$/);
});

test.serial("a stale save does not bring back a line that was removed elsewhere", async (t) => {
  const { server, agent } = await withAgent(t, { "clay.md": "Stoneware.\nPorcelain.\n" });
  await agent.read("clay.md");
  await server.root.sync.push({
    projectKey: "acme/kiln",
    filePath: "clay.md",
    content: "Stoneware.\n",
    replace: true,
  });
  const save = { path: "clay.md", description: "Clay", content: "Stoneware.\nPorcelain.\nWedge it.\n" };
  t.regex(await agent.refused("save_note", save), /clay.md has changed since you saw it\. Call read_note/);
});

test.serial("edit_note needs one exact passage, and keeps the rest of a CRLF note", async (t) => {
  const { server, agent } = await withAgent(t, { "a.md": "\uFEFFone\r\ntwo\r\naaa\nlast" });
  const edit = (old_text, new_text) => ({ path: "a.md", old_text, new_text });
  t.regex(await agent.refused("edit_note", edit("three", "x")), /does not hold old_text.*read_note/);
  t.regex(await agent.refused("edit_note", edit("aa", "x")), /more than once/);
  t.regex(await agent.refused("edit_note", edit("two", "\0")), /NUL/);
  t.regex(await agent.refused("edit_note", edit("two", "\ud800")), /surrogate/);
  t.regex(await agent.refused("edit_note", { ...edit("one", "x"), path: "b" }), /there is no note b.md/);
  await agent.call("edit_note", edit("one\ntwo\n", "1\n2\r\n3\n"));
  t.is((await server.notes())["a.md"], "\uFEFF1\r\n2\r\n3\r\naaa\nlast");
});

test.serial("a secret is written nowhere", async (t) => {
  const { server, kiln, agent } = await withAgent(t, { "a.md": "one\n" });
  for (const [name, input] of [
    ["save_note", { path: "b.md", description: "Token", content: `It is ${SECRET}` }],
    ["save_note", { path: "b.md", description: `It is ${SECRET}`, content: "Token" }],
    ["edit_note", { path: "a.md", old_text: "one", new_text: SECRET }],
  ]) {
    const answer = await agent.refused(name, input);
    t.regex(answer, /nothing was saved.*secret on line \d+ \(github\); leave it out/);
    t.false(answer.includes(SECRET));
  }
  t.deepEqual(
    [await server.notes(), kiln.has("b.md"), kiln.read("a.md")],
    [{ "a.md": "one\n" }, false, "one\n"],
  );
});

test.serial("a long note comes in pages that join up, and counts as read only after the last", async (t) => {
  const text = `${"A line of the log.\n".repeat(1500)}x${"😀".repeat(20_000)}`;
  const { agent } = await withAgent(t, { "log.md": text });
  const save = { path: "log.md", description: "Log", content: "Short" };
  let read = "";
  for (let offset = 0; offset !== undefined; ) {
    await agent.refused("save_note", save);
    const answer = await agent.call("read_note", { path: "log.md", offset });
    const [, page = answer, next] = /^(.*)\n\[.* offset (\d+)\.\]$/s.exec(answer) ?? [];
    t.true(answer.length < 20_000 && answer.isWellFormed());
    [read, offset] = [read + page, next && Number(next)];
  }
  t.is(read, text);
  t.true((await agent.call("save_note", save)).length < 2000);
  t.regex(await agent.refused("save_note", { ...save, content: "x".repeat(2 ** 21) }), /shorten it/);
});

test.serial("calls at once, in two servers, lose no index line and are each their session's", async (t) => {
  const { server, machine, kiln, agent } = await withAgent(t, { "old.md": "Unlisted\n" });
  const agents = [agent, await startMcp(t, machine, kiln.root)];
  const names = ["a", "b", "c", "d", "e", "f"];
  const save = (name, at) =>
    agents[at % 2].call(
      "save_note",
      { path: name, description: name, content: name },
      { sessionId: `session-${name}` },
    );
  await Promise.all(names.map(save));
  await kiln.recall("sync");
  const { lines } = await server.root.sync.blame({ projectKey: "acme/kiln", filePath: "MEMORY.md" });
  t.is(lines.length, 7);
  for (const name of names) {
    t.is(lines.find(({ text }) => text === `- [${name}](${name}.md) — ${name}`).session, `session-${name}`);
    t.deepEqual(await sessionsOf(server, `${name}.md`), [`session-${name}`]);
  }
});

test.serial("Claude Code's session variable counts only for Claude Code", async (t) => {
  const env = { CLAUDE_CODE_SESSION_ID: "claude-1" };
  const { server, machine, kiln, agent } = await withAgent(t, {}, { env, name: "claude-code" });
  await agent.save("a", "a");
  await (await startMcp(t, machine, kiln.root, { env })).save("b", "b");
  await (await startMcp(t, machine, kiln.root, { env: { RECALL_SESSION: "mine" } })).save("c", "c");
  t.deepEqual([await sessionsOf(server, "a.md"), await sessionsOf(server, "c.md")], [["claude-1"], ["mine"]]);
  t.regex((await sessionsOf(server, "b.md"))[0], /^[\da-f-]{36}$/);
});

test.serial("with the server away the disk answers, and edits go later under their session", async (t) => {
  const { server, agent } = await withAgent(t, {}, { env: { RECALL_SESSION: "away" } });
  await agent.save("clay", "Use stoneware.");
  await server.restart(async () => {
    t.regex(await agent.save("glaze", "Celadon needs reduction. 每次先备份数据库"), /will be sent later/);
    t.regex(await agent.read("clay"), /^\[Not synced.*Use stoneware/s);
    for (const text of ["What does CÉLADON need?", "怎么备份数据库"])
      t.regex(await agent.call("search_notes", { text }), /^\[Not synced.*\]\nglaze.md\n/);
    t.regex(await agent.call("search_notes", { text: "ware CI red" }), /No note matches/);
    t.regex(await agent.refused("note_history", { path: "clay" }), /history is on the server/);
    await agent.save("slip", "Never sent.");
    const [, kept] = /kept in (\S+)\./.exec(await agent.call("delete_note", { path: "slip" }));
    t.regex(readFileSync(kept, "utf8"), /Never sent/);
  });
  t.regex(await agent.read("glaze"), /^---/);
  t.deepEqual(Object.keys(await server.notes()).sort(), ["MEMORY.md", "clay.md", "glaze.md"]);
  t.deepEqual(await sessionsOf(server, "glaze.md"), ["away"]);
});

test.serial("a delete says so if a line about other notes still links to the note", async (t) => {
  const index = "- [A](a.md), [B](./b.md#firing)\n- [C](c.md) — see [D](d.md)\n";
  const notes = Object.fromEntries([..."bde"].map((name) => [`${name}.md`, `${name}\n`]));
  const { agent } = await withAgent(t, { ...notes, "MEMORY.md": `${index}- [E](e.md)\n` });
  for (const path of "bd") t.regex(await agent.call("delete_note", { path }), /MEMORY.md still links to it/);
  t.notRegex(await agent.call("delete_note", { path: "e" }), /still links/);
  t.regex(await agent.read("MEMORY.md"), /\[B\].*\n.*\[D\]/);
});

test.serial("a name that is too long is refused as that", async (t) => {
  const { agent } = await withAgent(t);
  const note = { path: "é".repeat(130), description: "Long", content: "Long." };
  t.regex(await agent.refused("save_note", note), /too long.*shorter/);
});

test.serial("a delete that loses to an edit is told once, and the note is listed again", async (t) => {
  const { server, agent } = await withAgent(t);
  await agent.save("clay", "Use stoneware.");
  const before = await server.notes();
  await server.restart(() => agent.call("delete_note", { path: "clay" }));
  await server.put("clay.md", `${before["clay.md"]}Wedge it.\n`);
  t.regex(await agent.refused("read_note", { path: "other" }), /^\[clay.md was not deleted.*\]\nthere is no/);
  t.is(await agent.read("MEMORY.md"), before["MEMORY.md"]);
  t.is((await server.notes())["MEMORY.md"], before["MEMORY.md"]);
});

test.serial("calls at once wait for a silent server only once", async (t) => {
  const silent = await startRelay(t, "", Array(20).fill(hang));
  const { agent } = await withAgent(t, {}, { env: { RECALL_URL: silent.url } });
  const answers = await Promise.all(["a", "b", "c", "d"].map((name) => agent.save(name, name)));
  for (const answer of answers) t.regex(answer, /will be sent later.*did not answer in time/);
  t.true(silent.seen.length > 0 && silent.seen.length < answers.length);
});

test.serial("calls that are under way when the input ends are answered", async (t) => {
  const { server, agent } = await withAgent(t);
  const saved = agent.save("last", "Words");
  agent.child.stdin.end();
  t.is(await saved, "Saved last.md.");
  t.truthy((await server.notes())["last.md"]);
});

test.serial("a checkout that only MCP has used is found from any directory", async (t) => {
  const { server, machine, kiln, agent } = await withAgent(t);
  await agent.call("save_note", { path: "a", description: "A", content: "Bad" }, { sessionId: "bad-one" });
  await server.put("b.md", "From afar\n");
  await machine.recall("sync", "--all", "--yes");
  t.is(kiln.read("b.md"), "From afar\n");

  const [session] = await sessionsOf(server, "a.md");
  await machine.recall("undo", "--session", session, "--yes");
  t.false(existsSync(join(kiln.dir, "a.md")));

  const elsewhere = { CLAUDE_CONFIG_DIR: join(machine.home, "other-claude") };
  t.regex((await machine.run(["sync", "--all", "--yes"], { env: elsewhere })).stdout, /no projects/);
});
