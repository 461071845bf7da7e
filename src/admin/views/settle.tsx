import type { ClashAuthors, File } from "../../../gen/recall/v1/file_pb.js";
import { type Clash, findClashes, keepBoth, resolveClashes } from "../../merge/clash.js";
import { api, SOURCE_ENV } from "../api.js";
import { Choice } from "../components/fields.js";
import { Form } from "../components/form.js";
import { Badge, Card, Time } from "../components/layout.js";
import { useDraft } from "../drafts.js";
import { count, writer } from "../format.js";
import { type NoteRef, noteHref } from "../route.js";

type Option = [label: string, text: string, author?: ClashAuthors["stored"]];

function optionsFor(content: string, clash: Clash, authors?: ClashAuthors): Option[] {
  return [
    ["Keep the first", clash.stored, authors?.stored],
    ["Keep the second", clash.incoming, authors?.incoming],
    ["Keep both", keepBoth(content, clash)],
  ];
}

/** A choice for each clash of a note. `onEdit` is given the note with the choices that have been made so far. */
export function Settle({ note, file, onEdit }: { note: NoteRef; file: File; onEdit(text: string): void }) {
  const { content = "" } = file;
  const clashes = findClashes(content);
  // A choice is kept under its clash's words, so it outlasts an edit elsewhere and never passes to another clash.
  const [chosen = {}, draft] = useDraft<Record<string, number>>(`choices ${noteHref(note)}`);
  const passages = clashes.map(({ start, end }) => content.slice(start, end));
  const names = passages.map(
    (passage, index) => `${passages.slice(0, index).filter((other) => other === passage).length} ${passage}`,
  );
  const settled = () =>
    resolveClashes(
      content,
      (clash, index) => optionsFor(content, clash)[chosen[names[index] ?? ""] ?? -1]?.[1],
    );

  async function run(_: unknown, pushId: string) {
    const seen = { baseSha256: file.sha256, refuseStale: true };
    await api.sync.push({ ...note, ...seen, content: settled(), pushId, sourceEnv: SOURCE_ENV });
    draft.set(undefined);
  }

  return (
    <Card
      title="Two machines changed the same words"
      actions={<Badge tone="warn">{count(clashes.length, "clash", "clashes")}</Badge>}
    >
      <div class="padded">
        <Form
          submit="Settle"
          about={`Settle ${note.filePath}`}
          done="Note saved"
          run={run}
          beside={["Edit by hand", () => onEdit(settled())]}
        >
          {clashes.map((clash, index) => {
            const name = names[index] ?? "";
            return (
              <fieldset key={name} class="sides">
                <legend>At line {content.slice(0, clash.start).split("\n").length}</legend>
                {optionsFor(content, clash, file.clashes[index]).map(([label, text, author], side) => (
                  <Choice
                    key={label}
                    type="radio"
                    name={`clash-${index}`}
                    value={side}
                    label={label}
                    required
                    checked={chosen[name] === side}
                    onChange={() => draft.set({ ...chosen, [name]: side })}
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
            );
          })}
        </Form>
      </div>
    </Card>
  );
}
