import test from "ava";
import { sha256 } from "../../src/protocol/sha256.js";
import { hostOf } from "../support/host.js";
import { noteOf, projectKey } from "../support/notes.js";
import { startServer } from "../support/server.js";

test("a project that is restored from a snapshot keeps its renames", async (t) => {
  const server = await startServer(t);
  const admin = (...args) => hostOf(t, server).json("admin", ...args, "--yes");
  const [before, after] = ["z.md", "a.md"].map((path) => noteOf(server.root, path));
  await before.push("one\n");
  await after.push("one\n", sha256("one\n"), { renamedFrom: "z.md" });
  const { backup } = await admin("remove", projectKey);
  await noteOf(server.root).push("another project's\n", undefined, { projectKey: "acme/other" });
  await admin("restore", projectKey, backup);

  t.is((await before.push("one\ntwo\n", sha256("one\n"))).renamedTo, "a.md");
  t.is(await after.read(), "one\ntwo\n");
  const { versions } = await server.root.sync.listVersions(after.ref);
  t.like(versions.at(-1), { filePath: "z.md", sha256: sha256("one\n") });
});
