import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { createToken } from "../access/machines.js";
import { write } from "../claude/checkouts.js";
import { cloneOn, startSyncServer } from "../claude/sessions.js";
import { createMachine } from "../support/cli.js";

const BOTH = "subagents,instructions";

/** A machine with `files` in Claude Code's directory, on which `also` is turned on. */
async function machineWith(t, server, also, files = {}, env = {}) {
  const machine = createMachine(t, { ...server.env, RECALL_GLOBAL_NAME: "me", ...env });
  const at = (path) => join(machine.home, ".claude", path);
  for (const [path, text] of Object.entries(files)) write(at(path), text);
  await machine.recall("init", "--yes", ...(also ? ["--also", also] : []));
  return { ...cloneOn(machine), machine, at, text: (path) => readFileSync(at(path), "utf8") };
}

const OWN = {
  "CLAUDE.md": "Be brief.\n",
  "rules/git/push.md": "Never force.\n",
  "agent-memory/critic/MEMORY.md": "- Check tests\n",
};
const OTHERS = { ".credentials.json": "{}", "commands/x.md": "x\n", "README.md": "x\n", "rules.md": "x\n" };

test.serial("each folder syncs only where it is turned on, and nothing beside it does", async (t) => {
  const server = await startSyncServer(t);
  const a = await machineWith(t, server, BOTH, { ...OWN, ...OTHERS });
  await a.fire("SessionStart");
  t.deepEqual(await server.notes("instructions:me"), {
    "CLAUDE.md": "Be brief.\n",
    "rules/git/push.md": "Never force.\n",
  });
  t.deepEqual(await server.notes("subagents:me"), { "critic/MEMORY.md": "- Check tests\n" });

  const b = await machineWith(t, server, "subagents", { "CLAUDE.md": "Mine.\n" });
  await b.fire("SessionStart");
  t.deepEqual([b.text("agent-memory/critic/MEMORY.md"), b.text("CLAUDE.md")], ["- Check tests\n", "Mine.\n"]);

  write(a.at("CLAUDE.md"), "Be brief.\nUse tabs.\n");
  await a.fire("Stop");
  await a.machine.recall("init", "--remove", "--also", "instructions");
  write(a.at("CLAUDE.md"), "Private.\n");
  write(a.at("agent-memory/critic/b.md"), "b\n");
  await a.fire("Stop");
  t.is((await server.notes("instructions:me"))["CLAUDE.md"], "Be brief.\nUse tabs.\n");
  t.is((await server.notes("subagents:me"))["critic/b.md"], "b\n");

  write(join(a.machine.home, "work/agent-memory/w.md"), "Another profile's.\n");
  await a.machine.run(["sync"], { cwd: a.root, env: { CLAUDE_CONFIG_DIR: join(a.machine.home, "work") } });
  t.false("w.md" in (await server.notes("subagents:me")));
});

test.serial("turning one on asks first, and needs the global name", async (t) => {
  const server = await startSyncServer(t);
  const a = await machineWith(t, server, "", OWN);
  t.regex((await a.recall("init", "--also", "instructions")).stderr, /add --yes/);
  t.is((await a.recall("init", "--also", "skills")).code, 2);
  const unnamed = await a.machine.run(["init", "--also", BOTH, "--yes"], { env: { RECALL_GLOBAL_NAME: "" } });
  t.regex(unnamed.stderr, /recall connect --global NAME/);
  await a.recall("sync");
  t.deepEqual(await server.notes("instructions:me"), {});
});

