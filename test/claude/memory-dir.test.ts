import { mkdirSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { findCheckout } from "../../src/agents/claude/checkout.js";
import { isMemoryOn, slugOf } from "../../src/agents/claude/machine.js";
import { findProject } from "../../src/agents/claude/project.js";
import { tempDir } from "../support/temp.js";
import { checkoutAt, fakeMachine, git, write } from "./checkouts.js";

test("a slug has a dash for each UTF-16 unit that is no letter or digit", (t) => {
  t.is(slugOf("/w/my_app/é😀"), "-w-my-app----");
  t.is(slugOf("C:\\src\\my_app"), "C--src-my-app");
});

test("a long slug is cut, and ends in a hash of the whole path", (t) => {
  t.is(slugOf(`/${"a".repeat(199)}`), `-${"a".repeat(199)}`);
  t.is(slugOf(`/${"a".repeat(200)}`), `-${"a".repeat(199)}-b6ymvl`);
  t.is(slugOf(`/home/ana/${"x".repeat(250)}/é😀`).slice(200), "-3qahbt");
});

test("the root is found in every layout that git makes", (t) => {
  const home = tempDir(t);
  const at = (path) => join(home, path);
  const run = (cwd, command) => git(home, at(cwd), "-c", "protocol.file.allow=always", ...command.split(" "));
  run(".", "init main");
  run("main", "commit --allow-empty -m first");
  run("main", "worktree add ../linked");
  run("main", "worktree add ../old");
  renameSync(at("old"), at("moved"));
  run(".", "clone --bare main bare.git");
  run("bare.git", "worktree add ../of-bare");
  run(".", "init --separate-git-dir elsewhere separate");
  run(".", "init super");
  run("super", `submodule add ${at("main")} lib`);
  run("super/lib", "worktree add ../../of-submodule");
  for (const dir of ["main/src/deep", "linked/src", "plain/src", "empty/.git"])
    mkdirSync(at(dir), { recursive: true });
  symlinkSync(at("main/src"), at("shortcut"));

  const roots = {
    "main/src/deep": "main",
    "linked/src": "main",
    shortcut: "main",
    moved: "moved",
    "of-bare": "bare.git",
    separate: "separate",
    "super/lib": "super/lib",
    "of-submodule": "super/.git/modules/lib",
    "plain/src": "plain/src",
    empty: "empty",
  };
  for (const [launch, root] of Object.entries(roots)) t.is(findCheckout(at(launch)).root, at(root), launch);
});

test("variables and settings move the directory, in Claude Code's order", (t) => {
  const machine = fakeMachine(t);
  const { home, env } = machine;
  const app = checkoutAt(join(home, "app"));
  const dirFrom = (launch = app) => findProject(launch, machine).dir;
  const under = (base) => join(home, base, "projects", slugOf(app), "memory");

  env.CLAUDE_CODE_PROJECT_DIR_NAME = "named";
  t.is(dirFrom(), under(".claude"));
  env.CLAUDE_CONFIG_DIR = join(home, "config");
  t.is(dirFrom(), join(home, "config/projects/named/memory"));
  env.CLAUDE_CODE_REMOTE_MEMORY_DIR = join(home, "remote");
  t.is(dirFrom(), under("remote"));

  write(join(home, "config/settings.json"), { autoMemoryDirectory: "relative" });
  t.is(dirFrom(), under("remote"));
  write(join(home, "config/settings.json"), { autoMemoryDirectory: "~/user/" });
  t.is(dirFrom(), join(home, "user"));
  write(join(app, ".claude/settings.json"), { autoMemoryDirectory: "~/shared" });
  t.is(dirFrom(), join(home, "shared"));
  t.is(dirFrom(join(app, "src")), join(home, "user"));
  write(join(app, ".claude/settings.local.json"), '\uFEFF{\r\n"autoMemoryDirectory": "~/local"}');
  t.is(dirFrom(join(app, "src")), join(home, "local"));
  write(machine.policyFile, { autoMemoryDirectory: "~/policy" });
  t.is(dirFrom(), join(home, "policy"));
});

test("a repository cannot move the directory with the variable that Claude Code ignores there", (t) => {
  const env = { CLAUDE_CODE_REMOTE_MEMORY_DIR: "/elsewhere" };
  const machine = fakeMachine(t, env);
  const app = checkoutAt(join(machine.home, "app"));
  write(join(app, ".claude/settings.json"), { env });
  t.true(findProject(app, machine).dir.startsWith(machine.home));
});

test("memory is off in a cloud session until it is switched on", (t) => {
  const cloud = { CLAUDE_CODE_REMOTE: "true" };
  t.true(isMemoryOn(undefined, {}));
  t.false(isMemoryOn(false, {}));
  t.false(isMemoryOn(true, { CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1" }));
  t.false(isMemoryOn(true, cloud));
  t.true(isMemoryOn(undefined, { ...cloud, CLAUDE_CODE_DISABLE_AUTO_MEMORY: "0" }));
  t.true(isMemoryOn(undefined, { ...cloud, CLAUDE_CODE_REMOTE_MEMORY_DIR: "/memory" }));
});

test("a folder name that Claude Code refuses is not used, and its override beats every setting", (t) => {
  const machine = fakeMachine(t);
  const { home, env } = machine;
  const app = checkoutAt(join(home, "app"));
  env.CLAUDE_CONFIG_DIR = join(home, "config");
  for (const name of ["my.app", "../up", "é", "COM1", "a".repeat(65)]) {
    env.CLAUDE_CODE_PROJECT_DIR_NAME = name;
    t.is(findProject(app, machine).dir, join(home, "config/projects", slugOf(app), "memory"), name);
  }

  write(machine.policyFile, { autoMemoryDirectory: "~/policy" });
  write(join(home, "managed-settings.d/10-memory.json"), { autoMemoryDirectory: "~/drop-in" });
  env.CLAUDE_COWORK_MEMORY_PATH_OVERRIDE = "~/not-absolute";
  t.is(findProject(app, machine).dir, join(home, "drop-in"));
  env.CLAUDE_COWORK_MEMORY_PATH_OVERRIDE = join(home, "cowork");
  t.is(findProject(app, machine).dir, join(home, "cowork"));
});
