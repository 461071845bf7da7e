import test from "ava";
import { SyncService } from "../../gen/recall/v1/sync_service_pb.js";
import { KEY_FIELDS } from "../../src/client/own-space.js";
import { cloneOn } from "../claude/sessions.js";
import { createMachine } from "../support/cli.js";
import { pushedTo, startTeam } from "./teams.js";

test("every field of the API that is named like a project's key gets a member's prefix", (t) => {
  const messages = new Set(SyncService.methods.flatMap(({ input, output }) => [input, output]));
  const names = new Set<string>();
  for (const message of messages) {
    for (const field of message.fields) {
      if (field.message) messages.add(field.message);
      else if (/^project.*Keys?$|^carried/.test(field.localName)) names.add(field.localName);
    }
  }
  t.deepEqual([...names].sort(), KEY_FIELDS.toSorted());
});

test.serial(
  "people with the same device and global names keep their notes apart, and never see a prefix",
  async (t) => {
    const { server, owner, join } = await startTeam(t);
    const ana = await join("ana");
    for (const [name, clone] of Object.entries({ owner, ana })) {
      for (const folder of ["", "global/", "machine/"])
        clone.save(`${folder}${name}.md`, `Written by ${name}.\n`);
      await clone.recall("sync");
    }
    await owner.recall("sync");
    for (const key of ["acme/kiln", "global:me", "machine:laptop"])
      t.deepEqual([pushedTo(server, key), pushedTo(server, `@ana/${key}`)], [["owner.md"], ["ana.md"]]);
    t.deepEqual(
      [owner.has("ana.md"), ana.has("owner.md"), ana.has("global/owner.md")],
      [false, false, false],
    );

    const commands = [
      "status",
      "sync --json",
      "log",
      "log global/ana.md --json",
      "search Written",
      "diff ana.md",
      "doctor",
      "link",
      "rm none.md",
      "log --project nowhere",
      "connect",
    ];
    for (const command of commands) {
      const { stdout, stderr } = await ana.recall(...command.split(" "));
      t.notRegex(stdout + stderr, /@ana|Written by owner/, command);
    }
    t.regex((await ana.recall("search", "Written")).stdout, /global:me/);
  },
);

test.serial("an invitation works once, and a member then adds machines without the owner", async (t) => {
  const { server, owner } = await startTeam(t);
  const { stdout, stderr } = await owner.recall("invite", "ana", "--team", "acme/*");
  t.true(stderr.includes(`recall connect ${server.url} --invite ${stdout.trim()}`));
  const [first, second] = [createMachine(t), createMachine(t)];
  await first.recall("connect", server.url, "--invite", stdout, "--name", "laptop");
  const again = await second.run(["connect", server.url, "--invite", stdout.trim()]);
  t.is(again.code, 1);
  t.regex(again.stderr, /invitation/);

  const connecting = second.start(["connect", server.url, "--name", "desk"]);
  const [, code] = await connecting.printed(/Code: +(\S+)/);
  const asked = await owner.machine.run(["devices", "approve", code]);
  t.regex(asked.stderr, /becomes yours, and reads your own notes/);
  t.regex((await first.run(["devices", "approve", code, "--yes"])).stderr, /becomes yours/);
  t.regex((await connecting.ended).stderr, /You are ana there/);
});

test.serial("notes that have synced as one person go to another only on purpose", async (t) => {
  const { server, owner, invite, join } = await startTeam(t);
  owner.save("a.md", "The owner's.\n");
  owner.save("global/g.md", "The owner's.\n");
  await owner.recall("sync");
  const RECALL_TOKEN = (await (await join("ana")).machine.recall("token", "create", "script")).trim();
  owner.save("b.md", "The owner's too.\n");
  const borrowed = await owner.machine.run(["sync"], { cwd: owner.root, env: { RECALL_TOKEN } });
  t.regex(borrowed.stderr, /belong to the server's owner, and are not mixed with those of ana/);
  await owner.fire("SessionStart", { RECALL_TOKEN });
  await owner.fire("Stop", { RECALL_TOKEN });
  t.deepEqual([pushedTo(server, "@ana/acme/kiln"), pushedTo(server, "@ana/global:me")], [[], []]);

  t.regex((await owner.recall("connect", "--invite", await invite("ben"))).stderr, /--adopt/);
  t.is((await owner.recall("sync")).code, 1);
  const fresh = cloneOn(owner.machine, "shop", "git@git.example:acme/shop.git");
  fresh.save("c.md", "Ben's.\n");
  t.is((await fresh.recall("sync")).code, 0);
  t.deepEqual(pushedTo(server, "@ben/acme/kiln"), []);

  await owner.machine.recall("connect", "--adopt", "--yes");
  t.is((await owner.recall("sync")).code, 0);
  t.deepEqual(
    [pushedTo(server, "@ben/acme/kiln"), pushedTo(server, "@ben/global:me")],
    [["a.md", "b.md"], ["g.md"]],
  );
  const back = await owner.machine.run(["sync"], { cwd: owner.root, env: { RECALL_TOKEN: server.token } });
  t.regex(back.stderr, /belong to ben/);
});
