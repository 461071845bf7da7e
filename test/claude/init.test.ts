import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { hasHooks } from "../../src/agents/claude/hooks.js";
import { createMachine } from "../support/cli.js";
import { write } from "./checkouts.js";
import { cloneOn, startSyncServer } from "./sessions.js";

/** A machine on which Claude Code has notes for the owner's project and for an employer's. */
async function setup(t) {
  const server = await startSyncServer(t);
  const machine = createMachine(t, server.env);
  const [kiln, ledger] = [cloneOn(machine), cloneOn(machine, "work/ledger", "git@git.corp:corp/ledger")];
  for (const clone of [kiln, ledger]) clone.save("note.md", "text");
  write(join(machine.home, ".claude.json"), { projects: { [kiln.root]: {}, [ledger.root]: {} } });
  return { server, machine, kiln, ledger, settings: join(machine.home, ".claude/settings.json") };
}

test.serial("init shows what would leave the machine, and installs nothing without a yes", async (t) => {
  const { machine, settings } = await setup(t);
  const { code, stdout, stderr } = await machine.run(["init"]);
  t.is(code, 1);
  t.regex(stdout, /yes +acme\/kiln +1 .*\nyes +corp\/ledger +1 /);
  t.regex(stderr, /--yes/);
  t.false(existsSync(settings));

  await machine.recall("init", "--yes");
  t.true(hasHooks(settings));
  t.regex(await machine.recall("init"), /up to date/);
});

test.serial("the doctor names a hook that an earlier release lacked, and init adds it unasked", async (t) => {
  const { machine, kiln, settings } = await setup(t);
  await machine.recall("init", "--yes");
  const current = JSON.parse(readFileSync(settings, "utf8"));
  write(settings, { hooks: { ...current.hooks, UserPromptSubmit: undefined } });
  t.regex((await kiln.recall("doctor")).stdout, /problem +hooks .* lacks the hook for UserPromptSubmit; run/);

  await machine.recall("init");
  t.deepEqual(JSON.parse(readFileSync(settings, "utf8")), current);
  t.regex((await kiln.recall("doctor")).stdout, /ok +hooks/);
});

for (const rule of [
  ["ignore", "git.corp"],
  ["ignore", "~/work"],
  ["init", "--yes", "--only", "acme/*"],
]) {
  test.serial(`'recall ${rule.join(" ")}' keeps an employer's notes off the server`, async (t) => {
    const { server, machine, kiln, ledger } = await setup(t);
    await machine.recall(...rule);
    t.regex(await machine.recall("init", "--yes"), /no, ignored +corp\/ledger/);
    await kiln.fire("Stop");
    t.deepEqual(await ledger.fire("SessionStart"), {});
    t.is((await ledger.recall("sync", "--project", "acme/kiln")).code, 1);
    t.deepEqual(await server.notes(), { "note.md": "text" });
    t.deepEqual(await server.notes("corp/ledger"), {});

    await machine.recall("ignore", "--remove", rule.at(-1));
    await ledger.fire("Stop");
    t.deepEqual(await server.notes("corp/ledger"), { "note.md": "text" });
  });
}

test.serial("init changes nothing if it cannot parse the settings", async (t) => {
  const { machine, settings } = await setup(t);
  write(settings, '{\n  "model": "opus",\n}');
  const { code, stderr } = await machine.run(["init", "--yes"]);
  t.is(code, 1);
  t.regex(stderr, /settings.json is not valid JSON near line 3/);
  t.is(readFileSync(settings, "utf8"), '{\n  "model": "opus",\n}');
  t.false(existsSync(join(machine.home, ".recall")));
});

test.serial("after --remove nothing syncs, not even through a repository's hooks", async (t) => {
  const { server, machine, kiln, settings } = await setup(t);
  await machine.recall("init", "--yes");
  await machine.recall("init", "--remove");
  t.is(readFileSync(settings, "utf8"), "{}\n");
  await kiln.fire("Stop");
  t.deepEqual(await server.notes(), {});
});
