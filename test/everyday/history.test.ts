import test from "ava";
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
