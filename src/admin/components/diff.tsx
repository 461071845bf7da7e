import { diffWordsWithSpace, parsePatch, type StructuredPatchHunk, structuredPatch } from "diff";
import { useMemo, useState } from "preact/hooks";
import { count } from "../format.js";

/** Past these, a comparison would freeze a phone. */
const MAX_CHANGED_LINES = 2000;
const MAX_CHANGED_WORDS = 60;
const LINES_AT_A_TIME = 300;

interface Line {
  kind: "added" | "removed" | "same" | "gap";
  text: string;
  /** The line that this one replaced, or that replaced it. */
  counterpart?: string;
}

const LOOKS = {
  added: { sign: "+", Text: "ins", tone: "good" },
  removed: { sign: "−", Text: "del", tone: "bad" },
  same: { sign: "", Text: "span", tone: undefined },
  gap: { sign: "", Text: "span", tone: "gap" },
} as const;

function linesOf(hunks: StructuredPatchHunk[]): Line[] {
  return hunks.flatMap((hunk) => {
    const lines = hunk.lines
      .filter((line) => !line.startsWith("\\"))
      .map(
        (line): Line => ({
          kind: line.startsWith("+") ? "added" : line.startsWith("-") ? "removed" : "same",
          text: line.slice(1).replace(/\r$/, ""),
        }),
      );
    pairReplacements(lines);
    return [{ kind: "gap", text: `Line ${hunk.newStart}` }, ...lines];
  });
}

/** Matches each run of removed lines, in order, with the added lines that follow it. */
function pairReplacements(lines: Line[]): void {
  let removed: Line[] = [];
  for (const line of lines) {
    if (line.kind === "same") removed = [];
    else if (line.kind === "removed") removed.push(line);
    else {
      const old = removed.shift();
      if (old) [old.counterpart, line.counterpart] = [line.text, old.text];
    }
  }
}

/** A line of a note is often a whole paragraph, so the words that differ are marked within it. */
function Words({ text, counterpart }: Line) {
  const parts = counterpart
    ? diffWordsWithSpace(counterpart, text, { maxEditLength: MAX_CHANGED_WORDS })
    : undefined;
  const shared =
    parts?.reduce((sum, part) => sum + (part.added || part.removed ? 0 : part.value.length), 0) ?? 0;
  if (!parts || shared < text.length / 2) return text;
  return parts.map((part, index) =>
    part.added ? <mark key={index}>{part.value}</mark> : !part.removed && part.value,
  );
}

/** Compares two texts. */
export function Diff({ before, after }: { before: string; after: string }) {
  const hunks = useMemo(() => {
    const options = { context: 3, maxEditLength: MAX_CHANGED_LINES, stripTrailingCr: true };
    return structuredPatch("", "", withFinalNewline(before), withFinalNewline(after), "", "", options)?.hunks;
  }, [before, after]);
  if (!hunks)
    return (
      <p class="padded quiet">Over {count(MAX_CHANGED_LINES, "line")} differ. Read the full text instead.</p>
    );
  if (hunks.length > 0) return <Hunks hunks={hunks} />;
  return (
    <p class="padded quiet">
      {before === after ? "The two texts are the same." : "Only the line endings differ."}
    </p>
  );
}

/** Without one, a line that is added at the end would make the line before it look changed. */
const withFinalNewline = (text: string) => (text === "" || text.endsWith("\n") ? text : `${text}\n`);

/** Shows the hunks of a unified diff that the server made. */
export function Patch({ patch }: { patch: string }) {
  return <Hunks hunks={useMemo(() => parsePatch(patch).flatMap(({ hunks }) => hunks), [patch])} />;
}

function Hunks({ hunks }: { hunks: StructuredPatchHunk[] }) {
  const lines = useMemo(() => linesOf(hunks), [hunks]);
  const [shown, setShown] = useState(LINES_AT_A_TIME);
  return (
    <>
      <div class="diff">
        {lines.slice(0, shown).map((line, index) => {
          const { sign, Text, tone } = LOOKS[line.kind];
          return (
            <div key={index} class={tone}>
              <span>{sign}</span>
              <Text>
                <Words {...line} />
              </Text>
            </div>
          );
        })}
      </div>
      {lines.length > shown && (
        <footer>
          <span class="quiet">{count(lines.length - shown, "more line")}</span>
          <button type="button" onClick={() => setShown(shown + LINES_AT_A_TIME)}>
            Show more
          </button>
        </footer>
      )}
    </>
  );
}
