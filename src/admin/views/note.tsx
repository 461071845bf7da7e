import { useId, useState } from "preact/hooks";
import type { ClashAuthors, File } from "../../../gen/recall/v1/file_pb.js";
import { type Clash, findClashes, keepBoth, resolveClashes } from "../../merge/clash.js";
import { api, SOURCE_ENV } from "../api.js";
import { Ask } from "../components/dialog.js";
import { Choice } from "../components/fields.js";
import { Form } from "../components/form.js";
import { Badge, Card, Page, Tabs, Time } from "../components/layout.js";
import { toast } from "../components/notices.js";
import { Empty, Loaded } from "../components/states.js";
import { count, writer } from "../format.js";
import { useLoad } from "../load.js";
import { href, type NoteRef, noteHref } from "../route.js";
import { History } from "./history.js";

interface Opened {
  note: NoteRef;
  /** The version that the reader is looking at. */
  file: File;
}

export function Note({ query, ...note }: NoteRef & { query: URLSearchParams }) {
  const load = useLoad(["file", note], async () => (await api.sync.getFile(note)).file);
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
            {file.renamedTo ? "Renamed" : file.deleted ? "Deleted" : "Written"} by <bdi>{writer(file)}</bdi>,{" "}
            <Time at={file.updatedAt} />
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
          return file.deleted ? (
            <Deleted note={note} file={file} />
          ) : (
            <Text key={file.sha256} note={note} file={file} />
          );
        }}
      </Loaded>
    </Page>
  );
}

function Text(opened: Opened) {
  const [draft, setDraft] = useState<string>();
  const { content = "", clash } = opened.file;

  if (draft !== undefined) return <Editor {...opened} draft={draft} onEnd={() => setDraft(undefined)} />;

  async function remove() {
    const { declined } = await push(opened, { deleted: true });
    if (declined) throw new Error("The note has changed meanwhile, so it was kept. Reload to see it.");
  }

  return (
    <>
      {clash && <Clashes {...opened} onEdit={setDraft} />}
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

function Deleted({ note, file: { renamedTo } }: Opened) {
  if (renamedTo) {
    return (
      <div class="card centred">
        <Empty icon="note" title="This note was renamed">
          It is at <a href={noteHref({ ...note, filePath: renamedTo })}>{renamedTo}</a>, with its history.
        </Empty>
      </div>
    );
  }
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

function push({ note, file }: Opened, change: { content: string } | { deleted: true }) {
  return api.sync.push({ ...note, ...change, baseSha256: file.sha256, sourceEnv: SOURCE_ENV });
}

/** An edit that some machine made meanwhile is merged with this one, like any other. */
async function save(opened: Opened, content: string): Promise<void> {
  const { merged } = await push(opened, { content });
  toast(merged ? "Saved, and merged with a newer edit" : "Note saved");
}

type Option = [label: string, text: string, author?: ClashAuthors["stored"]];

function optionsFor(content: string, clash: Clash, authors: ClashAuthors | undefined): Option[] {
  return [
    ["Keep the first", clash.stored, authors?.stored],
    ["Keep the second", clash.incoming, authors?.incoming],
    ["Keep both", keepBoth(content, clash)],
  ];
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
          beside={["Edit by hand", () => onEdit(settled())]}
        >
          {clashes.map((clash, index) => (
            <fieldset key={clash.start} class="sides">
              <legend>At line {content.slice(0, clash.start).split("\n").length}</legend>
              {optionsFor(content, clash, opened.file.clashes[index]).map(([label, text, author], side) => (
                <Choice
                  key={label}
                  type="radio"
                  name={`clash-${index}`}
                  label={label}
                  required
                  onChange={() => setChosen({ ...chosen, [index]: text })}
                >
                  {author?.createdAt && (
                    <>
                      By <bdi>{writer(author)}</bdi>, <Time at={author.createdAt} />
                    </>
                  )}
                  {side < 2 && <samp>{text.trimEnd() || "(nothing)"}</samp>}
                </Choice>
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
    const hadOnlyCrlf = draft.includes("\r\n") && !/(?<!\r)\n/.test(draft);
    await save(opened, hadOnlyCrlf ? text.replace(/\r?\n/g, "\r\n") : text);
    onEnd();
  }

  return (
    <div class="card padded">
      <Form submit="Save" run={run} beside={["Cancel", onEnd]}>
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
