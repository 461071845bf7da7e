import { execFile } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { parse as parseToml } from "@decimalturn/toml-patch";
import test from "ava";
import { parse as parseJson } from "jsonc-parser";
import { planRegistration, removeAgents } from "../../src/agents/registrations.js";
import { applyRewrite } from "../../src/agents/rewrite.js";
import { fakeMachine, write } from "../claude/checkouts.js";
import { cloneOn, startSyncServer, withHooks } from "../claude/sessions.js";
import { createMachine } from "../support/cli.js";
import { startMcp } from "./client.js";

const [CONFIG, HOOKS, SETTINGS] = [".codex/config.toml", ".codex/hooks.json", ".gemini/settings.json"];
const textAt = ({ home }, file) => readFileSync(join(home, file), "utf8");
const register = (name, machine, searchAll) =>
  planRegistration(name, machine, searchAll).forEach(applyRewrite);
const asSaved = (text) => [text, `\uFEFF${text.replaceAll("\n", "\r\n")}`, text.trimEnd()];

const THEIRS = '{ "hooks": [{ "type": "command", "command": "mine" }] }';
const FILES = [
  [
    "codex",
    CONFIG,
    '# Mine\nmodel = "x" # Why\n\n[mcp_servers.other]\ncommand = "é"\n\n[z]\nn = 1.0\n# [old]\n',
  ],
  ["codex", CONFIG, 'model = "x"  \n \n\n'],
  ["codex", CONFIG, 'mcp_servers = { other = { command = "o" } }\n'],
  ["codex", CONFIG, 'mcp_servers.other.command = "o"\nat = 1979-05-27\nbig = 9007199254740993\n'],
  ["codex", HOOKS, `{\n\t"hooks": {\n\t\t"SessionStart": [\n\t\t\t${THEIRS}\n\t\t]\n\t}\n}\n`],
  [
    "gemini",
    SETTINGS,
    '// Mine\n{\n  /* a */\n  "url": "http://a//b", // b\n  "theme": "é" // c\n  // d\n}\n',
  ],
  [
    "gemini",
    SETTINGS,
    `{\n  "mcpServers": {\n    "o": {} // o\n  },\n  "hooks": { "SessionStart": [${THEIRS}] }\n}\n`,
  ],
  ["gemini", SETTINGS, "{\n  // only comment\n}\n"],
  ["gemini", SETTINGS, "{ // only comment\n}\n"],
  ["gemini", SETTINGS, "{ /* only comment */ }\n"],
  ["gemini", SETTINGS, "{\n  /* a */\n\n  // b\n}\n"],
  ["gemini", SETTINGS, "// Mine\n{}\n"],
  ["gemini", SETTINGS, '{\n\t"mcpServers": {"o":{"command":"o"} /* k */}\n}\n'],
];

test("settings keep every line, and are as they were once Recall is taken out", (t) => {
  for (const [name, file, clean] of FILES) {
    for (const text of asSaved(clean)) {
      const machine = fakeMachine(t);
      write(join(machine.home, file), text);
      register(name, machine);
      t.regex(textAt(machine, file), /recall-hook\.sh/);
      t.deepEqual(planRegistration(name, machine), []);
      if (text.includes("\r")) t.notRegex(textAt(machine, file), /[^\r]\n/);
      if (text.includes("// c")) t.regex(textAt(machine, file), /"theme": "é", \/\/ c/);
      removeAgents(machine);
      t.is(textAt(machine, file), text);
    }
  }
});

test("comments that were put in or beside Recall's entries outlast them", (t) => {
  const machine = fakeMachine(t);
  write(join(machine.home, SETTINGS), '{\n  "mcpServers": {\n    // One\n  },\n  // Two\n  "a": 1\n}\n');
  for (const name of ["codex", "gemini"]) register(name, machine);
  write(join(machine.home, SETTINGS), textAt(machine, SETTINGS).replace('"SessionStart": [', "$& // Three"));
  write(join(machine.home, CONFIG), `# One\n${textAt(machine, CONFIG)}# Two\n`);
  removeAgents(machine);
  t.deepEqual(textAt(machine, SETTINGS).match(/\/\/ \w+/g), ["// One", "// Two", "// Three"]);
  t.deepEqual({ ...parseJson(textAt(machine, SETTINGS)) }, { a: 1 });
  t.is(textAt(machine, CONFIG).trim(), "# One\n# Two");
});

