import { useEffect, useRef } from "preact/hooks";
import type { FoundEntry } from "../../../gen/recall/v1/audit_service_pb.js";
import type { Checkpoint } from "../../../gen/recall/v1/checkpoint_pb.js";
import { api } from "../api.js";
import { type Leaf, sentenceOf } from "../audit-sentences.js";
import { useLogStream } from "../audit-stream.js";
import { Badge, Card, Copyable, Page } from "../components/layout.js";
import { ListCard } from "../components/list.js";
import { count, exactTime, shortSession } from "../format.js";
import { usePages } from "../pages.js";
import { filterHref, go, href, hrefWith, noteHref, useParam } from "../route.js";
import { FilterForm, type Filters, toRequest, useFilters } from "./audit-filters.js";

const STATES = {
  connecting: <Badge>Connecting</Badge>,
  live: <Badge tone="good">Live</Badge>,
  reconnecting: <Badge tone="warn">Reconnecting</Badge>,
};

function useSeq(name: string): number | undefined {
  const text = useParam(name);
  return /^\d{1,15}$/.test(text) ? Number(text) : undefined;
}

const CREDENTIALS_ONLY =
  "The log knows credentials only, by their full names. History and Blame may also show a name that a machine gave itself while it used a token. To find its writes, filter by that token, or by project, note or session.";

/** Every credential has at least the leaf that made it. */
async function isInLog(device: string): Promise<boolean> {
  return !device || (await api.audit.findEntries({ device, pageSize: 1 })).entries.length > 0;
}

export function Audit() {
  const { state, checkpoint } = useLogStream();
  const request = toRequest(useFilters());
  const [open, pinned, isFirstPage] = [useSeq("entry"), useSeq("top"), !useParam("page")];
  // Opening an entry pins the list, or new ones would push it away from its reader and out of a copied link. Later
  // pages stay put anyway.
  const top = pinned ?? (isFirstPage ? open : undefined);
  const pages = usePages(["audit", request, top], "entries", async (page) => {
    const found = await api.audit.findEntries({
      ...request,
      ...page,
      end: top === undefined ? undefined : BigInt(top + 1),
    });
    const isUnknown = found.entries.length === 0 && !(await isInLog(request.device));
    return { ...found, unknownDevice: isUnknown && request.device };
  });
  const { unknownDevice } = pages.answer ?? {};

  function toggle(seq: number) {
    const isClosing = seq === open;
    const newTop = isClosing ? undefined : (top ?? pages.value?.[0]?.seq);
    go(hrefWith({ entry: isClosing ? undefined : `${seq}`, top: (isFirstPage ? newTop : top)?.toString() }));
  }

  return (
    <Page
      title="Audit"
      about="Who did what, and when. Every change is a leaf in a log that your machines check."
    >
      <FilterForm />
      <ListCard
        title="Entries"
        pages={pages}
        actions={
          <>
            {top !== undefined && (
              <a href={filterHref({ top: undefined, entry: undefined })}>Show the newest</a>
            )}
            <span role="status">{STATES[state]}</span>
          </>
        }
        empty={
          unknownDevice
            ? ["search", `${unknownDevice} is not a device or token`, CREDENTIALS_ONLY]
            : ["search", "Nothing matches", "The whole log was searched. A name must be given in full."]
        }
      >
        {(entry) => (
          <Entry key={`${entry.seq}`} entry={entry} isOpen={Number(entry.seq) === open} toggle={toggle} />
        )}
      </ListCard>
      {checkpoint && <CheckpointCard checkpoint={checkpoint} />}
    </Page>
  );
}

function Entry({ entry, isOpen, toggle }: { entry: FoundEntry; isOpen: boolean; toggle(seq: number): void }) {
  const leaf: Leaf = JSON.parse(entry.leaf);
  const { session } = leaf.subject;
  const item = useRef<HTMLLIElement>(null);
  useEffect(() => {
    if (isOpen) item.current?.scrollIntoView({ block: "nearest" });
  }, [isOpen]);
  return (
    <li class="leaf" ref={item}>
      <div class="row">
        <div class="row-text">
          <p>
            {sentenceOf(leaf, entry).map((part, index) =>
              typeof part === "string" ? (
                part
              ) : (
                <bdi key={index}>{part.link ? <a href={part.link}>{part.text}</a> : part.text}</bdi>
              ),
            )}
          </p>
          <div class="details">
            <span>
              <time dateTime={leaf.at} title={leaf.at}>
                {exactTime(leaf.at)}
              </time>
            </span>
            {entry.versionId !== undefined && (
              <span>
                <a href={noteHref(entry, { view: "history", version: `${entry.versionId}` })}>What changed</a>
              </span>
            )}
            {session && (
              <span>
                <a href={href(["sessions", session])}>Session {shortSession(session)}</a>
              </span>
            )}
          </div>
        </div>
        <button type="button" class="link" aria-expanded={isOpen} onClick={() => toggle(Number(entry.seq))}>
          Leaf {`${entry.seq}`}
        </button>
      </div>
      {isOpen && <Details {...leaf} />}
    </li>
  );
}

/** The leaf whole, and the questions that it may raise. */
function Details(leaf: Leaf) {
  const { actor, subject } = leaf;
  const questions: [label: string, isApt: unknown, Partial<Filters>][] = [
    [`this ${actor.kind}`, actor.id, { device: actor.id }],
    ["this project", subject.project_key, { project: subject.project_key }],
    ["this note", subject.file_path, { project: subject.project_key, note: subject.file_path }],
    ["this session", subject.session, { session: subject.session }],
  ];
  return (
    <div class="leaf-details">
      <div class="actions">
        {questions.map(
          ([label, isApt, filters]) =>
            Boolean(isApt) && (
              <a key={label} class="button" href={href(["audit"], filters)}>
                Only {label}
              </a>
            ),
        )}
      </div>
      <pre>{JSON.stringify(leaf, null, 2)}</pre>
    </div>
  );
}

function CheckpointCard({ checkpoint: { treeSize, rootHash } }: { checkpoint: Checkpoint }) {
  return (
    <Card title="Checkpoint" actions={<span class="quiet">{count(treeSize, "leaf", "leaves")}</span>}>
      <div class="grid padded">
        <Copyable what="the checkpoint" text={`${treeSize}:${btoa(String.fromCharCode(...rootHash))}`} />
        <p class="quiet">
          Keep it, and <code>recall audit verify --checkpoint</code> can later prove that nothing up to here
          was altered.
        </p>
      </div>
    </Card>
  );
}
