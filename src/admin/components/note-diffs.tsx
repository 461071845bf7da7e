import type { NoteDiff } from "../../../gen/recall/v1/session_pb.js";
import { usePagesOf } from "../pages.js";
import { noteHref } from "../route.js";
import { Patch } from "./diff.js";
import { Badge } from "./layout.js";
import { Pager } from "./list.js";

/** The changes that a session made, or that an undo would, each with a link to its note. */
export function NoteDiffs({ diffs }: { diffs: NoteDiff[] }) {
  const pages = usePagesOf({ value: diffs });
  return (
    <>
      {pages.value?.map((diff, index) => (
        <NoteDiffCard key={`${pages.number} ${index}`} {...diff} />
      ))}
      {pages.last !== 1 && (
        <div class="card">
          <Pager {...pages} />
        </div>
      )}
    </>
  );
}

function NoteDiffCard(diff: NoteDiff) {
  const { projectKey, filePath, renamedFrom, patch } = diff;
  return (
    <article class="card">
      <header>
        <div>
          <h2>
            <a href={noteHref(diff)}>{filePath}</a>
          </h2>
          <div class="details">
            <span>{projectKey}</span>
            {renamedFrom && <span>Renamed from {renamedFrom}</span>}
          </div>
        </div>
        <div class="actions">
          {diff.created && <Badge tone="info">Created</Badge>}
          {diff.deleted && <Badge tone="bad">Deleted</Badge>}
          {diff.clash && <Badge tone="warn">Clash</Badge>}
          <LineCounts {...diff} />
        </div>
      </header>
      {patch && <Patch patch={patch} />}
      {diff.patchOmitted && <p class="padded quiet">The lines are too many to show, or have been erased.</p>}
    </article>
  );
}

export function LineCounts({ linesAdded, linesRemoved }: { linesAdded: number; linesRemoved: number }) {
  return (
    <span class="counts">
      <ins>+{linesAdded.toLocaleString("en")}</ins> <del>−{linesRemoved.toLocaleString("en")}</del>
      <span class="unseen"> lines</span>
    </span>
  );
}
