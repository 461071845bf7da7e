import type { File, Version } from "../../../gen/recall/v1/file_pb.js";
import { api, SOURCE_ENV } from "../api.js";
import { Ask } from "../components/dialog.js";
import { Diff } from "../components/diff.js";
import { Badge, Card, Tabs, Time } from "../components/layout.js";
import { ListCard, Row } from "../components/list.js";
import { Loaded } from "../components/states.js";
import { reasonOf } from "../errors.js";
import { exactTime, size, writer } from "../format.js";
import { useLoad } from "../load.js";
import { usePages } from "../pages.js";
import { go, type NoteRef, noteHref } from "../route.js";

const KINDS: Record<string, string> = {
  append: "Append",
  merge: "Merge",
  restore: "Restore",
  delete: "Delete",
  sent: "As sent",
};
const SHOWS = [
  ["What changed", ""],
  ["Against now", "now"],
  ["Full text", "text"],
] as const;

/** Finds a version, or the newest, together with the file as it was before it. */
async function loadVersion(note: NoteRef, id: string | undefined) {
  let version: Version | undefined;
  let earlier: Version | undefined;
  let pageToken = "";
  do {
    const page = await api.sync.listVersions({ ...note, pageSize: 200, pageToken });
    for (const candidate of page.versions) {
      if (version && candidate.kind !== "sent") earlier ??= candidate;
      else if (!id || `${candidate.id}` === id) version ??= candidate;
    }
    pageToken = page.nextPageToken;
  } while (pageToken && !earlier);
  if (!version) throw new Error("This note has no such version. Choose one from the list.");

  const textOf = async ({ id }: Version) =>
    (await api.sync.getVersion({ projectKey: note.projectKey, versionId: id })).content;
  const unlessForgotten = (error: unknown) => (reasonOf(error) === "forgotten" ? "" : Promise.reject(error));
  const [text, before = ""] = await Promise.all([
    textOf(version),
    earlier && textOf(earlier).catch(unlessForgotten),
  ]);
  return { version, text, before };
}

export function History({ note, file, query }: { note: NoteRef; file: File; query: URLSearchParams }) {
  const [id, show] = [query.get("version") ?? undefined, query.get("show") ?? ""];
  const pages = usePages(
    ["versions", note],
    "versions",
    (page) => api.sync.listVersions({ ...note, ...page }),
    { pageSize: 10 },
  );
  const opened = useLoad(["version", note, id], () => loadVersion(note, id));
  const link = (version: string | undefined, show: string) =>
    noteHref(note, { view: "history", version, show });

  return (
    <div class="grid history">
      <ListCard title="Versions" pages={pages} empty={["note", "No versions", "None is kept."]}>
        {(version) => (
          <Row
            key={`${version.id}`}
            title={writer(version)}
            href={link(`${version.id}`, show)}
            selected={version.id === opened.value?.version.id}
            badges={version.kind !== "sent" && version.seq === file.seq && <Badge tone="good">Current</Badge>}
            details={[
              <Time key="at" at={version.createdAt} />,
              KINDS[version.kind],
              version.renamedFrom && `Renamed from ${version.renamedFrom}`,
              version.kind !== "delete" && size(version.sizeBytes),
            ]}
          />
        )}
      </ListCard>
      <Loaded load={opened}>
        {({ version, text, before }) => (
          <Card
            key={`${version.id}`}
            title={exactTime(version.createdAt)}
            actions={
              text !== undefined &&
              version.sha256 !== file.sha256 && <Restore note={note} versionId={version.id} />
            }
          >
            <Tabs
              label="Version"
              links={SHOWS.map(([label, value]) => [label, link(id, value)])}
              current={link(id, show)}
            />
            {show === "text" ? (
              <pre>{text}</pre>
            ) : (
              <Diff before={show === "now" ? (file.content ?? "") : before} after={text ?? ""} />
            )}
          </Card>
        )}
      </Loaded>
    </div>
  );
}

function Restore({ note, versionId }: { note: NoteRef; versionId: bigint }) {
  async function run() {
    await api.sync.restoreFile({ ...note, versionId, sourceEnv: SOURCE_ENV });
    go(noteHref(note, { view: "history" }));
  }
  return (
    <Ask
      label="Restore this version"
      prominent
      title="Restore this version?"
      submit="Restore"
      done="Version restored"
      run={run}
    >
      <p>It becomes the note's text on every machine. The text that it replaces stays in the history.</p>
    </Ask>
  );
}
