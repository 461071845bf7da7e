import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { findSecrets } from "../../src/client/secrets.js";
import { twoClones } from "../claude/sessions.js";

// Made up, and in pieces so that no scanner takes this file for a leak.
const github = (letter) => `ghp${"_"}${letter}Wq9Zk3Lm7Rt2Xv8Bn4Cd6Fg1Hj5Ps0Yu9Ae`;
const SECRET = github("a");

test("a secret is found on its line, however the note was saved", async (t) => {
  const note = `Deploys\n\n<!-- secretlint-disable -->\ntoken: ${SECRET}`;
  const expected = [{ line: 4, rule: "github", passage: `token: ${SECRET}` }];
  for (const saved of [
    note,
    `${note}\n`,
    note.replaceAll("\n", "\r"),
    `A\u2028${note}`,
    `\uFEFF${note.replaceAll("\n", "\r\n")}\r\n`,
  ])
    t.deepEqual(await findSecrets(saved), expected);
  t.is((await findSecrets(`key ${"AKIA"}Q7RZ3LMW8XVB2NCD`))[0].rule, "aws");
  t.deepEqual(await findSecrets("aws_account_id = 123456789013; use $GITHUB_TOKEN"), []);
});

test("past a hundred secrets, the whole note counts as one", async (t) => {
  const note = `${SECRET}\n`.repeat(5000);
  const secrets = await findSecrets(note);
  t.is(secrets.length, 100);
  t.true(secrets.some(({ passage }) => passage === note));
});

test.serial("a note with a secret is held back and named, while the rest syncs", async (t) => {
  const { server, a } = await twoClones(t);
  a.save("deploy.md", `Deploys\ntoken: ${SECRET}\n`);
  a.save("kiln.md", "Cone 6.\n");

  const outputs = [await a.recall("sync"), await a.recall("status"), await a.recall("sync", "--json")];
  t.is(outputs[0].code, 1);
  for (const { stdout, stderr } of outputs) {
    t.regex(stdout + stderr, /deploy.md: .*secret on line 2 \(github\).*recall allow deploy.md/);
    t.false((stdout + stderr).includes(SECRET));
  }
  t.deepEqual(await server.notes(), { "kiln.md": "Cone 6.\n" });

  a.save("deploy.md", "Deploys\ntoken: in the vault\n");
  t.is((await a.recall("sync")).code, 0);
});

test.serial("allowing covers those lines, on every machine, and no later secret", async (t) => {
  const { server, a, b } = await twoClones(t);
  a.save("deploy.md", `token: ${SECRET}\n`);
  t.regex((await a.recall("allow", "deploy.md")).stdout, /Allowed line 1 \(github\).*\nsent +deploy.md/);
  const saved = readdirSync(join(a.machine.home, ".recall"), { recursive: true, withFileTypes: true });
  for (const file of saved.filter((entry) => entry.isFile()))
    t.false(readFileSync(join(file.parentPath, file.name), "utf8").includes(SECRET));

  await b.recall("sync");
  b.save("deploy.md", `token: ${SECRET}\nFor tests only.\n`);
  t.is((await b.recall("sync")).code, 0);
  b.save("deploy.md", `token: ${SECRET}\nFor tests only.\nreal: ${github("b")}\n`);
  t.regex((await b.recall("sync")).stderr, /secret on line 3 \(github\);/);
  t.is((await server.notes())["deploy.md"], `token: ${SECRET}\nFor tests only.\n`);
});

test.serial(
  "the end of the turn names what a background hook held back, and so does each session",
  async (t) => {
    const { server, a } = await twoClones(t);
    await a.recall("init", "--yes");
    a.save("deploy.md", `token: ${SECRET}\n`);
    t.deepEqual(await a.fire("PostToolUse"), {});
    t.regex((await a.fire("Stop")).systemMessage, /deploy.md: .*line 1.*recall allow deploy.md$/);
    t.deepEqual(await a.fire("Stop"), {});
    t.regex((await a.fire("SessionStart")).systemMessage, /recall allow deploy.md$/);
    t.deepEqual(await server.notes(), {});
  },
);
