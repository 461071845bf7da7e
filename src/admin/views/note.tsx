import { useId, useState } from "preact/hooks";
import type { File } from "../../../gen/recall/v1/file_pb.js";
import { type Clash, findClashes, resolveClashes, withoutMarkers } from "../../merge/clash.js";
import { api, SOURCE_ENV } from "../api.js";
import { Ask, Form } from "../components/form.js";
import { Badge, Card, Page, Tabs, Time } from "../components/layout.js";
import { Empty, Loaded, toast } from "../components/states.js";
import { count, writer } from "../format.js";
import { useLoad } from "../load.js";
import { href, type NoteRef, noteHref } from "../route.js";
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

interface Opened {
  note: NoteRef;
  /** The version that the reader is looking at. */
  file: File;
}

/** An edit that some machine made meanwhile is merged with this one, like any other. */
async function save({ note, file }: Opened, content: string): Promise<void> {
  const { merged } = await api.sync.push({
    ...note,
    content,
    baseSha256: file.sha256,
    sourceEnv: SOURCE_ENV,
  });
  toast(merged ? "Saved, and merged with a newer edit" : "Note saved");
}

function optionsFor(
  content: string,
  { start, end, stored, incoming }: Clash,
): [label: string, text: string][] {
  const passage = content.slice(start, end);
  const sides: [string, string][] = [
    ["Keep the first", stored],
    ["Keep the second", incoming],
  ];
  // A clash in frontmatter has no marker lines, and its field can hold only one value.
  return withoutMarkers(passage) === passage ? sides : [...sides, ["Keep both", stored + incoming]];
}

function Clashes({ onEdit, ...opened }: Opened & { onEdit(draft: string): void }) {
  const { content = "" } = opened.file;
  const clashes = findClashes(content);
  const [chosen, setChosen] = useState<Record<number, string>>({});
  const settled = () => resolveClashes(content, (_, index) => chosen[index]);

  return (
    <Card
      title="Two machines changed the same words"
      actions={<Badge tone="warn">{count(clashes.length, "clash", "clashes")}</Badge>}
    >
      <div class="padded">
        <Form
          submit="Settle"
          run={() => save(opened, settled())}
          beside={
            <button type="button" onClick={() => onEdit(settled())}>
              Edit by hand
            </button>
          }
        >
          {clashes.map((clash, index) => (
            <fieldset key={clash.start} class="sides">
              <legend>At line {content.slice(0, clash.start).split("\n").length}</legend>
              {optionsFor(content, clash).map(([label, text], side) => (
                <label key={label} class="choice">
                  <input
                    type="radio"
                    name={`clash-${index}`}
                    required
                    onChange={() => setChosen({ ...chosen, [index]: text })}
                  />
                  <span>
                    {label}
                    {side < 2 && <samp>{text.trimEnd() || "(nothing)"}</samp>}
                  </span>
                </label>
              ))}
            </fieldset>
          ))}
        </Form>
      </div>
    </Card>
  );
}

function Editor({ draft, onEnd, ...opened }: Opened & { draft: string; onEnd(): void }) {
  const [text, setText] = useState(draft);
  const id = useId();

  async function run() {
    // A text area gives every line an LF, whatever it had.
    await save(
      opened,
      /(?<!\r)\n/.test(draft) || !draft.includes("\r\n") ? text : text.replace(/\r?\n/g, "\r\n"),
    );
    onEnd();
  }

  return (
    <div class="card padded">
      <Form
        submit="Save"
        run={run}
        beside={
          <button type="button" onClick={onEnd}>
            Cancel
          </button>
        }
      >
        <div class="field">
          <label for={id}>Note text</label>
          <textarea
            id={id}
            ref={focusOnce}
            rows={18}
            spellcheck={false}
            value={text}
            onInput={({ currentTarget }) => setText(currentTarget.value)}
          />
        </div>
      </Form>
    </div>
  );
}

function focusOnce(element: HTMLElement | null): void {
  element?.focus();
}
