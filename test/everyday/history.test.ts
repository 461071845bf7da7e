import test from "ava";
import { didYouMean } from "../../src/client/near-name.js";
import { sha256 } from "../../src/protocol/sha256.js";
import { twoClones } from "../claude/sessions.js";

test.serial("log, diff and restore follow a rename", async (t) => {
  const { server, a } = await twoClones(t, { "old.md": "Cone 5.\n" });
  const moved = { filePath: "new.md", renamedFrom: "old.md", baseSha256: sha256("Cone 5.\n") };
  await server.root.sync.push({ projectKey: "acme/kiln", ...moved, content: "Cone 6.\n", sourceEnv: "b" });
  await a.recall("sync");

  const rows = /FILE\n.* rename +b +8 +new.md \(renamed from old.md\)\n(\d+) .* write +a +8 +old.md\n$/;
  t.regex((await a.recall("log")).stdout, rows);
  const [, first] = rows.exec((await a.recall("log", "new.md")).stdout);
  t.regex((await a.recall("diff", "new.md")).stdout, /-Cone 5.\n\+Cone 6./);
  t.regex((await a.recall("restore", "old.md", first)).stdout, /restored +new.md/);
  t.deepEqual([a.has("old.md"), a.read("new.md")], [false, "Cone 5.\n"]);
});

const KILN = { projectKey: "acme/kiln", filePath: "kiln.md" };

async function versionIds(server) {
  return (await server.root.sync.listVersions(KILN)).versions.map(({ id }) => `${id}`).reverse();
}

test.serial(
  "show prints the exact bytes of a note or a version, and says what became of one that is gone",
  async (t) => {
    const first = "\uFEFFCone 5.\r\nNo final newline";
    const { server, a } = await twoClones(t, { "kiln.md": first, "clay.md": "Wedge it.\n" });
    a.save("kiln.md", "Cone 6.\n");
    await a.recall("sync");
    const [old] = await versionIds(server);
    t.is((await a.recall("show", "kiln.md")).stdout, "Cone 6.\n");
    t.is((await a.recall("show", "kiln.md", old)).stdout, first);
    t.like(JSON.parse((await a.recall("show", "kiln.md", old, "--json")).stdout), {
      content: first,
      version: { source_env: "a" },
    });
    t.regex((await a.recall("show", "clay.md", old)).stderr, /is not one of clay.md/);

    await a.recall("rm", "kiln.md");
    const [, last] = /deleted in version \d+; give version (\d+)/.exec(
      (await a.recall("show", "kiln.md")).stderr,
    );
    t.is((await a.recall("show", "kiln.md", last)).stdout, "Cone 6.\n");
    a.save("new.md", "Unsent.\n");
    t.regex((await a.recall("show", "new.md")).stderr, /has not reached the server yet/);
  },
);

test.serial("log --since and restore FILE --at go by time, and log names sessions", async (t) => {
  const { server, a } = await twoClones(t, { "kiln.md": "Cone 5.\n", "clay.md": "Wedge it.\n" });
  const [{ createdAt: before }] = (await server.root.sync.listVersions(KILN)).versions;
  t.notRegex((await a.recall("log")).stdout, /SESSION|PERSON/);
  for (const filePath of ["kiln.md", "clay.md"])
    await server.root.sync.push({ ...KILN, filePath, content: "Wrong.\n", replace: true, session: "bad-1" });
  const [{ createdAt: since }] = (await server.root.sync.listVersions(KILN)).versions;

  t.regex(
    (await a.recall("log", "--since", since)).stdout,
    /^.*SESSION.*\n.*bad-1.*clay.md\n.*bad-1.*kiln.md\n$/,
  );
  const { versions } = JSON.parse((await a.recall("log", "kiln.md", "--since", "2h", "--json")).stdout);
  t.deepEqual(
    versions.map(({ session }) => session),
    ["bad-1", undefined],
  );
  t.regex((await a.recall("log", "--since", "2999-01-01")).stdout, /no versions since 299/);

  t.is((await a.recall("restore", "kiln.md", "1", "--at", before)).code, 2);
  t.is((await a.recall("restore", "kiln.md", "--at", before)).code, 0);
  t.deepEqual([a.read("kiln.md"), a.read("clay.md")], ["Cone 5.\n", "Wrong.\n"]);
});

test.serial(
  "diff with no file compares every note, and --change shows what one writer changed",
  async (t) => {
    const base = "One.\n\nTwo.\n\nThree.\n";
    const { server, a } = await twoClones(t, {
      "kiln.md": base,
      "clay.md": "Wedge it.\n",
      "same.md": "Same.\n",
    });
    const changed = async (...args) => (await a.recall("diff", ...args)).stdout.match(/^[-+](?![-+]).*/gm);
    a.save("kiln.md", `${base}Four.\n`);
    a.save("new.md", "New.\n");
    a.remove("clay.md");
    t.deepEqual(await changed(), ["-Wedge it.", "+Four.", "+New."]);
    const { files } = JSON.parse((await a.recall("diff", "--json")).stdout);
    t.deepEqual(
      files.map(({ file_path }) => file_path),
      ["clay.md", "kiln.md", "new.md"],
    );

    await a.recall("sync");
    await server.root.sync.push({ ...KILN, content: `Zero.\n\n${base}`, baseSha256: sha256(base) });
    await a.recall("sync");
    const [first, , sent] = await versionIds(server);
    t.deepEqual(await changed("--change", sent), ["+Zero.", "+"]);
    t.deepEqual(await changed("kiln.md", "-c", first), ["+One.", "+", "+Two.", "+", "+Three."]);
    t.deepEqual(await changed(), ["+Zero.", "+"]);
  },
);

test.serial("a mistyped name suggests the near one, in every command", async (t) => {
  const { a } = await twoClones(t, { "deploys.md": "Fridays.\n", "gone.md": "Old.\n" });
  await a.recall("rm", "gone.md");
  for (const command of ["show", "log", "diff", "restore", "rm"]) {
    const { code, stderr } = await a.recall(command, "depolys.md");
    t.is(code, 1, command);
    t.regex(stderr, /did you mean deploys.md\?/, command);
  }
  t.regex((await a.recall("restore", "Gone")).stderr, /did you mean gone.md\?/);
  t.notRegex((await a.recall("show", "kiln.md")).stderr, /did you mean/);
});

test("the near name is the one that takes the fewest slips, and a far one is never offered", (t) => {
  const paths = [
    "MEMORY.md",
    "café.md",
    "feedback_no_mocks.md",
    "ops/deploys.md",
    "global/tabs.md",
    "ci.md",
    "node-1.md",
    "node-1.2.md",
    "部署.md",
  ];
  const meant = {
    "memory.md": "MEMORY.md",
    cafe: "café.md",
    "feedback-no-mock.md": "feedback_no_mocks.md",
    "no-mocks": "feedback_no_mocks.md",
    "deploy.md": "ops/deploys.md",
    "tabs.md": "global/tabs.md",
    "ci.mdd": "ci.md",
    "tabs.txt": "global/tabs.md",
    "ci.mb": "ci.md",
    "ci,md": "ci.md",
    "ci..md": "ci.md",
    cimd: "ci.md",
    "tbas.nd": "global/tabs.md",
    "MEMORY.json": "MEMORY.md",
    "node-1.2": "node-1.2.md",
    "db.mb": undefined,
    部署: "部署.md",
    "db.md": undefined,
    "kiln.md": undefined,
  };
  for (const [typed, path] of Object.entries(meant))
    t.is(didYouMean(typed, paths), path ? `; did you mean ${path}?` : "", typed);
});