test("comments keep their places when an entry that the owner has added to is taken out", (t) => {
  const [above, below] = ['model = "x"  # Why\n', '\n# About p\n[profiles.p]\nmodel="y"\n'];
  const ours = 'command = "recall"\nargs = [\n  "mcp",\n]\n';
  for (const [entry, left] of [
    [`\n[mcp_servers.recall]\n${ours}\n[mcp_servers.recall.env]\nA="#b"\n`, ""],
    [
      `\n# One\n[mcp_servers."recall"] # Two\n${ours}# Three\nn = 3 # Four\n`,
      "\n# One\n# Two\n# Three\n# Four\n",
    ],
    [`[mcp_servers.recall]\n${ours.replace('"mcp",', '"mcp", # One')}`, "# One\n"],
    ['# One\nmcp_servers.recall.command = "recall"\nmcp_servers.recall.args = ["mcp"]\n', "# One\n"],
    [
      '[mcp_servers]\n# One\nrecall = { command = "recall mcp" }\no.command = "o"\n',
      '[mcp_servers]\n# One\no.command = "o"\n',
    ],
    ['[mcp_servers]\n# One\nrecall = { command = "recall mcp" }\n', "# One\n"],
  ]) {
    for (const [at, text] of asSaved(above + entry + below).entries()) {
      const machine = fakeMachine(t);
      write(join(machine.home, CONFIG), text);
      removeAgents(machine);
      t.is(textAt(machine, CONFIG), asSaved(above + left + below)[at]);
    }
  }
});

test("a comment in a list of hooks outlasts a change of Recall's", (t) => {
  const machine = fakeMachine(t);
  register("gemini", machine);
  const old = textAt(machine, SETTINGS).replace('"SessionStart": [', "$& // Mine").replace("10000", "1");
  write(join(machine.home, SETTINGS), old);
  register("gemini", machine);
  t.is(textAt(machine, SETTINGS), old.replace('"timeout": 1', "$&0000"));
});

test("the files that were made for Recall go with it", (t) => {
  const machine = fakeMachine(t);
  for (const name of ["codex", "gemini"]) register(name, machine);
  removeAgents(machine);
  for (const file of [CONFIG, HOOKS, SETTINGS]) t.false(existsSync(join(machine.home, file)), file);
});

test("an entry made by hand is brought up to date, and keeps the owner's choices", (t) => {
  const machine = fakeMachine(t);
  const entry =
    'command = "recall"\nargs = ["mcp", "--search-all"]\nenv_vars = ["MINE"]\ntool_timeout_sec = 9';
  write(join(machine.home, CONFIG), `[mcp_servers.recall]\n${entry}\n\n[mcp_servers.recall.env]\nA = "b"\n`);
  const server = () => structuredClone(parseToml(textAt(machine, CONFIG)).mcp_servers.recall);
  register("codex", machine);
  t.like(server(), {
    command: "/bin/sh",
    tool_timeout_sec: 9,
    env: { A: "b" },
    default_tools_approval_mode: undefined,
  });
  t.deepEqual(
    [server().args.at(-1), server().env_vars.slice(0, 2)],
    ["--search-all", ["MINE", "RECALL_HOME"]],
  );
  register("codex", machine, false);
  t.is(server().args.at(-1), "mcp");
  removeAgents(machine);
  t.false(existsSync(join(machine.home, CONFIG)));
});

