import { existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { write } from "../claude/checkouts.js";
import { startTeam } from "../people/teams.js";
import { startMcp, withAgent } from "./client.js";

const inputsFor = (path) => ({
  read_note: { path },
  save_note: { path, description: "d", content: "Private\nChanged" },
  edit_note: { path, old_text: "Private", new_text: "Changed" },
  delete_note: { path },
  note_history: { path },
});

test.serial("no path leaves the checkout's folders", async (t) => {
  const { server, machine, kiln, agent } = await withAgent(t);
  const outside = write(join(kiln.dir, "../outside.md"), "Private\n");
  kiln.save(".hidden/a.md", "Private\n");
  kiln.save("team/a.md", "Private\n");
  symlinkSync(outside, join(kiln.dir, "link.md"));
  symlinkSync(join(kiln.dir, ".."), join(kiln.dir, "up"));
  const paths = [
    ...["../outside.md", "..\\outside.md", "global/../../outside", outside, `${kiln.dir}/../outside.md`],
    ...[
      outside.replace(machine.home, "~"),
      "C:\\outside.md",
      "\\\\host\\a.md",
      "link.md",
      "up/outside.md",
      "up/new.md",
    ],
    ...[".hidden/a.md", "Team/a.md", "team/a.md", "", "/", "global/", "a\0.md", "a\nb.md"],
  ];
  for (const path of paths)
    for (const [name, input] of Object.entries(inputsFor(path)))
      t.notRegex(await agent.refused(name, input), /Private/);
  t.is(readFileSync(outside, "utf8"), "Private\n");
  t.false(existsSync(join(kiln.dir, "../new.md")));
  t.deepEqual(await server.notes(), {});
});

test.serial("the ways that a model spells a path lead to one note", async (t) => {
  const { server, kiln, agent } = await withAgent(t, { "sub/a b.md": "Text\n" });
  for (const path of [
    "sub/a b",
    "./sub//a b.md",
    "sub\\a b.md",
    "sub/a%20b.md",
    join(kiln.dir, "sub/a b.md"),
  ])
    t.is(await agent.read(path), "Text\n");
  t.regex(await agent.refused("read_note", { path: "a b.md" }), /did you mean sub\/a b.md/);

  kiln.save("cafe\u0301.md", "Old\n");
  await agent.call("edit_note", { path: "café", old_text: "Old", new_text: "New" });
  t.is(kiln.read("cafe\u0301.md"), "New\n");

  await agent.save("global/tabs", "Tabs", "Indent");
  t.is((await server.notes("global:me"))["MEMORY.md"], "- [tabs](tabs.md) — Indent\n");
  for (const path of [
    "SUB/c.md",
    "sub/A B.md",
    "memory.md",
    "MEMORY",
    "global/MEMORY.md",
    "Global/x.md",
    "why?.md",
    "aux",
    "x".repeat(300),
  ])
    await agent.refused("save_note", inputsFor(path).save_note);
  t.deepEqual(await server.notes(), { "sub/a b.md": "Text\n", "café.md": "New\n" });
});

test.serial("a shared folder that does not sync is named, and never passed over in silence", async (t) => {
  const { server, machine, kiln } = await withAgent(t);
  const unnamed = await startMcp(t, machine, kiln.root, { env: { RECALL_GLOBAL_NAME: "" } });
  t.regex(
    await unnamed.refused("save_note", inputsFor("global/a").save_note),
    /give a path without it.*--global NAME/,
  );

  const token = (await machine.recall("token", "create", "narrow", "--project", "acme/*")).trim();
  const confined = await startMcp(t, machine, kiln.root, { env: { RECALL_TOKEN: token } });
  t.regex(await confined.save("global/a", "Text"), /Tell the user: skipped global\//);
  t.deepEqual(await server.notes("global:me"), {});
});

test.serial("search finds another project only when the owner has asked for that", async (t) => {
  const { server, machine, kiln, agent } = await withAgent(t, { "own.md": "quartz\n" });
  for (const projectKey of ["global:me", "acme/other", "machine:desktop", "instructions:me", "subagents:me"])
    await server.root.sync.push({ projectKey, filePath: "a.md", content: "quartz\n" });
  const found = async (agent) =>
    (await agent.call("search_notes", { text: "quartz" })).match(/^\S[^,\n]*/gm).sort();
  t.deepEqual(await found(agent), ["global/a.md", "own.md"]);
  t.notRegex(await agent.call("search_notes", { text: "quartz", project: "acme/other" }), /acme\/other/);
  const wide = await startMcp(t, machine, kiln.root, { args: ["--search-all"] });
  t.deepEqual(await found(wide), ["a.md in the project acme/other", "global/a.md", "own.md"]);
});

test.serial(
  "a subdirectory or an argument finds the checkout, and a rule holds from the next call",
  async (t) => {
    const { server, machine, kiln } = await withAgent(t, { "a.md": "Text\n" });
    mkdirSync(join(kiln.root, "src"));
    const agent = await startMcp(t, machine, join(kiln.root, "src"));
    t.is(await agent.read("a"), "Text\n");
    t.is(await (await startMcp(t, machine, machine.home, { args: [kiln.root] })).read("a"), "Text\n");
    t.regex(
      await (await startMcp(t, machine, machine.home)).refused("read_note", { path: "a" }),
      /there is no note/,
    );
    t.regex((await machine.run(["mcp", "nowhere"])).stderr, /nowhere is not a directory/);

    write(join(kiln.root, ".claude/settings.json"), { env: { RECALL_PROJECT_KEY: "acme/other" } });
    t.regex(await agent.refused("read_note", { path: "a" }), /Recall is off here.*recall link --trust/);
    write(join(kiln.root, ".claude/settings.json"), {});
    await machine.recall("ignore", kiln.root);
    const inputs = { ...inputsFor("a"), search_notes: { text: "text" }, review_notes: {} };
    for (const [name, input] of Object.entries(inputs))
      t.regex(await agent.refused(name, input), /kept off the server/);
    t.deepEqual(await server.notes(), { "a.md": "Text\n" });
  },
);

test.serial("a credential that only reads is told so, and its reads stay fresh", async (t) => {
  const { server, machine, kiln } = await withAgent(t, { "a.md": "Old\n" });
  const token = (await machine.recall("token", "create", "reader", "--read-only")).trim();
  const agent = await startMcp(t, machine, kiln.root, { env: { RECALL_TOKEN: token } });
  t.regex(await agent.save("b", "Text"), /on this machine only.*may only read/s);
  await server.put("a.md", "New\n");
  t.is(await agent.read("a"), "Old\nNew\n");
});

test.serial("the owner's instructions and subagents are out of reach, though they sync", async (t) => {
  const { server, machine, agent } = await withAgent(t, { "instructions/deploy.md": "The project's own\n" });
  const files = ["CLAUDE.md", "agent-memory/critic/a.md"].map((path) =>
    write(join(machine.home, ".claude", path), "Private\n"),
  );
  await machine.recall("init", "--yes", "--also", "subagents,instructions");
  for (const path of [
    ...files,
    "~/.claude/CLAUDE.md",
    "instructions/CLAUDE.md",
    "instructions/rules/new",
    "subagents/critic/a.md",
  ])
    for (const [name, input] of Object.entries(inputsFor(path)))
      t.regex(await agent.refused(name, input), /is outside/);
  t.regex(await agent.call("search_notes", { text: "private" }), /^No note matches/);
  t.notRegex(await agent.call("review_notes", {}), /Private|critic/);
  t.is(await agent.read("instructions/deploy"), "The project's own\n");
  t.deepEqual(await server.notes("instructions:me"), { "CLAUDE.md": "Private\n" });
});

test.serial("team notes are shared as far as each member's grant goes", async (t) => {
  const team = await startTeam(t);
  const members = [await team.join("ana"), await team.join("bo", "--team", "acme/*", "--read-only")];
  const [ana, bo] = await Promise.all(members.map(({ machine, root }) => startMcp(t, machine, root)));
  t.is(await ana.save("team-notes/firing", "Quartz inverts at 573."), "Saved team-notes/firing.md.");
  await ana.save("mine", "Quartz makes me sneeze.");
  await bo.save("own", "Quartz is cheap.");
  const found = await bo.call("search_notes", { text: "quartz" });
  t.deepEqual(found.match(/^\S+/gm).sort(), ["own.md", "team-notes/firing.md"]);
  t.regex(await bo.call("note_history", { path: "team-notes/firing" }), /by ana on /);
  t.regex(await bo.refused("delete_note", { path: "team-notes/firing" }), /read/);
  t.true(members[1].has("team-notes/firing.md"));
});

test.serial("a save is never taken for one to a folder that is not there", async (t) => {
  const { server, machine, kiln, agent } = await withAgent(t);
  const refusal = (path) => agent.refused("save_note", { path, description: "d", content: "c" });
  for (const path of ["instructions/CLAUDE.md", "./Instructions/rules/a", "subagents/critic/a"])
    t.regex(await refusal(path), /is outside/);
  for (const path of ["team-notes/t", "Team-Notes/t"]) t.regex(await refusal(path), /no team notes/);
  t.deepEqual(await server.notes(), {});

  for (const folder of ["team-notes", "instructions", "subagents"]) {
    await server.put(`${folder}/old.md`, "The project's own\n");
    t.regex(await agent.save(`${folder}/new`, "Text"), /^Saved .*\n.* is a folder of this project's own/);
  }
  t.regex(await refusal("instructions/CLAUDE.md"), /is outside/);

  const homeless = await startMcp(t, machine, machine.home);
  t.regex(await homeless.save("a", "Text"), /^Saved a.md.\nOther machines will not get/);
  t.is(await homeless.save("global/a", "Text"), "Saved global/a.md.");
  t.true((await machine.recall("ignore", kiln.root)).split("\n")[1].endsWith(`  ${kiln.root}`.repeat(2)));
});
