import type { File } from "../../../gen/recall/v1/file_pb.js";
import type { BlameResponse_Line as Line } from "../../../gen/recall/v1/sync_service_pb.js";
import { api } from "../api.js";
import { Card, Time } from "../components/layout.js";
import { Lines, useLinePages } from "../components/lines.js";
import { Pager } from "../components/list.js";
import { Loaded } from "../components/states.js";
import { shortSession, writer } from "../format.js";
import { useLoad } from "../load.js";
import { loadAll } from "../pages.js";
import { type NoteRef, noteHref, sessionHref } from "../route.js";

export function Blame({ note, file }: { note: NoteRef; file: File }) {
  const load = useLoad(
    ["blame", note, `${file.seq}`],
    () => loadAll("lines", (page) => api.sync.blame({ ...note, ...page })),
    {
      pollMs: false,
      keepPrevious: true,
    },
  );
  return (
    <Card title="Who wrote each line">
      <Loaded load={load}>{(lines) => <Runs note={note} lines={lines} />}</Loaded>
    </Card>
  );
}

/** Neighbouring lines from one version share a heading. */
function Runs({ note, lines }: { note: NoteRef; lines: Line[] }) {
  const pages = useLinePages(lines);
  if (lines.length === 0) return <p class="padded quiet">The note is empty.</p>;

  const runs: [Line, ...Line[]][] = [];
  for (const line of pages.value ?? []) {
    const run = runs.at(-1);
    if (run?.[0].versionId === line.versionId) run.push(line);
    else runs.push([line]);
  }
  return (
    <>
      <ul class="blame">
        {runs.map((run) => (
          <li key={run[0].number}>
            <Author note={note} line={run[0]} />
            <Lines lines={run} widest={lines.length} />
          </li>
        ))}
      </ul>
      <Pager {...pages} />
    </>
  );
}

function Author({ note, line }: { note: NoteRef; line: Line }) {
  if (line.versionId === 0n) return <div class="details">Added by a merge</div>;
  return (
    <div class="details">
      <span>
        <a href={noteHref(note, { view: "history", version: `${line.versionId}` })}>{writer(line)}</a>
      </span>
      <span>
        <Time at={line.createdAt} />
      </span>
      <span>
        {line.session ? (
          <a href={sessionHref(line)} aria-label={`Session ${shortSession(line.session)}`}>
            {shortSession(line.session)}
          </a>
        ) : (
          "no session"
        )}
      </span>
    </div>
  );
}
