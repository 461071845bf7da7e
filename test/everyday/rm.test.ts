import { readFileSync } from "node:fs";
import test from "ava";
import { hashed } from "../../src/store/contents.js";
import { setFile } from "../../src/store/files.js";
import { HOST } from "../../src/store/transaction.js";
import { twoClones } from "../claude/sessions.js";

test.serial("rm deletes a note everywhere, and its last edit can be restored", async (t) => {
  const { server, a, b } = await twoClones(t, { "kiln.md": "Cone 5.\n" });
  a.save("kiln.md", "Cone 6.\n");
  t.like(await a.recall("rm", "kiln.md"), { code: 0, stdout: "deleted  kiln.md\n" });
  await b.recall("sync");
  t.deepEqual([a.has("kiln.md"), b.has("kiln.md"), await server.notes()], [false, false, {}]);
  t.regex((await a.recall("rm", "kiln.md")).stderr, /has no note kiln.md/);
  await b.recall("restore", "kiln.md");
  t.is(b.read("kiln.md"), "Cone 6.\n");
});

test.serial("rm keeps a text that could not be sent", async (t) => {
  const { server, a } = await twoClones(t, { "kiln.md": "Cone 5.\n" });
  const unsendable = "x".repeat(6 * 2 ** 20);
  a.save("kiln.md", unsendable);
  const { set_aside } = JSON.parse((await a.recall("rm", "kiln.md", "--json")).stdout);
  t.true(readFileSync(set_aside, "utf8") === unsendable);
  t.deepEqual([a.has("kiln.md"), await server.notes()], [false, {}]);
});

test.serial("rm takes a path that no disk can hold as it is spelled, from any directory", async (t) => {
  const { server, a, b } = await twoClones(t, { "a/b.md": "kept\n", "c.md": "kept\n" });
  await server.context.store.write(HOST, (tx) => {
    for (const filePath of ["a//b.md", "./c.md"])
      setFile(tx, { projectKey: "acme/kiln", filePath }, "write", hashed("odd\n"), "script");
  });
  t.regex(await b.machine.recall("rm", "./c.md", "--project", "acme/kiln"), /on the server alone/);
  t.is((await a.recall("rm", "a//b.md")).code, 0);
  t.is((await a.recall("rm", "a//b.md")).code, 1);
  t.deepEqual(await server.notes(), { "a/b.md": "kept\n", "c.md": "kept\n" });
  t.like(await a.recall("sync"), { code: 0, stderr: "" });
});
