import { useState } from "preact/hooks";
import type { File } from "../../../gen/recall/v1/file_pb.js";
import { api, SOURCE_ENV } from "../api.js";
import { Ask } from "../components/dialog.js";
import { Form } from "../components/form.js";
import { Card, Page, Tabs, Time } from "../components/layout.js";
import { Empty, Loaded } from "../components/states.js";
import { writer } from "../format.js";
import { useLoad } from "../load.js";
import { href, type NoteRef, noteHref } from "../route.js";
import { Clashes, Editor } from "./edit.js";
import { History } from "./history.js";

export function Note({ query, ...note }: NoteRef & { query: URLSearchParams }) {
  const load = useLoad(async () => (await api.sync.getFile(note)).file);
  const { value: file } = load;
  const [textLink, historyLink] = [noteHref(note), noteHref(note, { view: "history" })];
  const inHistory = query.get("view") === "history";

  return (
    <Page
      title={note.filePath}
      trail={[
        ["Notes", "#/notes"],
        [note.projectKey, href(["notes", note.projectKey])],
      ]}
      about={
        file && (
          <>
            {file.deleted ? "Deleted" : "Written"} by <bdi>{writer(file)}</bdi>, <Time at={file.updatedAt} />
          </>
        )
      }
    >
      <Tabs
        label="Note"
        links={[
          ["Text", textLink],
          ["History", historyLink],
        ]}
        current={inHistory ? historyLink : textLink}
      />
      <Loaded load={load}>
        {(file) => {
          if (inHistory) return <History note={note} file={file} query={query} />;
          return file.deleted ? <Deleted note={note} /> : <Text key={file.sha256} note={note} file={file} />;
        }}
      </Loaded>
    </Page>
  );
}

function Text({ note, file }: { note: NoteRef; file: File }) {
  const [draft, setDraft] = useState<string>();
  const { content = "" } = file;

  if (draft !== undefined)
    return <Editor note={note} file={file} draft={draft} onEnd={() => setDraft(undefined)} />;

  async function remove() {
    const { declined } = await api.sync.push({
      ...note,
      deleted: true,
      baseSha256: file.sha256,
      sourceEnv: SOURCE_ENV,
    });
    if (declined) throw new Error("The note has changed meanwhile, so it was kept. Reload to see it.");
  }

  return (
    <>
      {file.clash && <Clashes note={note} file={file} onEdit={setDraft} />}
      <Card
        title="Current text"
        actions={
          <>
            <button type="button" onClick={() => setDraft(content)}>
              Edit
            </button>
            <Ask
              label="Delete"
              title="Delete this note?"
              submit="Delete"
              tone="danger"
              done="Note deleted"
              run={remove}
            >
              <p>Each machine removes it at its next sync. Its history stays, so you can restore it.</p>
            </Ask>
          </>
        }
      >
        {content ? <pre>{content}</pre> : <p class="padded quiet">The note is empty.</p>}
      </Card>
    </>
  );
}

function Deleted({ note }: { note: NoteRef }) {
  return (
    <div class="card centred">
      <Empty icon="note" title="This note is deleted">
        Every version of it is still in its history.
      </Empty>
      <Form
        submit="Restore it"
        done="Note restored"
        run={() => api.sync.restoreFile({ ...note, sourceEnv: SOURCE_ENV })}
      />
    </div>
  );
}
