import { useState } from "preact/hooks";
import type { Checkpoint } from "../../../gen/recall/v1/checkpoint_pb.js";
import { type Leaf, useAuditFeed } from "../audit-feed.js";
import { SearchInput } from "../components/fields.js";
import { Form } from "../components/form.js";
import { Badge, Card, Copyable, Page, Time } from "../components/layout.js";
import { Empty, Loaded } from "../components/states.js";
import { count } from "../format.js";
import { PAGE_SIZE } from "../pages.js";
import { filterHref, replace } from "../route.js";

/** The filters on offer, each with the actions that it shows. */
const SHOWS: [value: string, label: string, actions: RegExp][] = [
  ["", "All changes", /^(?!pull$)/],
  ["notes", "Notes", /^(push|delete|restore|forget|project_|admin_)/],
  ["devices", "Devices and keys", /^(approve|enroll|deny|revoke|sweep|limits_|authkey_|(root_)?token_)/],
  ["jobs", "Jobs", /^job_/],
  ["passkeys", "Passkeys", /^(passkey_|sessions_|bootstrap_)/],
  ["pulls", "Reads", /^pull$/],
];

const ACTORS: Record<string, string> = { operator: "root token", session: "admin page" };
/** The keys of a subject that say what it is about, the most telling first. */
const NAMING_KEYS = ["file_path", "project_key", "name", "tag", "from", "to", "version", "id"];

const actorOf = ({ actor }: Leaf) => actor.name || actor.tag || (ACTORS[actor.kind] ?? actor.kind);
const namesOf = ({ subject }: Leaf) =>
  NAMING_KEYS.flatMap((key) => (subject[key] ? String(subject[key]) : []));

export function Audit({ query }: { query: URLSearchParams }) {
  const { leaves, checkpoint, error, readOlder } = useAuditFeed();
  const [text, show] = [query.get("q") ?? "", query.get("show") ?? ""];
  const [shown, setShown] = useState(PAGE_SIZE);

  const actions = SHOWS.find(([value]) => value === show)?.[2] ?? /^/;
  const words = text.toLowerCase().split(/\s+/);
  const matches = leaves.filter((leaf) => {
    const line = [leaf.action, actorOf(leaf), ...namesOf(leaf)].join(" ").toLowerCase();
    return actions.test(leaf.action) && words.every((word) => line.includes(word));
  });

  async function showOlder() {
    if (matches.length <= shown) await readOlder?.();
    setShown(Math.min(shown, matches.length) + PAGE_SIZE);
  }

  return (
    <Page title="Audit" about="Every change is a leaf in a log that your machines check.">
      <Loaded load={{ value: checkpoint, error }}>
        {(checkpoint) => (
          <>
            <CheckpointCard checkpoint={checkpoint} />
            <search class="toolbar">
              <SearchInput
                aria-label="Filter by project, file, device or action"
                placeholder="Project, file or device"
                value={text}
                onInput={({ currentTarget }) => replace(filterHref({ q: currentTarget.value }))}
              />
              <select
                aria-label="Show"
                value={show}
                onChange={({ currentTarget }) => replace(filterHref({ show: currentTarget.value }))}
              >
                {SHOWS.map(([value, label]) => (
                  <option key={value} value={value}>
                    {label}
                  </option>
                ))}
              </select>
            </search>
            <Card
              title="Leaves"
              actions={error ? <Badge tone="warn">Reconnecting</Badge> : <Badge tone="good">Live</Badge>}
            >
              {matches.length === 0 && (
                <Empty icon="search" title="Nothing matches">
                  Change the filter, or wait: new leaves appear as they are written.
                </Empty>
              )}
              <ul>
                {matches.slice(0, shown).map((leaf) => (
                  <Entry key={leaf.seq} leaf={leaf} />
                ))}
              </ul>
              <footer>
                <span class="quiet">
                  {count(matches.length, "match", "matches")} in the newest{" "}
                  {count(leaves.length, "leaf", "leaves")}
                </span>
                {(matches.length > shown || readOlder) && (
                  <Form submit="Show older" tone="plain" run={showOlder} />
                )}
              </footer>
            </Card>
          </>
        )}
      </Loaded>
    </Page>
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

function Entry({ leaf }: { leaf: Leaf }) {
  const [subject, ...context] = namesOf(leaf);
  return (
    <li>
      <details class="leaf">
        <summary>
          <span class="seq">{leaf.seq}</span>
          <span>
            <Badge>{leaf.action}</Badge>
          </span>
          <span>
            <bdi>{subject}</bdi> <bdi class="quiet">{context.join(" ")}</bdi>
          </span>
          <span class="details">
            <span>{actorOf(leaf)}</span>
            <span>
              <Time at={leaf.at} />
            </span>
          </span>
        </summary>
        <pre>{JSON.stringify(leaf, null, 2)}</pre>
      </details>
    </li>
  );
}
