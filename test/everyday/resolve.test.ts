import test from "ava";
import { twoClones } from "../claude/sessions.js";
import { testWith } from "../support/programs.js";

const textWith = (n) => `---\ndescription: cone ${n}\n---\nIntro\nFire to cone ${n}.\nEnd\n`;

async function clashing(t, saved = (text) => text) {
  const clones = await twoClones(t, { "kiln.md": saved(textWith(5)) });
  clones.a.save("kiln.md", saved(textWith(6)));
  clones.b.save("kiln.md", saved(textWith(7)));
  await clones.a.recall("sync");
  await clones.b.recall("sync");
  return clones;
}

test.serial("resolve names the machine and time of each side, and can keep both", async (t) => {
  const saved = (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`;
  const { server, a } = await clashing(t, saved);
  t.regex(
    (await a.recall("resolve", "kiln.md")).stderr,
    /From a, 20\S+Z \[1\]\n +description: cone 6\n +From b, 20\S+Z \[2\]\n +description: cone 7\n.*--keep both/,
  );
  t.is((await a.recall("resolve", "kiln.md", "--keep", "both")).code, 0);
  t.deepEqual(await server.notes(), {
    "kiln.md": saved(
      "---\ndescription: cone 6\nalso description: cone 7\n---\nIntro\nFire to cone 6.\nFire to cone 7.\nEnd\n",
    ),
  });
});

testWith("script", "resolve asks about each clash on a terminal", async (t, script) => {
  const { server, b } = await clashing(t);
  // A question takes all that has been typed, so the second answer waits until it is asked for.
  const typing = `(echo 2; until grep -q "Clash 2" shown; do sleep 0.05; done; echo b) | ${script} -qfec "$*" shown`;
  const under = ["/bin/sh", "-c", `: > shown; ${typing}`, "sh"];
  t.like(await b.machine.run(["resolve", "kiln.md"], { cwd: b.root, under }), { code: 0 });
  t.deepEqual(await server.notes(), {
    "kiln.md": "---\ndescription: cone 7\n---\nIntro\nFire to cone 6.\nFire to cone 7.\nEnd\n",
  });
});
