import test from "ava";
import { markClash } from "../../src/merge/clash.js";
import { openNotes } from "./note.js";

/** Texts are written with `|` between lines. */
export const text = (lines) => (lines ? `${lines.replaceAll("|", "\n")}\n` : lines);
export const clash = (without, asItIs) => markClash(text(without), text(asItIs)).slice(0, -1);
export const stamped = (hour, body, about = "deploys") =>
  `---|description: ${about}|metadata:|  modified: 2027-01-15T0${hour}:00:00Z|---||${body}`;

export async function play(note, steps, save = (content) => content) {
  for (const step of steps) {
    if (typeof step === "function") await step(note);
    else {
      const [session, lines, base] = step;
      const saved = (lines) => lines && save(text(lines));
      await note.push(session, saved(lines), typeof base === "number" ? saved(steps[base][1]) : base);
    }
  }
}

/**
 * A step is [session, text, base]: a base is the index of an earlier step, or null for none, and no text is a delete.
 * Or it is a function of the note. The last entry is the note once `bad` has been undone.
 */
export function testUndos(cases) {
  for (const [title, entries] of Object.entries(cases)) {
    test(title, async (t) => {
      const newNote = openNotes(t);
      const [steps, expected] = [entries.slice(0, -1), text(entries.at(-1))];
      const note = newNote();
      await play(note, steps);
      const before = note.read();
      const undo = await note.undo("bad");
      t.is(note.read(), expected);
      t.is(await note.undo("bad"), "", "a second undo writes nothing");

      await note.undo(undo);
      t.is(note.read(), before, "the undo can be undone");
      await note.undo("bad");
      t.is(note.read(), expected, "and done again");

      const onWindows = newNote();
      await play(onWindows, steps, (content) => `\uFEFF${content.replaceAll("\n", "\r\n")}`);
      await onWindows.undo("bad");
      t.is(
        onWindows
          .read()
          ?.replace(/^\uFEFF/, "")
          .replaceAll("\r\n", "\n"),
        expected,
        "with CRLF and a BOM",
      );
    });
  }
}