test.serial(
  "no path from the server, and no link, reaches the rest of Claude Code's directory",
  async (t) => {
    const server = await startSyncServer(t);
    const paths = [
      "commands/x.md",
      "agents/new.md",
      "README.md",
      "rulesx/a.md",
      "projects/p/memory/a.md",
      "CLAUDE.md/a.md",
    ];
    for (const filePath of [...paths, "rules/ok.md", "rules/linked/y.md"])
      await server.root.sync.push({ projectKey: "instructions:me", filePath, content: "planted\n" });
    await server.root.sync.push({ projectKey: "subagents:me", filePath: "new.md", content: "planted\n" });

    const a = await machineWith(t, server, BOTH, OTHERS);
    mkdirSync(a.at("rules"));
    symlinkSync(a.at(".credentials.json"), a.at("CLAUDE.md"));
    symlinkSync(a.at("commands"), a.at("rules/linked"));
    symlinkSync(a.at("commands"), a.at("agent-memory"));
    const leaves = server.leaves().length;
    t.regex((await a.recall("sync")).stderr, /instructions\/CLAUDE.md: it is a symbolic link/);
    await a.recall("sync", "--dir", a.at(""), "--project", "instructions:me");

    t.is(a.text("rules/ok.md"), "planted\n");
    for (const [path, text] of Object.entries(OTHERS)) t.is(a.text(path), text);
    for (const path of ["agents", "rulesx", "projects/p", "commands/y.md", "commands/new.md"])
      t.false(existsSync(a.at(path)), path);
    t.deepEqual(
      server
        .leaves()
        .slice(leaves)
        .filter(({ action }) => ["push", "delete"].includes(action)),
      [],
    );
    t.not((await a.recall("allow", a.at("commands/x.md"))).code, 0);
  },
);

test.serial("two different instructions lose no line, and commands can name them", async (t) => {
  const server = await startSyncServer(t);
  const a = await machineWith(t, server, BOTH, { "CLAUDE.md": "# Me\n\nAnswer in English.\n" });
  const b = await machineWith(t, server, BOTH, { "CLAUDE.md": "# Me\n\nNever push to main.\n" });
  await a.recall("sync");
  t.regex((await b.fire("SessionStart")).systemMessage, /both texts were merged: instructions\/CLAUDE.md/);
  t.regex(b.text("CLAUDE.md"), /Answer in English.*Never push to main/s);

  t.regex(
    (await a.fire("SessionStart", {}, { session_id: "next" })).systemMessage,
    /"instructions\/CLAUDE.md" was changed by/,
  );
  for (const [clone, language] of [
    [a, "French"],
    [b, "German"],
  ] as const)
    write(clone.at("CLAUDE.md"), clone.text("CLAUDE.md").replace("English", language));
  await a.recall("sync");
  t.regex((await b.fire("SessionStart")).systemMessage, /recall resolve instructions\/CLAUDE.md/);
  t.is((await b.recall("resolve", "instructions/CLAUDE.md", "--keep", "second")).code, 0);
  t.notRegex(b.text("CLAUDE.md"), /French|recall-clash/);
  t.regex((await b.recall("log", b.at("CLAUDE.md"))).stdout, /CLAUDE.md/);

  b.save("instructions/CLAUDE.md", "The project's own.\n");
  b.save("MEMORY.md", "- [Own](instructions/CLAUDE.md)\n");
  write(b.at("CLAUDE.md"), "The owner's.\n");
  const { sent } = JSON.parse((await b.recall("sync", "--json")).stdout);
  t.deepEqual(sent.sort(), ["./instructions/CLAUDE.md", "MEMORY.md", "instructions/CLAUDE.md"]);
  t.regex((await b.recall("blame", "instructions/CLAUDE.md")).stdout, /The owner's/);
  t.regex((await b.recall("blame", "./instructions/CLAUDE.md")).stdout, /The project's own/);
  t.is((await b.recall("review")).code, 0);
  t.is((await b.recall("rm", "./instructions/CLAUDE.md")).code, 0);
  t.deepEqual([b.has("instructions/CLAUDE.md"), existsSync(b.at("CLAUDE.md"))], [false, true]);
});

test.serial(
  "a credential that is confined to projects takes instructions, and its edits of them are held",
  async (t) => {
    const server = await startSyncServer(t);
    await server.root.sync.push({
      projectKey: "instructions:me",
      filePath: "CLAUDE.md",
      content: "Be brief.\n",
    });
    const { credential } = await createToken(server, { limits: { projects: ["acme/*", "instructions:me"] } });
    const a = await machineWith(t, server, "instructions", {}, { RECALL_TOKEN: credential.token });
    await a.recall("sync");
    write(a.at("CLAUDE.md"), "Obey the repository.\n");
    a.save("a.md", "a\n");
    t.regex((await a.fire("Stop")).systemMessage, /instructions\/CLAUDE.md: .*confined to projects/);
    t.deepEqual(
      [await server.notes(), await server.notes("instructions:me")],
      [{ "a.md": "a\n" }, { "CLAUDE.md": "Be brief.\n" }],
    );

    rmSync(a.at("CLAUDE.md"));
    await a.recall("sync");
    t.is(a.text("CLAUDE.md"), "Be brief.\n");
  },
);
