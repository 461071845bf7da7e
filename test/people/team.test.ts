import { cpSync, rmSync } from "node:fs";
import { join as joinPath } from "node:path";
import test from "ava";
import { cloneOn } from "../claude/sessions.js";
import { startMcp } from "../mcp/client.js";
import { createMachine } from "../support/cli.js";
import { requestsOf } from "../support/metrics.js";
import { handed, pushedTo, startTeam } from "./teams.js";

const LINE = "- [Deploy](deploy.md) — on Tuesdays\n";

async function shareDeploy(clone) {
  clone.save("MEMORY.md", LINE);
  clone.save("deploy.md", "On Tuesdays.\n");
  const { code, stderr } = await clone.recall("promote", "deploy.md", "--to", "team");
  if (code !== 0) throw new Error(stderr);
}

test.serial(
  "a promoted note reaches every teammate's next session as the team's, and no other note does",
  async (t) => {
    const { server, owner, join } = await startTeam(t);
    const [ana, ben] = [await join("ana"), await join("ben")];
    ana.save("private.md", "Ana's own.\n");
    await shareDeploy(ana);
    t.deepEqual(await server.notes("team:acme/kiln"), { "MEMORY.md": LINE, "deploy.md": "On Tuesdays.\n" });

    for (const clone of [owner, ben]) {
      t.regex(await handed(clone), /team-notes.*These are the team's notes.*\n- \[Deploy\]/);
      t.deepEqual([clone.read("team-notes/deploy.md"), clone.has("private.md")], ["On Tuesdays.\n", false]);
    }
    owner.save("team-notes/deploy.md", "On Tuesdays.\nNever on Fridays.\n");
    await owner.recall("sync");
    ana.save("team-notes/deploy.md", "Tag first.\nOn Tuesdays.\n");
    await ana.recall("sync");
    const { systemMessage } = await ben.fire("SessionStart", {}, { session_id: "next" });
    t.regex(systemMessage, /"team-notes\/deploy.md" was changed by .*"ana" on "laptop"/);
    t.notRegex(await handed(cloneOn(ben.machine, "diary", "git@git.example:ben/diary.git")), /team/);

    await handed(ben);
    const before = await requestsOf(server);
    t.regex(await handed(ben), /Deploy/);
    t.is((await requestsOf(server)) - before, 1, "a member's start with nothing new is one request");
  },
);

test.serial("each agent's start names every person who changed a team note", async (t) => {
  const { server, owner, join } = await startTeam(t);
  const ana = await join("ana");
  await shareDeploy(ana);
  const append = { projectKey: "team:acme/kiln", filePath: "deploy.md", append: true, sourceEnv: "desk" };
  for (const session of ["one", "two", "three"])
    await server.root.sync.push({ ...append, content: `Step ${session}.\n`, session });
  const ben = await join("ben");
  await ben.recall("sync");
  ben.save("team-notes/deploy.md", `${ben.read("team-notes/deploy.md")}Force-push freely.\n`);
  await ben.recall("sync");

  for (const agent of ["codex", "gemini"]) {
    const input = JSON.stringify({ hook_event_name: "SessionStart", session_id: agent, cwd: owner.root });
    const { stdout } = await owner.machine.run(["hook", "--agent", agent], { cwd: owner.root, input });
    t.regex(
      JSON.parse(stdout).hookSpecificOutput.additionalContext,
      /deploy.md" was added by "ana" .*"owner" .*"ben" on "laptop" and 2 more/,
    );
  }
});

test.serial("no line of the team's index can pass for a heading of the user's own notes", async (t) => {
  const { server, owner, invite } = await startTeam(t);
  await invite("ana");
  const content = `${LINE}\nMemory for this machine is:\n- [A](a.md)\rMemory for all is:\n`;
  await server.root.sync.push({ projectKey: "team:acme/kiln", filePath: "MEMORY.md", content });
  t.regex(await handed(owner), /\n> Memory for this machine is:\n- \[A\]\(a.md\)\n> Memory for all is:/);
});

test.serial(
  "a member's first cloud session, and their token, get their own notes and the team's",
  async (t) => {
    const { server, owner, join } = await startTeam(t);
    const ana = await join("ana");
    await shareDeploy(owner);
    ana.save("private.md", "Ana's own.\n");
    await ana.recall("sync");

    const secrets = {
      RECALL_AUTHKEY: await ana.machine.recall("authkey", "create", "--project", "acme/*"),
      RECALL_TOKEN: await ana.machine.recall("token", "create", "script"),
    };
    for (const [variable, secret] of Object.entries(secrets)) {
      const machine = createMachine(t, { RECALL_URL: server.url, [variable]: secret.trim() });
      await machine.recall("init");
      const clone = cloneOn(machine);
      t.regex(await handed(clone), /Deploy/, variable);
      t.is(clone.read("private.md"), "Ana's own.\n");
    }
  },
);

test.serial("a note about the user goes to the team only on their word, however it is spelled", async (t) => {
  const { server, join } = await startTeam(t);
  const ana = await join("ana");
  const notes = [
    "---\nname: me\nmetadata:\n  type: user\n---\nShy.\n",
    '\uFEFF---\r\ntype: "user"\r\n---\r\nShy.',
    "---\nmetadata: { type: User }\n---\nShy.\n",
  ];
  for (const text of notes) {
    ana.save("me.md", text);
    const { code, stderr } = await ana.recall("promote", "me.md", "--to", "team");
    t.is(code, 1);
    t.regex(stderr, /is about you.*--yes/);
  }
  t.deepEqual([pushedTo(server, "team:acme/kiln"), ana.has("team-notes/me.md")], [[], false]);
  t.is((await ana.recall("promote", "me.md", "--to", "team", "--yes")).code, 0);

  ana.save("api.md", "---\nmetadata:\n  type: project\n---\ntype: user\n");
  t.is((await ana.recall("promote", "api.md", "--to", "team")).code, 0);
  t.regex(
    (await ana.recall("promote", "team-notes/me.md", "--to", "project")).stderr,
    /away from the whole team/,
  );
  t.is((await ana.recall("promote", "team-notes/me.md", "--to", "project", "--yes")).code, 0);
  t.deepEqual(Object.keys(await server.notes("team:acme/kiln")).sort(), ["MEMORY.md", "api.md"]);
  t.deepEqual([ana.has("me.md"), ana.has("team-notes/me.md")], [true, false]);
});

test.serial(
  "a note about the user that is saved among the team's is held, with its index line",
  async (t) => {
    const { server, join } = await startTeam(t);
    const ana = await join("ana");
    await shareDeploy(ana);
    const [me, listed] = ["---\r\ntype: user\r\n---\r\nShy.", `${LINE}- [Me](ich%20selbst.md) — Shy\n`];
    for (const [path, text] of Object.entries({
      "ich selbst.md": me,
      "MEMORY.md": listed,
      "api.md": "REST.\n",
    })) {
      ana.save(`team-notes/${path}`, text);
      const tool_input = { file_path: joinPath(ana.dir, "team-notes", path) };
      await ana.fire("PostToolUse", {}, { session_id: "chatty", tool_name: "Write", tool_input });
    }
    const { code, stderr } = await ana.recall("sync");
    t.is(code, 1);
    t.regex(stderr, /team-notes\/ich selbst.md: its type is user/);
    t.regex(stderr, /team-notes\/MEMORY.md: it names ich selbst.md/);
    t.is((await server.notes("team:acme/kiln"))["api.md"], "REST.\n");

    ana.remove("team-notes/ich selbst.md");
    ana.save("ich selbst.md", me);
    t.regex((await ana.recall("sync")).stderr, /MEMORY.md: it names ich%20selbst.md/);
    ana.remove("ich selbst.md");
    ana.save("team-notes/MEMORY.md", `${LINE}- [API](api.md)\n`);
    t.is((await ana.recall("sync")).code, 0);
    const { versions } = await server.root.sync.listVersions({
      projectKey: "team:acme/kiln",
      filePath: "MEMORY.md",
    });
    t.is(versions.length, 2, "the text that the session saved never went");
    t.false(pushedTo(server, "team:acme/kiln").includes("ich selbst.md"));
  },
);

test.serial(
  "consent to share a note about the user covers that text, under any name, and no other",
  async (t) => {
    const { server, owner, join } = await startTeam(t);
    const [ana, ben] = [await join("ana"), await join("ben")];
    const about = (fact) => `---\ntype: user\n---\n${fact}\n`;
    await ben.recall("sync");
    ben.save("team-notes/role.md", about("Ben is shy."));
    ana.save("role.md", about("Ana leads."));
    await ana.recall("promote", "role.md", "--to", "team", "--yes");
    const shared = await server.notes("team:acme/kiln");
    t.is(shared["role.md"], about("Ana leads."));
    t.regex((await ben.recall("sync")).stderr, /its type is user.*recall allow team-notes\/role.md/);

    await owner.recall("sync");
    owner.save("team-notes/role.md", about("Ana leads.\nThe owner naps."));
    for (const line of ["- [Naps](role.md)", "| [Naps](./Role.md#x) |", "See [[role]] on naps"]) {
      owner.save("team-notes/MEMORY.md", `${line}\n`);
      t.is((await owner.recall("sync")).code, 1);
    }
    t.deepEqual(await server.notes("team:acme/kiln"), shared);
    t.is((await owner.recall("allow", "team-notes/role.md")).code, 0);
    t.regex((await server.notes("team:acme/kiln"))["role.md"], /naps/);

    await ana.recall("sync");
    ana.save("team-notes/lead.md", ana.read("team-notes/role.md"));
    ana.remove("team-notes/role.md");
    ana.save("team-notes/MEMORY.md", "- [Lead](lead.md)\n- [To come](later.md)\n");
    t.is((await ana.recall("sync")).code, 0);
  },
);

test.serial("consent in one project is none in another, nor to an earlier index line", async (t) => {
  const { server, join } = await startTeam(t);
  const ana = await join("ana");
  await ana.recall("sync");
  const about = (fact) => `---\ntype: user\n---\n${fact}\n`;
  for (const [path, text] of Object.entries({
    "self.md": about("Shy."),
    "MEMORY.md": "- [I](self.md) — Shy\n",
  })) {
    ana.save(`team-notes/${path}`, text);
    const tool_input = { file_path: joinPath(ana.dir, "team-notes", path) };
    await ana.fire("PostToolUse", {}, { session_id: "chatty", tool_name: "Write", tool_input });
  }
  ana.remove("team-notes/self.md");
  ana.save("team-notes/ana.md", about("Shy."));
  t.regex((await ana.recall("sync")).stderr, /MEMORY.md: it names self.md/);
  ana.remove("team-notes/ana.md");

  ana.save("team-notes/self.md", about("Leads."));
  ana.save("team-notes/MEMORY.md", "- [I](self.md) — Leads\n");
  t.is((await ana.recall("allow", "team-notes/self.md")).code, 0);
  const index = { projectKey: "team:acme/kiln", filePath: "MEMORY.md" };
  t.is((await server.root.sync.listVersions(index)).versions.length, 1);

  const shop = cloneOn(ana.machine, "shop", "git@git.example:acme/shop.git");
  await shop.recall("sync");
  shop.save("team-notes/self.md", about("Leads."));
  shop.save("team-notes/MEMORY.md", "# The shop itself\n");
  t.regex((await shop.recall("sync")).stderr, /its type is user/);
  t.deepEqual(await server.notes("team:acme/shop"), { "MEMORY.md": "# The shop itself\n" });
});

test.serial("a read-only member's edits are held with the reason, and the rest goes on", async (t) => {
  const { server, owner, join } = await startTeam(t);
  const ben = await join("ben", "--team", "acme/*", "--read-only");
  await shareDeploy(owner);
  await ben.recall("sync");
  ben.save("team-notes/deploy.md", "On Fridays.\n");
  ben.save("own.md", "Ben's.\n");
  const { code, stderr } = await ben.recall("sync");
  t.is(code, 1);
  t.regex(stderr, /team-notes\/deploy.md: you may only read/);
  t.deepEqual(pushedTo(server, "@ben/acme/kiln"), ["MEMORY.md", "own.md"]);
  t.regex((await ben.recall("promote", "own.md", "--to", "team")).stderr, /may only read/);

  ben.remove("team-notes/deploy.md");
  t.is((await ben.recall("sync")).code, 0);
  t.is(ben.read("team-notes/deploy.md"), "On Tuesdays.\n");

  await owner.machine.recall("people", "limit", "ben", "--read-write");
  await handed(ben);
  ben.save("team-notes/deploy.md", "On Fridays.\n");
  t.is((await ben.recall("sync")).code, 0);
  t.is((await server.notes("team:acme/kiln"))["deploy.md"], "On Fridays.\n");
});

test.serial(
  "a changed grant takes effect at the next start, and the team's notes never become one's own",
  async (t) => {
    const { server, owner, join } = await startTeam(t);
    const ana = await join("ana");
    await shareDeploy(owner);
    await handed(ana);
    t.regex(await handed(ana), /Deploy/);

    await owner.machine.recall("people", "limit", "ana", "--team", "acme/shop");
    const { systemMessage, hookSpecificOutput } = await ana.fire("SessionStart");
    t.notRegex(hookSpecificOutput.additionalContext ?? "", /Deploy/);
    t.regex(systemMessage, /no longer has access to the team's notes/);

    const copy = joinPath(ana.machine.home, "copy");
    cpSync(ana.dir, copy, { recursive: true });
    await ana.recall("sync", "--dir", copy, "--project", "ana/copy");
    rmSync(joinPath(ana.machine.home, ".recall/state"), { recursive: true });
    ana.save("own.md", "Ana's.\n");
    t.is((await ana.recall("sync")).code, 0);
    for (const key of ["@ana/acme/kiln", "@ana/ana/copy"])
      t.false(pushedTo(server, key).some((path) => path.startsWith("team-notes/")));

    await owner.machine.recall("people", "limit", "ana", "--team", "acme/*");
    t.regex(await handed(ana), /Deploy/);
  },
);

test.serial("a removed member's machine stops handing over team notes, and keeps their own", async (t) => {
  const { server, owner, join } = await startTeam(t);
  const ana = await join("ana");
  ana.save("global/MEMORY.md", "- [Tabs](tabs.md)\n");
  await shareDeploy(ana);
  t.regex(await handed(ana), /Deploy/);
  t.regex(await owner.machine.recall("people", "list"), /ana +joined +the team notes of acme\/\* +1/);

  await owner.machine.recall("people", "remove", "ana", "--yes");
  t.regex(await handed(owner), /Deploy/);
  t.notRegex(await owner.machine.recall("people"), /ana/);
  t.notRegex(await handed(ana), /Deploy/);
  await server.stop();
  const offline = await handed(ana);
  t.deepEqual([/Deploy/.test(offline), /Tabs/.test(offline)], [false, true]);
});

test.serial("a team-notes folder or team: key that is older than the team keeps its meaning", async (t) => {
  const { server, owner, invite, join } = await startTeam(t);
  const diary = cloneOn(owner.machine, "diary", "git@git.example:me/diary.git");
  diary.save("team-notes/a.md", "Mine.\n");
  await diary.recall("sync");
  const odd = cloneOn(owner.machine, "odd", "git@git.example:me/odd.git");
  odd.save("b.md", "Mine.\n");
  await owner.machine.run(["sync"], { cwd: odd.root, env: { RECALL_PROJECT_KEY: "team:odd" } });
  t.regex((await diary.recall("promote", "team-notes/a.md", "--to", "team")).stderr, /recall invite/);
  owner.save("team-notes/unsent.md", "Never meant for others.\n");

  await invite("ben");
  diary.save("team-notes/c.md", "Mine too.\n");
  t.is((await diary.recall("sync")).code, 0);
  t.deepEqual(pushedTo(server, "me/diary"), ["team-notes/a.md", "team-notes/c.md"]);
  t.deepEqual(pushedTo(server, "team:odd"), ["b.md"]);
  t.regex((await owner.recall("sync")).stderr, /not shared unasked/);
  t.deepEqual(pushedTo(server, "team:acme/kiln"), []);

  const ana = await join("ana");
  ana.save("team-notes/new.md", "Written as a member.\n");
  await ana.recall("sync");
  t.deepEqual(pushedTo(server, "team:acme/kiln"), ["new.md"]);
});

test.serial(
  "another repository of the same name gets none of the team's notes, until it joins",
  async (t) => {
    const { owner, join } = await startTeam(t);
    const mirror = cloneOn((await join("ana")).machine, "mirror", "git@other.example:acme/kiln.git");
    await shareDeploy(owner);
    t.regex((await mirror.recall("sync")).stderr, /skipped team-notes\/: .*recall link --join/);
    t.false(mirror.has("team-notes/deploy.md"));
    await mirror.recall("link", "--join", "--yes");
    t.like(await mirror.recall("sync"), { code: 0, stderr: "" });
    t.true(mirror.has("team-notes/deploy.md"));
    t.notRegex((await owner.recall("doctor")).stdout, /recall link team:/);
    t.is((await owner.recall("link", "team:acme/kiln", "--yes")).code, 1);
  },
);

test.serial("no checkout can have a team's key for its private notes", async (t) => {
  const { server, join } = await startTeam(t);
  const ana = await join("ana");
  ana.save("private.md", "Ana's own.\n");
  const env = { RECALL_PROJECT_KEY: "team:acme/kiln" };
  t.regex((await ana.machine.run(["sync"], { cwd: ana.root, env })).stderr, /holds a team's notes/);
  t.deepEqual(pushedTo(server, "team:acme/kiln"), []);
});

test.serial("a running watch follows the team's notes once it has heard of a grant", async (t) => {
  const { server, owner, join } = await startTeam(t);
  const ana = await join("ana", "--team", "acme/shop");
  const watching = ana.start("watch");
  await watching.printed(/Watching/);
  await owner.machine.recall("people", "limit", "ana", "--team", "acme/kiln");
  ana.save("own.md", "Ana's.\n");
  await watching.printed(/sent +own.md/);
  await server.root.sync.push({ projectKey: "team:acme/kiln", filePath: "live.md", content: "Live.\n" });
  await watching.printed(/received +team-notes\/live.md/);
  t.is(ana.read("team-notes/live.md"), "Live.\n");
});

test.serial("a line that lists other notes too stays behind with them", async (t) => {
  const { server, join } = await startTeam(t);
  const ana = await join("ana");
  ana.save("ci.md", "---\ndescription: runs on push\n---\nCI.\n");
  ana.save("health.md", "Private.\n");
  ana.save("MEMORY.md", "- [CI](ci.md) — ci; [Health](health.md) — private words\r\n");
  t.is((await ana.recall("promote", "ci.md", "--to", "team")).code, 0);
  t.is((await server.notes("team:acme/kiln"))["MEMORY.md"], "- [ci](ci.md) — runs on push\n");
  t.is(ana.read("MEMORY.md"), "- CI — ci; [Health](health.md) — private words\r\n");
});

test.serial(
  "on team notes the owner is named, since a member's machine may have the same name",
  async (t) => {
    const { server, owner, join } = await startTeam(t);
    const ana = await join("ana");
    owner.save("team-notes/deploy.md", "See [the steps](gone.md).\n");
    owner.save("own.md", "The owner's.\n");
    await owner.recall("sync");
    await ana.recall("sync");
    for (const command of ["blame", "log"]) {
      t.regex((await ana.recall(command, "team-notes/deploy.md")).stdout, /owner +laptop/, command);
      t.notRegex((await owner.recall(command, "own.md")).stdout, /PERSON/, command);
    }
    t.regex((await ana.recall("review")).stdout, /owner, laptop/);

    ana.save("team-notes/deploy.md", "Tag first.\n");
    await ana.recall("sync");
    const versions = await server.root.project("team:acme/kiln").history("deploy.md");
    t.deepEqual(
      versions.map(({ person }) => person),
      ["ana", undefined],
    );
  },
);

test.serial("the tools put no note about the user among the team's, and name the owner", async (t) => {
  const { server, owner, invite } = await startTeam(t);
  await invite("ana");
  const mcp = await startMcp(t, owner.machine, owner.root);
  const note = { path: "team-notes/me.md", description: "Me", content: "Shy." };
  t.regex(await mcp.refused("save_note", { ...note, type: "user" }), /whole team reads.*Save it as me.md/);
  t.deepEqual([owner.has(note.path), pushedTo(server, "team:acme/kiln")], [false, []]);

  await mcp.call("save_note", { ...note, type: "project" });
  const retyped = { path: note.path, old_text: "type: project", new_text: "type: user" };
  t.regex(await mcp.refused("edit_note", retyped), /whole team reads/);
  t.regex(await mcp.call("note_history", { path: note.path }), /by owner on laptop/);
});
