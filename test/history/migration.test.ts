import { join } from "node:path";
import test from "ava";
import Database from "better-sqlite3";
import { SESSIONS } from "../../src/store/migrations/11-sessions.js";
import { noteOf, projectKey } from "../support/notes.js";
import { startServer } from "../support/server.js";
import { tempDir } from "../support/temp.js";

const FACTS = `SELECT id, kind, base_id, credential_id, credential_name
  FROM versions LEFT JOIN authors USING (author_id) ORDER BY id`;

test("older versions get from their leaves the base and the credential that they would get today", async (t) => {
  const server = await startServer(t);
  const laptop = await server.enroll();
  const [note, renamed] = [noteOf(laptop), noteOf(server.root, "renamed.md")];
  const { sha256: foreign } = await server.root.sync.push({
    projectKey: "other",
    filePath: "a.md",
    content: "secret\n",
  });
  const { sha256: base } = await note.push("a\n", foreign);
  await note.push("a\nb\n", base);
  await note.push("c\na\n", base);
  await note.push("d\n", foreign);
  await note.push("e\n", undefined, { append: true });
  await renamed.push("a\n", base, { renamedFrom: "note.md" });
  await renamed.remove();
  await laptop.sync.restoreFile({ projectKey, filePath: "renamed.md" });

  const path = join(tempDir(t), "old.db");
  await server.context.store.connection.backup(path);
  const db = new Database(path);
  t.teardown(() => db.close());
  const today = db.prepare(FACTS).all();
  db.exec("DROP TABLE authors; DROP INDEX versions_by_author");
  for (const column of ["author_id", "base_id", "reverts"])
    db.exec(`ALTER TABLE versions DROP COLUMN ${column}`);
  db.exec(SESSIONS);
  t.deepEqual(db.prepare(FACTS).all(), today);
  t.false(today.some(({ base_id }) => base_id === today[0].id));
});
