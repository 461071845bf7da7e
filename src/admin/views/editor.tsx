import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { File } from "../../../gen/recall/v1/file_pb.js";
import { Dialog } from "../components/dialog.js";
import { Form } from "../components/form.js";
import { notify, toast } from "../components/notices.js";
import type { Draft } from "../drafts.js";
import { writer } from "../format.js";
import { reload } from "../load.js";
import type { NoteRef } from "../route.js";
import { type Edit, type Saved, saveEdit } from "../saving.js";

interface EditorProps {
  note: NoteRef;
  /** The note as the server has it, if that is known. */
  file?: File;
  edit: Edit;
  draft: Draft<Edit>;
}

export function Editor({ note, file, edit, draft }: EditorProps) {
  const id = useId();
  const area = useRef<HTMLTextAreaElement>(null);
  const [isDiscarding, setDiscarding] = useState(false);
  const [isSaving, setSaving] = useState(false);
  useLayoutEffect(() => area.current?.focus(), []);

  async function run(_: unknown, requestId: string) {
    const sent = draft.get() ?? edit;
    setSaving(true);
    const outcomes = await saveEdit(note, sent, draft, requestId)
      // Before the editor closes, or the text from before the save would show for a moment.
      .then((outcomes) => reload().then(() => outcomes))
      .finally(() => setSaving(false));
    if (draft.get()?.text === sent.text) draft.set(undefined);
    const surprises = outcomes.flatMap(surprisesOf);
    if (surprises.length > 0) notify([`${note.filePath} is saved.`, ...new Set(surprises)].join(" "));
    else if (draft.get()) toast("Saved, except for what you have typed since");
    else toast(outcomes.some(({ met }) => met) ? "Saved, and merged with a newer edit" : "Note saved");
  }
  const discard = () => draft.set(undefined);
  const cancel = () => (edit.text === edit.original ? discard() : setDiscarding(true));

  return (
    <div class="card padded">
      <Form
        submit="Save"
        about={`Save ${note.filePath}`}
        notDone="Nothing was saved, and your text is kept."
        run={run}
        beside={["Cancel", cancel]}
      >
        <div class="field">
          <label for={id}>Note text</label>
          <textarea
            id={id}
            name="text"
            ref={area}
            spellcheck={false}
            value={edit.text}
            onInput={({ currentTarget }) =>
              draft.set({ ...(draft.get() ?? edit), text: currentTarget.value })
            }
          />
          <small role="status">{file && !isSaving && !edit.unanswered && newsOf(file, edit)}</small>
        </div>
      </Form>
      {isDiscarding && (
        <Dialog
          title="Discard what you typed?"
          submit="Discard"
          tone="danger"
          run={discard}
          onClose={() => setDiscarding(false)}
        >
          <p>
            {edit.unanswered
              ? "Your last save may have gone through, and this does not take it back. What was not saved cannot be brought back."
              : "It is in no history, so it cannot be brought back."}
          </p>
        </Dialog>
      )}
    </div>
  );
}

/** What has become of the note behind the editor. */
function newsOf(file: File, edit: Edit): string | undefined {
  if (file.renamedTo) return `This note has been renamed to ${file.renamedTo}. Your edit will go there.`;
  if (file.deleted) return `This note has been deleted by ${writer(file)}. Saving brings it back.`;
  if (file.sha256 !== edit.baseSha256)
    return "This note has changed since you began. Saving keeps both edits.";
}

function surprisesOf({ renamedTo, revived, met }: Saved): string[] {
  return [
    renamedTo && `It had been renamed, so your edit went to ${renamedTo}.`,
    revived && "It had been deleted meanwhile, and your save brought it back.",
    met === "clashed" && "It was merged with a newer edit, and holds a clash for you to settle.",
    met === "replaced" && "Merging is off, so it replaced a newer edit, which is in its history.",
  ].filter((sentence) => typeof sentence === "string");
}
