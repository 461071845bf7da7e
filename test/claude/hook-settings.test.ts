import { chmodSync, lstatSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { HOOK_COMMAND, hasHooks, installHooks, removeHooks } from "../../src/agents/claude/hooks.js";
import { tempDir } from "../support/temp.js";
import { write } from "./checkouts.js";

const THEIRS = { type: "command", command: "other-tool notify" };
const SETTINGS = { model: "opus", hooks: { Stop: [{ hooks: [THEIRS] }] }, env: { EDITOR: "é" } };
const read = (file) => readFileSync(file, "utf8");

test("installing twice keeps another tool's hook and adds ours once", (t) => {
  const file = write(join(tempDir(t), "settings.json"), SETTINGS);
  t.false(hasHooks(file));
  t.true(installHooks(file, "user"));
  t.false(installHooks(file, "user"));
  t.true(hasHooks(file));
  const { hooks, env } = JSON.parse(read(file));
  t.deepEqual(
    hooks.Stop.flatMap((group) => group.hooks.map(({ command }) => command)),
    [THEIRS.command, HOOK_COMMAND],
  );
  t.deepEqual(env, SETTINGS.env);
});

test("removing gives back the same bytes, however the file was saved", (t) => {
  const spaces = `${JSON.stringify(SETTINGS, null, 4)}\n`;
  const windows = `\uFEFF${JSON.stringify(SETTINGS, null, "\t")}\n`.replaceAll("\n", "\r\n");
  for (const text of [spaces, windows, "{}\n"]) {
    const file = write(join(tempDir(t), "settings.json"), text);
    installHooks(file, "repository");
    t.regex(read(file), /"CLAUDE_CODE_DISABLE_AUTO_MEMORY": "0"/);
    t.true(removeHooks(file, "repository"));
    t.is(read(file), text);
  }
});

test("the owner's own text keeps its bytes, and new lines are indented as theirs are", (t) => {
  const text = '{\r\n\t"allow": ["a",   "b"], "n": 1.50,\r\n\t"e": "caf\\u00e9", "2": {"x":1}\r\n}';
  const file = write(join(tempDir(t), "settings.json"), text);
  installHooks(file, "user");
  t.true(read(file).startsWith(`${text.slice(0, -3)},\r\n\t"hooks": {\r\n\t\t"SessionStart": [\r\n`));
  removeHooks(file, "user");
  t.is(read(file), text);
});

test("a file on one line, and the owner's own hook on one, come back as they were", (t) => {
  const inline = `{\n  "hooks": {\n    "Stop": [{ "hooks": [${JSON.stringify(THEIRS)}] }]\n  }\n}\n`;
  for (const text of ['{"model":"opus"}', JSON.stringify(SETTINGS), inline]) {
    const file = write(join(tempDir(t), "settings.json"), text);
    installHooks(file, "user");
    t.true(hasHooks(file));
    removeHooks(file, "user");
    t.is(read(file), text);
  }
});

test("settings that were added after the hooks keep their lines when the hooks go", (t) => {
  const file = join(tempDir(t), "settings.json");
  installHooks(file, "user");
  t.is(read(file), `${JSON.stringify(JSON.parse(read(file)), null, 2)}\n`);
  write(file, read(file).replace(/\n}\n$/, ',\n  "model": "opus"\n}\n'));
  removeHooks(file, "user");
  t.is(read(file), '{\n  "model": "opus"\n}\n');
});

test("an older hook of ours is replaced, even in a group with another tool's", (t) => {
  const old = { type: "command", command: "sh ~/.recall/recall-hook.sh" };
  const file = write(join(tempDir(t), "settings.json"), { hooks: { Stop: [{ hooks: [old, THEIRS] }] } });
  installHooks(file, "user");
  t.deepEqual(JSON.parse(read(file)).hooks.Stop[0], { hooks: [THEIRS] });
  t.true(hasHooks(file));
});

test("a file that cannot be understood is named and left alone", (t) => {
  for (const text of [
    '{\n"model": "opus",\n}',
    "[]",
    '{"hooks": []}',
    '{"hooks": {"Stop": {}}}',
    '{"hooks": {}, "hooks": {}}',
  ]) {
    const file = write(join(tempDir(t), "settings.json"), text);
    t.throws(() => installHooks(file, "user"), { message: /settings\.json.*mend it/ });
    t.is(read(file), text);
  }
});

test("a symlinked file stays a symlink, and keeps its mode", (t) => {
  const dir = tempDir(t);
  const [real, link] = [join(dir, "dotfiles/claude.json"), join(dir, "settings.json")];
  symlinkSync(real, link);
  t.throws(() => installHooks(link, "user"), { message: /symlink to nothing/ });
  chmodSync(write(real, SETTINGS), 0o600);
  installHooks(link, "user");
  t.true(lstatSync(link).isSymbolicLink());
  t.true(hasHooks(real));
  t.is(statSync(real).mode & 0o777, 0o600);
});
