import { join } from "node:path";
import test from "ava";
import { readPlainSettings } from "../../src/agents/git/plain-settings.js";
import { tempDir } from "../support/temp.js";
import { git, write } from "./checkouts.js";

const PLAIN = String.raw`# A comment
[core]
	bare = false
	editor = "C:\\Program Files\\edit.exe" --wait
	symlinks
[Remote "Origin"]
	URL=https://git.example/acme/café.git
	pushurl = C:\\repos\\kiln.git
; url = https://old.example/acme/kiln
[url "git@git.example:"]
	insteadOf = work:`;

test("plain settings mean what git says that they do, however the file was saved", (t) => {
  for (const text of [PLAIN, `\uFEFF${PLAIN.replaceAll("\n", "\r\n")}\r\n`]) {
    const dir = tempDir(t);
    const file = write(join(dir, "config"), text);
    t.deepEqual(
      readPlainSettings(file).map(({ key, value }) => `${key} ${value}`),
      git(dir, dir, "config", "--file", file, "--get-regexp", "^(remote|url)").split("\n"),
    );
  }
});

test("anything that git might read otherwise is refused", (t) => {
  for (const text of [
    '[includeIf "gitdir:~/work/"]\npath = work',
    '[remote "origin"]\nurl = "https://git.example/a"',
    '[remote "origin"]\nurl = https://git.example/a # old',
    '[remote "origin"] url = https://git.example/a',
    "[remote.origin]\nurl = https://git.example/a",
    '[remote "origin"]\nnote = one \\\nurl = https://git.example/a',
    [...'[remote "origin"]'].join("\0"),
  ]) {
    t.throws(() => readPlainSettings(write(join(tempDir(t), "config"), text)), { message: /it takes git/ });
  }
});
