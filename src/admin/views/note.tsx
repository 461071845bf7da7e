import type { File } from "../../../gen/recall/v1/file_pb.js";
import { api } from "../api.js";
import { Ask } from "../components/dialog.js";
import { Form } from "../components/form.js";
import { Card, Page, Tabs, Time } from "../components/layout.js";
import { NumberedText } from "../components/lines.js";
import { Empty, Loaded } from "../components/states.js";
import { useDraft } from "../drafts.js";
import { reasonOf } from "../errors.js";
import { writer } from "../format.js";
import { useLoad } from "../load.js";
import { href, type NoteRef, noteHref, useParam } from "../route.js";
import { type Edit, startEdit } from "../saving.js";
import { findVersion, remove, restore, useFile } from "../versions.js";
import { Blame } from "./blame.js";
import { Editor } from "./editor.js";
import { trailTo } from "./files.js";
import { History } from "./history.js";
import { Settle } from "./settle.js";

interface Opened {
  note: NoteRef;
  /** The version that the reader is looking at. */
  file: File;
}

export function Note({ projectKey, filePath }: NoteRef) {
  const note = { projectKey, filePath };
  const view = useParam("view");
  const load = useFile(note);
  const [edit, draft] = useDraft<Edit>(`edit ${noteHref(note)}`);
  const { value: file } = load;
  const link = (view: string) => noteHref(note, { view });

  return (
    <Page
      title={filePath}
      trail={[["Notes", "#/notes"], ...trailTo(projectKey, filePath)]}
      about={
        file && (
          <>
            {file.renamedTo ? "Renamed" : file.deleted ? "Deleted" : "Written"} by <bdi>{writer(file)}</bdi>,{" "}
            <Time at={file.updatedAt} /> ·{" "}
            <a href={href(["audit"], { project: projectKey, note: filePath })}>Audit log</a>
          </>
        )
      }
    >
      <Tabs
        label="Note"
        links={[
          ["Text", link("")],
          ["Blame", link("blame")],
          ["History", link("history")],
        ]}
        current={link(view)}
      />
      {edit && !view ? (
        <Editor note={note} file={file} edit={edit} draft={draft} />
      ) : (
        <Loaded load={load}>
          {(file) => {
            if (view === "history") return <History note={note} file={file} />;
            if (file.renamedTo) return <Renamed note={note} to={file.renamedTo} />;
            if (file.deleted) return <Deleted note={note} file={file} />;
            if (view === "blame") return <Blame note={note} file={file} />;
            return <Text note={note} file={file} onEdit={(text) => draft.set(startEdit(file, text))} />;
          }}
        </Loaded>
      )}
    </Page>
  );
}

function Text({ note, file, onEdit }: Opened & { onEdit(text?: string): void }) {
  return (
    <>
      {file.clash && <Settle note={note} file={file} onEdit={onEdit} />}
      <Card
        title="Current text"
        actions={
          <>
            <button type="button" onClick={() => onEdit()}>
              Edit
            </button>
            <Ask
              label="Delete"
              title="Delete this note?"
              submit="Delete"
              tone="danger"
              notDone="Nothing was deleted."
              run={(_, pushId) => remove(note, file, pushId)}
            >
              <p>Each machine removes it at its next sync. Its history stays, so you can restore it.</p>
            </Ask>
          </>
        }
      >
        <NumberedText text={file.content ?? ""} />
      </Card>
    </>
  );
}

function Renamed({ note, to }: { note: NoteRef; to: string }) {
  return (
    <div class="card centred">
      <Empty icon="note" title="This note was renamed">
        It is at <a href={noteHref({ ...note, filePath: to })}>{to}</a>, with its history.
      </Empty>
    </div>
  );
}

/** Shows the text that a restore would bring back, and restores that very version. */
function Deleted({ note, file }: Opened) {
  const last = useLoad(["last text", note, `${file.seq}`], () => loadLastText(note), { pollMs: false });
  return (
    <Loaded load={last}>
      {({ version, content }) => (
        <>
          <div class="card centred">
            <Empty icon="note" title="This note is deleted">
              {version
                ? "Every version of it is still in its history."
                : "Its history holds no text to bring back."}
            </Empty>
            {version && (
              <Form
                submit="Restore it"
                about={`Restore ${note.filePath}`}
                notDone="Nothing was restored."
                run={(_, pushId) => restore(note, file, version, pushId)}
              />
            )}
          </div>
          {version && (
            <Card title="Its last text">
              <NumberedText text={content ?? ""} />
            </Card>
          )}
        </>
      )}
    </Loaded>
  );
}

async function loadLastText(note: NoteRef) {
  const none = { version: undefined, content: undefined };
  const version = await findVersion(note, ({ kind, sha256 }) => kind !== "sent" && sha256 !== "");
  if (!version) return none;
  return api.sync
    .getVersion({ projectKey: note.projectKey, versionId: version.id })
    .catch((error) => (reasonOf(error) === "forgotten" ? none : Promise.reject(error)));
}
