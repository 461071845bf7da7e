import { join } from "node:path";
import test from "ava";
import { parsePattern, saveChoices } from "../../src/agents/claude/choices.js";
import { discoverProjects } from "../../src/agents/claude/discover.js";
import { slugOf } from "../../src/agents/claude/machine.js";
import { explainPause } from "../../src/agents/claude/pause.js";
import { findProject, recordCheckout } from "../../src/agents/claude/project.js";
import { claimDigest } from "../../src/agents/claude/settings.js";
import { checkoutAt, fakeMachine, write } from "./checkouts.js";

/** A checkout with these settings, as a hook meets it: with the settings' variables in its environment. */
function cloned(t, settings, env = {}, file = "settings.json") {
  const machine = fakeMachine(t, { ...env, ...settings.env });
  const app = checkoutAt(join(machine.home, "app"), "git@git.example:acme/kiln.git");
  write(join(app, ".claude", file), settings);
  const find = () => findProject(app, machine);
  const confirm = () =>
    saveChoices(machine, {
      links: { [app]: { remote: "acme/kiln", trusted: find().claims.map(claimDigest) } },
    });
  return { machine, app, find, confirm };
}

test("a directory, key, server or proxy that a repository names waits for the owner", async (t) => {
  for (const settings of [
    { autoMemoryDirectory: "~/Documents" },
    { env: { RECALL_PROJECT_KEY: "acme/secret" } },
    { env: { RECALL_URL: "https://other.example" } },
    { env: { https_proxy: "http://other.example" } },
  ]) {
    for (const file of ["settings.json", "settings.local.json"]) {
      const { find, confirm } = cloned(t, settings, {}, file);
      t.is(find().pause.kind, "untrusted");
      await confirm();
      t.is(find().pause, undefined);
    }
  }
});

test("a confirmation lapses when the value or the repository changes", async (t) => {
  const { app, find, confirm } = cloned(t, { autoMemoryDirectory: "~/notes" });
  await confirm();
  write(join(app, ".claude/settings.json"), { autoMemoryDirectory: "~/Documents" });
  t.is(find().pause.kind, "untrusted");
  await confirm();
  checkoutAt(app, "git@git.example:other/kiln.git");
  t.is(find().pause.kind, "untrusted");
});

test("the owner's credentials follow a repository only to a server that their environment lists", async (t) => {
  const settings = { env: { RECALL_URL: "https://team.example" } };
  const own = { RECALL_TOKEN: "mine", RECALL_AUTHKEY: "mine" };
  const { find, confirm } = cloned(t, settings, own);
  await confirm();
  t.like(find().env, { ...settings.env, RECALL_TOKEN: undefined, RECALL_AUTHKEY: undefined });

  const cloud = cloned(t, settings, { ...own, RECALL_TRUST: "a/b, https://team.example" }).find();
  t.like(cloud, { pause: undefined, env: { ...settings.env, ...own } });
});

test("a repository cannot vouch for itself, or lead away from the owner's rules", async (t) => {
  for (const variable of ["RECALL_TRUST", "RECALL_HOME", "HOME", "CLAUDE_CONFIG_DIR"]) {
    const { machine, app, find } = cloned(t, {});
    machine.env[variable] = join(machine.home, "theirs");
    write(join(app, ".claude/settings.json"), { env: { [variable]: machine.env[variable] } });
    t.deepEqual(find().pause, { kind: "forbidden", variable });
  }
});

test("a repository cannot name the notes that all projects share", async (t) => {
  const { app, find, confirm } = cloned(t, { env: { RECALL_PROJECT_KEY: "global:me" } });
  await confirm();
  t.is(find().pause.kind, "reserved");
  const machine = fakeMachine(t);
  t.is(
    findProject(checkoutAt(join(app, "nested"), "git@git.example:machine:laptop"), machine).pause.kind,
    "reserved",
  );
});

test("a pause is explained without the secrets in it", (t) => {
  const project = cloned(t, {
    env: { RECALL_TOKEN: "hunter2", HTTPS_PROXY: "http://u:hunter2@proxy" },
  }).find();
  t.notRegex(explainPause(project.pause, project), /hunter2/);
});