test("the agents' own variables and symlinks are followed, and Windows needs no POSIX shell", (t) => {
  const machine = { ...fakeMachine(t), platform: "win32" };
  Object.assign(machine.env, {
    CODEX_HOME: join(machine.home, "c"),
    GEMINI_CLI_HOME: join(machine.home, "g"),
  });
  machine.env.RECALL_HOME = "/C:\\My home\\.recall";
  mkdirSync(machine.env.CODEX_HOME);
  symlinkSync(write(join(machine.home, "dotfile"), ""), join(machine.home, "c/config.toml"));
  for (const name of ["codex", "gemini"]) register(name, machine);
  t.true(lstatSync(join(machine.home, "c/config.toml")).isSymbolicLink());
  t.is(parseToml(textAt(machine, "dotfile")).mcp_servers.recall.command, process.execPath);
  t.regex(
    JSON.parse(textAt(machine, `g/${SETTINGS}`)).hooks.SessionStart[0].hooks[0].command,
    /^[^"]+ \S+\\"My home"\\\S+hook\.cjs --agent gemini$/,
  );
  t.is(removeAgents(machine).length, 3);
  t.is(textAt(machine, "c/config.toml"), "");
});

test.serial("a file that cannot be edited stops init before it changes any", async (t) => {
  for (const [file, text, message] of [
    [CONFIG, 'a = 1\nkey = "hunter2', /config.toml is not valid TOML near line 2/],
    [CONFIG, Buffer.from("# caf\xe9\n", "latin1"), /not UTF-8/],
    [CONFIG, '[mcp_servers.recall]\ncommand = "flashcards"\n', /another program's MCP server called recall/],
    [HOOKS, '{ "hooks": { "SessionStart": 1 } }', /SessionStart a list/],
    [SETTINGS, '{\n"key": "hunter2",\n}', /settings.json is not valid JSON near line 3/],
    [SETTINGS, '{ "mcpServers": [] }', /mcpServers in .* must name servers/],
  ]) {
    const machine = createMachine(t);
    writeFileSync(write(join(machine.home, file), ""), text);
    const { code, stderr } = await machine.run(["init", "--agent", "claude,codex,gemini", "--yes"]);
    t.is(code, 1);
    t.regex(stderr, message);
    t.notRegex(stderr, /hunter2/);
    t.deepEqual(
      [CONFIG, HOOKS, SETTINGS, ".claude", ".recall/hook"].filter((name) =>
        existsSync(join(machine.home, name)),
      ),
      [file],
    );
    t.deepEqual(readFileSync(join(machine.home, file)), Buffer.from(text));
  }
});

test.serial("init previews and asks, what it registers runs, and --remove takes it out", async (t) => {
  const server = await startSyncServer(t);
  await server.put("MEMORY.md", "- [Clay](clay.md) — stoneware\n");
  await server.root.sync.push({
    projectKey: "global:me",
    filePath: "MEMORY.md",
    content: "- [Tabs](tabs.md)\n",
  });
  const machine = createMachine(t, { ...server.env, RECALL_GLOBAL_NAME: "me" });
  machine.env.RECALL_HOME = join(machine.home, "it's here");
  const kiln = cloneOn(machine);

  t.is((await machine.run(["init", "--agent", "codx"])).code, 2);
  const asked = await machine.run(["init", "--agent", "codex,gemini"]);
  t.regex(asked.stdout, /Codex gets, in .*config.toml and .*hooks.json.*Gemini CLI gets/s);
  t.deepEqual([asked.code, existsSync(join(machine.home, ".codex"))], [1, false]);
  t.regex(
    await machine.recall("init", "--agent", "codex,gemini", "--yes"),
    /type \/hooks.*folder that you trust/s,
  );
  t.false(existsSync(join(machine.home, ".claude/settings.json")));

  // A Codex that Claude Code started has the variables of that session's project.
  const env = {
    ...machine.env,
    CLAUDE_PROJECT_DIR: cloneOn(machine, "other", "git@git.example:acme/other.git").root,
  };
  const input = JSON.stringify({ hook_event_name: "SessionStart", session_id: "s", cwd: kiln.root });
  const hook = JSON.parse(textAt(machine, HOOKS)).hooks.SessionStart[0].hooks[0].command;
  const running = promisify(execFile)("/bin/sh", ["-c", hook], { env, cwd: kiln.root });
  running.child.stdin.end(input);
  const { hookSpecificOutput, systemMessage } = JSON.parse((await running).stdout);
  t.is(systemMessage, undefined);
  t.deepEqual(Object.keys(hookSpecificOutput), ["hookEventName", "additionalContext"]);
  for (const told of [/save_note/, /this project\.\n- \[Clay\]/, /Put global\/ before.*\n- \[Tabs\]/])
    t.regex(hookSpecificOutput.additionalContext, told);

  const { command, args } = JSON.parse(textAt(machine, SETTINGS)).mcpServers.recall;
  t.is(
    await (await startMcp(t, machine, kiln.root, { command: [command, ...args] })).save("a", "a"),
    "Saved a.md.",
  );

  const doctor = async () => (await kiln.recall("doctor")).stdout;
  t.regex(await doctor(), /warning +agents +Codex: .*\/hooks.*\nok +agents +Gemini CLI/);
  rmSync(join(machine.home, HOOKS));
  t.regex(await doctor(), /problem +agents +Codex: .*hooks.json is missing.*recall init --agent codex/);

  await machine.recall("init", "--agent", "codex", "--remove");
  t.regex(await doctor(), /ok +agents +Gemini CLI/);
  await machine.recall("init", "--remove");
  t.notRegex(await doctor(), /Codex|Gemini CLI/);
  t.false(existsSync(join(machine.env.RECALL_HOME, "hook")));
});

test.serial("Claude Code's hooks do nothing when Cursor runs them", async (t) => {
  const server = await startSyncServer(t);
  const kiln = cloneOn(await withHooks(t, server.env));
  kiln.save("a.md", "Text\n");
  for (const event of ["sessionStart", "SessionStart", "beforeSubmitPrompt", "stop", "Stop"])
    t.deepEqual(await kiln.fire(event, {}, { cursor_version: "2.4.0", cwd: undefined }), {});
  t.deepEqual(await server.notes(), {});
  // Claude Code itself, in Cursor's terminal.
  await kiln.fire("Stop", { CURSOR_VERSION: "2.4.0" });
  t.deepEqual(await server.notes(), { "a.md": "Text\n" });
});
