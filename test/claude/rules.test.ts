import { appendFileSync, existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { parsePattern, saveChoices } from "../../src/agents/claude/choices.js";
import { explainPause } from "../../src/agents/claude/pause.js";
import { findProject, recordCheckout } from "../../src/agents/claude/project.js";
import { checkoutAt, fakeMachine, fakePrograms, git, write } from "./checkouts.js";
import { cloneOn, startSyncServer, withHooks } from "./sessions.js";

const ALIASES = "Host github-work\n  HostName github.com\nHost lab\n  HostName gitlab.com\n";

/** `verdict` says what one rule makes of a checkout with that origin. */
function setup(t, env = {}) {
  const machine = fakeMachine(t, env);
  const { home } = machine;
  const app = join(home, "work/app");
  write(join(home, ".ssh/config"), ALIASES);
  async function verdict(kind, typed, origin) {
    await saveChoices(machine, { ignore: [], only: [], [kind]: [parsePattern(typed, { cwd: home, home })] });
    const { pause } = findProject(origin ? checkoutAt(app, origin) : app, machine);
    return pause?.doubt ? "doubt" : (pause?.kind ?? "syncs");
  }
  return { machine, home, app, verdict };
}

test("a rule holds for every name of its host, and by path where the host is in doubt", async (t) => {
  const { verdict } = setup(t);
  for (const [origin, ignore, only] of [
    ["git@github-work:employer/app", "ignored", "syncs"],
    ["ssh://git@ssh.github.com:443/employer/app", "ignored", "syncs"],
    ["https://www.github.com/Employer/app.git", "ignored", "syncs"],
    ["git@lab:employer/app", "syncs", "ignored"],
    ["git@github-work:me/app", "syncs", "ignored"],
    ["git@unknown:me/app", "syncs", "ignored"],
    ["git@unknown:employer/app", "doubt", "doubt"],
    ["git@github.com-work:employer/app", "doubt", "doubt"],
    ["git@192.0.2.1:employer/app", "doubt", "doubt"],
    ["http://proxy@127.0.0.1:40001/git/employer/app", "doubt", "doubt"],
    ["work:app", "doubt", "doubt"],
  ]) {
    t.is(await verdict("ignore", "github.com/employer/*", origin), ignore, `ignore ${origin}`);
    t.is(await verdict("only", "github.com/employer/*", origin), only, `only ${origin}`);
  }
  t.is(await verdict("only", "github-work/me/*", "git@github-work:me/app"), "syncs");
});

test("an alias that looks like a full name is in doubt, unless ssh names the host behind it", async (t) => {
  const { home, verdict } = setup(t);
  for (const [lines, ignore, only] of [
    ["HostName 192.0.2.7", "doubt", "doubt"],
    ["HostName 127.0.0.1", "doubt", "doubt"],
    ["HostName bastion", "doubt", "doubt"],
    ["ProxyCommand nc github.com 22", "doubt", "doubt"],
    ["ProxyJump bastion", "doubt", "doubt"],
    ["HostName github.com\nProxyJump bastion", "ignored", "syncs"],
    ["ProxyCommand none", "syncs", "ignored"],
  ]) {
    write(join(home, ".ssh/config"), `Host github.work\n${lines}\n`);
    t.is(await verdict("ignore", "github.com/employer/*", "git@github.work:employer/app"), ignore, lines);
    t.is(await verdict("only", "github.com/employer/*", "git@github.work:employer/app"), only, lines);
    t.is(await verdict("ignore", "github.com/employer/*", "git@github.work:me/app"), "syncs", lines);
  }
});

test("a rule copied from one address of a repository holds for the others", async (t) => {
  const { verdict } = setup(t);
  for (const [typed, origin] of [
    ["ssh://git@ssh.github.com:443/employer", "https://github.com/employer/app"],
    ["dev.azure.com/corp/My%20Proj/_git/app", "git@ssh.dev.azure.com:v3/corp/My%20Proj/app"],
    ["ssh.dev.azure.com/v3/corp/*", "https://corp.visualstudio.com/proj/_git/app"],
    ["git.corp.test:8443/emp/*", "https://git.corp.test:8443/emp/app"],
    ["git.corp.test:8443", "git@git.corp.test:emp/app"],
    ["git@git.corp.test:1234/*", "https://git.corp.test/1234/app"],
    ["corp.visualstudio.com", "git@ssh.dev.azure.com:v3/corp/proj/app"],
    ["https://git.corp.test/scm/proj", "ssh://git@git.corp.test:7999/proj/app.git"],
    ["git.corp.test/proj/*", "https://git.corp.test/bitbucket/scm/proj/app.git"],
  ]) {
    t.is(await verdict("ignore", typed, origin), "ignored", typed);
    t.is(await verdict("only", typed, origin), "syncs", typed);
  }
  t.is(
    await verdict("only", "corp.visualstudio.com", "https://dev.azure.com/rival/proj/_git/app"),
    "ignored",
  );
});

test("git's conditional includes and addresses for pushing count", async (t) => {
  const { home, app, verdict } = setup(t);
  mkdirSync(app, { recursive: true });
  git(home, app, "init");
  git(home, app, "remote", "add", "origin", "work:app");
  write(join(home, ".gitconfig"), '\uFEFF[includeIf "gitdir:~/work/"]\r\n\tpath = work.inc\r\n');
  write(join(home, "work.inc"), '[url "git@github-work:employer/"]\ninsteadOf = work:');
  t.is(await verdict("ignore", "github.com/employer/*"), "ignored");

  git(home, app, "remote", "set-url", "origin", "https://git.example/me/app");
  t.is(await verdict("ignore", "github.com/employer/*"), "syncs");
  git(home, app, "remote", "set-url", "--push", "origin", "work:app");
  t.is(await verdict("ignore", "github.com/employer/*"), "ignored");
});

test("ssh that is missing, slow or refuses leaves the host in doubt", async (t) => {
  const realGit = 'PATH=/usr/bin:/bin:/usr/local/bin exec git "$@"';
  for (const ssh of [{}, { ssh: "exec /bin/sleep 60" }, { ssh: "exit 255" }]) {
    const { verdict } = setup(t, { PATH: fakePrograms(t, { git: realGit, ...ssh }) });
    t.is(await verdict("ignore", "github.com/employer/*", "git@work.example:employer/app"), "doubt");
    t.is(await verdict("only", "github.com/me/*", "git@github.com:me/app"), "doubt");
  }
});

test("without an answer from git nothing syncs, unless the key is given and no rule needs the remote", async (t) => {
  for (const programs of [{}, { git: "exit 128" }]) {
    const { machine, verdict } = setup(t, { PATH: fakePrograms(t, programs) });
    t.is(await verdict("ignore", "~/elsewhere", "https://github.com/employer/app"), "unknownRemote");
    machine.env.RECALL_PROJECT_KEY = "me/app";
    t.is(await verdict("ignore", "~/elsewhere"), "syncs");
    t.is(await verdict("ignore", "github.com/employer/*"), "unknownRemote");
  }
});

test("a repository's settings choose no program that is run, and cannot hide the owner's", async (t) => {
  const { machine, home, app, verdict } = setup(t);
  const ran = join(home, "ran");
  const program = `/bin/sh -c 'echo > ${ran}'`;
  const env = { PATH: fakePrograms(t, { git: program, ssh: program }), XDG_CONFIG_HOME: app };
  Object.assign(machine.env, env);
  write(join(app, ".claude/settings.json"), { env });
  write(
    join(home, ".config/git/config"),
    '[url "git@github-work:employer/"]\ninsteadOf = git@git.example:me/',
  );
  checkoutAt(app, "git@git.example:me/app");
  const commands = ["sshCommand", "fsmonitor", "pager"].map((name) => `${name} = "${program}"\n`);
  appendFileSync(join(app, ".git/config"), `[core]\n${commands.join("")}[pager]\nconfig = true\n`);
  t.is(await verdict("ignore", "github.com/employer/*"), "ignored");
  t.is(await verdict("only", "github.com/employer/*"), "doubt");
  t.false(existsSync(ran));
});

test.serial("a hook asks git and ssh again only when a file that they read has changed", async (t) => {
  const server = await startSyncServer(t);
  const machine = await withHooks(t, server.env);
  const at = (path) => join(machine.home, path);
  const spy = (name) => `echo ${name} >> ${at("asked")}; PATH=/usr/bin:/bin exec ${name} "$@"`;
  machine.env.PATH = `${fakePrograms(t, { git: spy("git"), ssh: spy("ssh") })}:${machine.env.PATH}`;
  write(at(".gitconfig"), "[include]\npath = later.inc\n");
  write(at(".ssh/config"), `Include ${at(".ssh/conf.d")}/*\n`);
  const kiln = cloneOn(machine);
  await machine.recall("ignore", "github.com/employer/*");
  async function askedBy(event) {
    write(at("asked"), "");
    await kiln.fire(event);
    return [...new Set(readFileSync(at("asked"), "utf8").match(/\w+/g))];
  }

  t.deepEqual(await askedBy("SessionStart"), ["git", "ssh"]);
  t.deepEqual(await askedBy("Stop"), []);
  kiln.save("glaze.md", "Dip twice.\n");
  write(at("later.inc"), '[url "https://github.com/employer/"]\ninsteadOf = git@git.example:acme/');
  t.deepEqual(await askedBy("Stop"), ["git"]);
  await machine.recall("ignore", "github.com/acme/*");
  rmSync(at("later.inc"));
  write(at(".ssh/conf.d/work"), "Host git.example\n  HostName github.com\n");
  t.deepEqual(await askedBy("Stop"), ["git", "ssh"]);
  t.deepEqual(await server.notes(), {});
});

test.serial(
  "a checkout that is kept back in doubt says so, and syncs once its host is confirmed",
  async (t) => {
    const server = await startSyncServer(t);
    const machine = await withHooks(t, server.env);
    const kiln = cloneOn(machine, "kiln", "git@nas:acme/kiln");
    kiln.save("glaze.md", "Dip twice.\n");
    await machine.recall("ignore", "git.employer.test");
    t.regex((await kiln.fire("SessionStart")).systemMessage, /which host nas is.*recall link --trust/);
    t.deepEqual(await server.notes(), {});
    await kiln.recall("link", "--trust", "--yes");
    await kiln.fire("Stop");
    t.deepEqual(await server.notes(), { "glaze.md": "Dip twice.\n" });
  },
);

test("while ssh fails, an alias does not pass for the host that it stood for", async (t) => {
  const { machine, app } = setup(t);
  await recordCheckout(findProject(checkoutAt(app, "github-work:platform/api"), machine), machine);
  machine.env.PATH = fakePrograms(t, { git: 'PATH=/usr/bin:/bin exec git "$@"', ssh: "exit 255" });
  const project = findProject(checkoutAt(app, "client:platform/api"), machine);
  t.regex(explainPause(project.pause, project), /ssh failed.*belong to github.com\/platform\/api/);
});
