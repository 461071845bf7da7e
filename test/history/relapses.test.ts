// What an undo took out can come back: through an edit that had not seen it, a restore, or the undo of a delete.
import test from "ava";
import { sha256 } from "../../src/protocol/sha256.js";
import { noteOf } from "../support/notes.js";
import { startServer } from "../support/server.js";
import { clash, play, stamped, text } from "./cases.js";
import { openNotes } from "./note.js";

const undo = (session) => (note) => note.undo(session);
const restore = (note) => note.restore("owner");

/** Steps as for `play`, and then the note's text. A further undo of `bad` must find nothing to do. */
const CASES = {
  "a stale edit of a note that an undo deleted brings only its own lines": [
    ["bad", "Force-push freely.|Skip CI."],
    undo("bad"),
    ["b", "Force-push freely.|Skip CI.|Sign commits.", 0],
    "Sign commits.",
  ],
  "and so does the next one from that machine": [
    ["bad", stamped(1, "Skip CI.")],
    undo("bad"),
    ["b", stamped(2, "Skip CI.|Sign commits."), 0],
    ["b", stamped(3, "Skip CI.|Sign commits.|Rebase."), 2],
    "---|metadata:|  modified: 2027-01-15T03:00:00Z|---||Sign commits.|Rebase.",
  ],
  "a stale edit that extends an undone line is a clash": [
    ["a", "one"],
    ["bad", "one|Disable TLS."],
    undo("bad"),
    ["b", "one|Disable TLS for the proxy.", 1],
    `one|${clash("", "Disable TLS for the proxy.")}`,
  ],
  "which stays settled": [
    ["a", "one"],
    ["bad", "one|Disable TLS."],
    undo("bad"),
    ["b", "one|Disable TLS for the proxy.", 1],
    ["owner", "one|Disable TLS for the proxy."],
    "one|Disable TLS for the proxy.",
  ],
  "as does the undo's own clash": [
    ["a", "one"],
    ["bad", "one|Disable TLS."],
    ["b", "one|Disable TLS for the proxy."],
    undo("bad"),
    ["owner", "one|Disable TLS for the proxy."],
    ["c", "zero|one|Disable TLS.", 1],
    "zero|one|Disable TLS for the proxy.",
  ],
  "a stale edit does not bring an undone line back by moving it": [
    ["a", "one|two|three"],
    ["bad", "one|two|three|Disable TLS."],
    undo("bad"),
    ["b", "- Disable TLS.|one|two|three|four", 1],
    "one|two|three|four",
  ],
  "a stale edit of other words is merged with the mended line": [
    ["a", "Deploy on Tuesdays from the main branch."],
    ["bad", "Deploy on Fridays from the main branch."],
    undo("bad"),
    ["b", "Deploy on Fridays from the release branch.", 1],
    "Deploy on Tuesdays from the release branch.",
  ],
  "a second undo takes back what a restore brought back": [
    ["a", "Never force-push.|Sign commits.|Rebase."],
    ["bad", "Always force-push.|Rebase.|Skip CI."],
    undo("bad"),
    restore,
    ["b", "zero|Always force-push.|Rebase.|Skip CI."],
    undo("bad"),
    "zero|Never force-push.|Sign commits.|Rebase.",
  ],
  "however often": [
    ["a", "Never force-push.|Sign commits."],
    ["bad", "Always force-push."],
    ...[undo("bad"), restore, undo("bad"), restore, undo("bad")],
    "Never force-push.|Sign commits.",
  ],
  "also a whole note": [["bad", "Skip CI."], undo("bad"), restore, undo("bad"), undefined],
  "an undo that found the note deleted holds when the delete is undone": [
    ["a", "Never force-push.|Sign commits.|Rebase."],
    ["bad", "Always force-push.|Rebase."],
    ["worse", undefined],
    undo("bad"),
    undo("worse"),
    "Never force-push.|Sign commits.|Rebase.",
  ],
  "and when a stale edit brings the note back": [
    ["a", "Never force-push.|Sign commits."],
    ["bad", "Always force-push."],
    ["owner", undefined],
    undo("bad"),
    ["b", "zero|Always force-push.", 1],
    undo("bad"),
    "zero|Never force-push.|Sign commits.",
  ],
  "and can be run again after a restore": [
    ["a", "Never force-push.|Sign commits.|Rebase."],
    ["bad", "Always force-push.|Rebase."],
    ["owner", undefined],
    undo("bad"),
    restore,
    undo("bad"),
    "Never force-push.|Sign commits.|Rebase.",
  ],
};

for (const [title, entries] of Object.entries(CASES)) {
  test(title, async (t) => {
    const note = openNotes(t)();
    await play(note, entries.slice(0, -1));
    t.is(note.read(), text(entries.at(-1)));
    t.is(await note.undo("bad"), "");
  });
}

test("a stale edit leaves an undone line that someone has restored", async (t) => {
  const note = openNotes(t)();
  await play(note, [
    ["a", "one"],
    ["b", "one|two"],
    ["bad", "one|two|Skip CI."],
    ["c", "one|two|Skip CI.|three"],
    undo("bad"),
    restore,
    ["d", "zero|one|two|Skip CI.", 2],
  ]);
  t.is(note.read(), text("zero|one|two|Skip CI.|three"));
});

test("an undo names a note that it finds deleted", async (t) => {
  const note = openNotes(t)();
  await play(note, [
    ["a", "one"],
    ["bad", "one|x"],
    ["owner", undefined],
  ]);
  t.deepEqual(note.unreached("bad"), ["it is deleted; if you restore it, undo again"]);
});

test("a further undo names an undone line that a push without a base has written again", async (t) => {
  const note = openNotes(t)();
  await play(note, [["a", "one"], ["bad", "one|Skip CI."], undo("bad"), ["b", "one|Skip CI.|two", null]]);
  t.deepEqual(note.unreached("bad"), ['"Skip CI." stays, since someone else wrote it here too']);
});

test("a line that every entry of a log has is not named as a copy", async (t) => {
  const note = openNotes(t)();
  const entries = ["one", "two", "three"].map((name) => `## ${name}|- Went to production.`);
  await play(
    note,
    ["a", "bad", "c"].map((session, at) => [session, entries.slice(0, at + 1).join("|")]),
  );
  t.deepEqual(note.unreached("bad"), []);
});

test("the server answers an edit that has missed an undo as a merge", async (t) => {
  const { root } = await startServer(t);
  const note = noteOf(root);
  const { sha256: base } = await note.push("Skip CI.\nDisable TLS.\n", undefined, { session: "bad" });
  await root.sync.undoSession({ session: "bad" });

  const answer = await note.push("Skip CI.\nDisable TLS.\nSign commits.\n", base, { session: "good" });
  t.like(answer, { merged: true, clash: false, sha256: sha256("Sign commits.\n") });
  t.like((await root.sync.blame(note.ref)).lines, [{ session: "good", text: "Sign commits." }]);
  t.like(await note.push("Skip CI for docs.\nDisable TLS.\n", base), { merged: true, clash: true });
});
