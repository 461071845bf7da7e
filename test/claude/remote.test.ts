import { join } from "node:path";
import test from "ava";
import { parseRemote, readGitConfig } from "../../src/agents/claude/checkout.js";
import { findProject } from "../../src/agents/claude/project.js";
import { checkoutAt, fakeMachine, git, write } from "./checkouts.js";

test("every way to clone a repository gives one path", (t) => {
  for (const url of [
    "git@git.example:acme/kiln.git",
    "git.example:/acme/kiln",
    "https://u:pw@git.example/Acme/kiln/",
    "https://u:p/w@d@git.example/acme/kiln.git/",
    "https://git.example/acme/kiln.git?token=pw",
    "ssh://git@git.example:2222/acme/kiln",
    "ssh://git@[::1]:2222/acme/kiln",
    "http://proxy@127.0.0.1:40001/git/acme/kiln",
  ]) {
    t.is(parseRemote(url, "/w").path, "acme/kiln", url);
  }
  t.is(parseRemote("https://me@dev.azure.com/corp/My%20App/_git/api", "/w").path, "corp/my app/api");
  t.is(parseRemote("git@ssh.dev.azure.com:v3/corp/app/api", "/w").path, "corp/app/api");
  t.deepEqual(parseRemote("../kiln.git", "/srv/git/copy"), { host: "", path: "srv/git/kiln" });
});

test("the key is the last two segments, and the project keeps the whole path", (t) => {
  const machine = fakeMachine(t);
  const app = checkoutAt(join(machine.home, "app"), "git@git.example:Corp/payments/backend/api.git");
  t.like(findProject(app, machine), {
    key: "backend/api",
    remote: "corp/payments/backend/api",
    pause: undefined,
  });
});

test("checkouts with no remote get keys that differ by path and by machine", (t) => {
  const machine = fakeMachine(t);
  const [one, two] = ["a/app", "b/app"].map((path) => checkoutAt(join(machine.home, path)));
  const { key } = findProject(one, machine);
  t.regex(key, /^local:app-[0-9a-f]{8}$/);
  t.not(findProject(two, machine).key, key);
  t.not(findProject(one, { ...machine, name: "desktop" }).key, key);
});

test("a config file reads as git reads it", (t) => {
  const { home } = fakeMachine(t);
  write(join(home, "more"), '[remote "included"]\nurl = host:a/b');
  const file = write(
    join(home, "config"),
    [
      '\uFEFF# [remote "comment"] url = no',
      '[Remote "origin"] URL = "host:a b/c;d" ; why',
      "\tpushurl=host:a/\\",
      "b # why",
      '[remote "with \\"quotes\\""]',
      "\turl = C:\\\\src\\\\é",
      "[include]",
      "\tpath = ~/more",
    ].join("\r\n"),
  );
  const ours = readGitConfig(file, home).map((s) => `${s.section}.${s.subsection}.${s.name} ${s.value}`);
  t.is(ours.length, 4);
  t.is(ours.join("\n"), git(home, home, "config", "--file", file, "--includes", "--get-regexp", "^remote"));
});

test("a shorthand from insteadOf is expanded", (t) => {
  const machine = fakeMachine(t);
  write(join(machine.home, ".gitconfig"), '[url "git@git.example:acme/"]\ninsteadOf = work:');
  t.is(findProject(checkoutAt(join(machine.home, "app"), "work:kiln"), machine).key, "acme/kiln");
});
