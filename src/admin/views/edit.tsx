import { useId, useState } from "preact/hooks";
import type { File } from "../../../gen/recall/v1/file_pb.js";
import { type Clash, findClashes, resolveClashes, withoutMarkers } from "../../merge/clash.js";
import { api, SOURCE_ENV } from "../api.js";
import { Form } from "../components/form.js";
import { Badge, Card } from "../components/layout.js";
import { toast } from "../components/toast.js";
import { count } from "../format.js";
import type { NoteRef } from "../route.js";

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

export function Clashes({ onEdit, ...opened }: Opened & { onEdit(draft: string): void }) {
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

export function Editor({ draft, onEnd, ...opened }: Opened & { draft: string; onEnd(): void }) {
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