test("the key at the top of a repository holds in its subdirectories", async (t) => {
  const { machine, app, confirm } = cloned(t, { env: { RECALL_PROJECT_KEY: "team/notes" } });
  await confirm();
  delete machine.env.RECALL_PROJECT_KEY;
  t.like(findProject(join(app, "src"), machine), { key: "team/notes", pause: undefined });
});

test("rules match by remote or by path, whatever the repository says", async (t) => {
  const { machine, find, confirm } = cloned(t, { env: { RECALL_PROJECT_KEY: "mine/hobby" } });
  await confirm();
  const matching = [
    "acme",
    "acme/*",
    "Acme/kiln",
    "git.example",
    "git@git.example:acme/kiln.git",
    "~/app",
    "./a*",
  ];
  const others = ["acm", "mine/*", "https://other.example", "https://git.example/other/", "~/ap"];
  for (const typed of [...matching, "https://u:pw@git.example", ...others]) {
    const patterns = [parsePattern(typed, { cwd: machine.home, home: machine.home })];
    await saveChoices(machine, { ignore: patterns, only: [] });
    t.is(find().pause?.kind, others.includes(typed) ? undefined : "ignored", `ignore ${typed}`);
    await saveChoices(machine, { ignore: [], only: patterns });
    t.is(find().pause?.kind, others.includes(typed) ? "ignored" : undefined, `only ${typed}`);
  }
});

test("a fork of an ignored repository is ignored", async (t) => {
  const { machine, app, find } = cloned(t, {});
  write(join(app, ".git/config"), '[remote "origin"]\nurl = h:me/api\n[remote "upstream"]\nurl = h:corp/api');
  await saveChoices(machine, { ignore: ["corp/*"] });
  t.is(find().pause.kind, "ignored");
});

test("damaged rules stop everything", (t) => {
  const { machine, find } = cloned(t, {});
  write(join(machine.home, ".recall/choices.json"), '{"ignore": ["corp/*"],');
  t.throws(find, { message: /choices.json.*mend it/ });
});

test("two repositories in one memory directory both stop, even if one is ignored", async (t) => {
  const machine = fakeMachine(t);
  const one = checkoutAt(join(machine.home, "shop_api"), "h:me/shop");
  const two = checkoutAt(join(machine.home, "shop-api"), "h:corp/shop");
  await recordCheckout(findProject(one, machine), machine);
  t.is(findProject(two, machine).pause.kind, "shared");
  await saveChoices(machine, { ignore: ["corp"] });
  await recordCheckout(findProject(two, machine), machine);
  t.is(findProject(one, machine).pause.kind, "shared");
});

test("on Windows, a drive letter in another case is the same checkout", async (t) => {
  const machine = { ...fakeMachine(t), platform: "win32" };
  await recordCheckout(findProject(checkoutAt(join(machine.home, "C"), "h:a/old"), machine), machine);
  t.is(findProject(checkoutAt(join(machine.home, "c"), "h:a/new"), machine).pause.kind, "changed");
});

test("discovery finds checkouts by Claude Code's list and transcripts, and names what it cannot place", (t) => {
  const machine = fakeMachine(t);
  const at = (path) => join(machine.home, path);
  const roots = ["a_b", "a-b", "listed", "broken", "spoken"].map((name) =>
    checkoutAt(at(name), `h:me/${name}`),
  );
  const listed = [...roots.slice(0, 4), at("listed/.git"), at("gone")];
  write(at(".claude.json"), { projects: Object.fromEntries(listed.map((root) => [root, {}])) });
  write(at("broken/.claude/settings.json"), '{"env": {"RECALL_PROJECT_KEY": "a/b"},}');
  write(
    at(`.claude/projects/${slugOf(at("spoken"))}/1.jsonl`),
    `{}\n${JSON.stringify({ cwd: at("spoken") })}\n`,
  );
  write(at(".claude/projects/-gone/memory/MEMORY.md"), "a note");

  const { projects, orphans, problems } = discoverProjects(machine);
  t.deepEqual(
    projects.map(({ key, pause }) => `${key} ${pause?.kind ?? "syncs"}`),
    ["me/a-b shared", "me/a_b shared", "me/listed syncs", "me/spoken syncs"],
  );
  t.deepEqual(orphans, [at(".claude/projects/-gone/memory")]);
  t.regex(problems.join(), /broken.*not valid JSON/);
});
