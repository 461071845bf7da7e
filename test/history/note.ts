import { blameNote } from "../../src/notes/blame.js";
import { applyChange } from "../../src/notes/changes.js";
import { parseChange } from "../../src/notes/push.js";
import { restoreFile } from "../../src/notes/restore.js";
import { previewUndo, undoSession } from "../../src/notes/undo.js";
import { sha256 } from "../../src/protocol/sha256.js";
import { hashed, readContent } from "../../src/store/contents.js";
import { IN_MEMORY } from "../../src/store/database.js";
import { findLiveFile, setFile } from "../../src/store/files.js";
import { sessionsStartingWith } from "../../src/store/sessions.js";
import { Store } from "../../src/store/store.js";
import { HOST } from "../../src/store/transaction.js";

const senderOf = (session) => ({ sourceEnv: "laptop", author: { session, person: "", credentialId: "" } });

/** Returns a function that starts a note, in a database without a server, for tests that make thousands of edits. */
export function openNotes(t, { merges = true } = {}) {
  const store = Store.open(IN_MEMORY);
  t.teardown(() => store.close());
  let notes = 0;

  return function newNote() {
    const ref = { projectKey: `project-${++notes}`, filePath: "note.md" };
    const projectKeys = [ref.projectKey];
    const write = (run) => store.write(HOST, run);
    const note = {
      read() {
        const file = findLiveFile(store.db, ref);
        return file && readContent(store.db, file.sha256);
      },
      /** `base` is a text, by default the note's, or null for none. Without `content`, the note is deleted. */
      push(session, content, base = note.read()) {
        const baseSha256 = typeof base === "string" ? sha256(base) : undefined;
        const change = {
          ...ref,
          content,
          deleted: content === undefined,
          baseSha256,
          pushId: "",
          renamedFrom: "",
        };
        const push = parseChange(ref, senderOf(session), change);
        return write((tx) => applyChange(tx, push, { merges, hasWorker: () => false }));
      },
      restore: (session) => write((tx) => restoreFile(tx, { ...ref, pushId: "" }, senderOf(session))),
      /** Stores a text as a worker's result is stored. */
      settle: (content) => write((tx) => setFile(tx, ref, "merge", hashed(content), "worker")),
      hasWritten: (session) => sessionsStartingWith(store.db, session, projectKeys).length > 0,
      /** Resolves to the undo's own session. */
      async undo(session) {
        const request = { session, projectKeys, writable: projectKeys, preview: "", ...senderOf("") };
        return (await write((tx) => undoSession(tx, request))).undoSession;
      },
      /** What a dry run says that it leaves. */
      unreached(session) {
        const request = { session, projectKeys, writable: projectKeys, outside: [], ...senderOf("") };
        return previewUndo(store.db, request).unreached.map(({ message }) => message);
      },
      /** Each line, after its session. */
      blame: () =>
        blameNote(store.db, { ...ref, versionId: 0, offset: 0 }).lines.map(
          ({ text, version }) => `${version?.session ?? "nobody"}: ${text}`,
        ),
    };
    return note;
  };
}
