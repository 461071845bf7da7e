import { useEffect, useRef } from "preact/hooks";
import type { File, Version } from "../../../gen/recall/v1/file_pb.js";
import { api } from "../api.js";
import { Ask } from "../components/dialog.js";
import { Diff } from "../components/diff.js";
import { Badge, Card, Tabs, Time } from "../components/layout.js";
import { NumberedText } from "../components/lines.js";
import { ListCard, Row } from "../components/list.js";
import { Loaded } from "../components/states.js";
import { reasonOf } from "../errors.js";
import { exactTime, shortSession, size, writer } from "../format.js";
import { reload, useLoad } from "../load.js";
import { usePages } from "../pages.js";
import { go, hrefWith, type NoteRef, noteHref, sessionHref, useParam } from "../route.js";
import { findVersion, restore } from "../versions.js";

/** A plain write has no label. */
const KINDS: Record<string, [label: string, description?: string]> = {
  append: ["Append"],
  merge: ["Merge"],
  restore: ["Restore", "A restore"],
  undo: ["Undo", "An undo"],
  delete: ["Delete"],
  sent: ["As sent", "A text as it was sent, which never became the note"],
};
const SHOWS = [
  ["What changed", ""],
  ["Against now", "now"],
  ["Full text", "text"],
] as const;

/** Which version the URL opens: by its id, by the leaf that recorded it, or else the newest. */
interface Sought {
  id: string;
  seq: string;
}

interface Opened {
  version: Version;
  /** Missing for a delete. */
  text?: string;
  /** The text that its writer started from. Missing if that has been erased. */
  base?: string;
}

async function loadVersion(note: NoteRef, { id, seq }: Sought): Promise<Opened> {
  const version = await findVersion(note, (version) =>
    id ? `${version.id}` === id : !seq || `${version.seq}` === seq,
  );
  if (!version) throw new Error("This note has no such version. Choose one from the list.");

  const textOf = async (versionId: bigint) =>
    (await api.sync.getVersion({ projectKey: note.projectKey, versionId })).content;
  const { baseVersionId } = version;
  const [text, base] = await Promise.all([
    textOf(version.id),
    baseVersionId === undefined
      ? ""
      : textOf(baseVersionId).then(
          (base) => base ?? "",
          (error) => (reasonOf(error) === "forgotten" ? undefined : Promise.reject(error)),
        ),
  ]);
  return { version, text, base };
}

export function History({ note, file }: { note: NoteRef; file: File }) {
  const sought = { id: useParam("version"), seq: useParam("seq") };
  const isChosen = Boolean(sought.id || sought.seq);
  const pages = usePages(
    ["versions", note, `${file.seq}`],
    "versions",
    (page) => api.sync.listVersions({ ...note, ...page }),
    {
      pageSize: 10,
    },
  );
  const opened = useLoad(
    ["version", note, sought, file.forgottenAt, !isChosen && `${file.seq}`],
    () => loadVersion(note, sought),
    { pollMs: false, keepPrevious: true },
  );

  // The list and the note are asked for apart. Were the note the older, its version would pass for the current one.
  const newestSeq = pages.value?.find(({ kind }) => kind !== "sent")?.seq ?? 0n;
  const isBehind = newestSeq > file.seq && !file.renamedTo;
  useEffect(() => void (isBehind && reload()), [isBehind]);

  // On a phone the list is below the version, where a tap would seem to do nothing.
  const detail = useRef<HTMLDivElement>(null);
  const shownId = isChosen && !opened.isPrevious && (opened.value?.version.id ?? opened.error);
  useEffect(() => {
    if (!shownId) return;
    detail.current?.focus({ preventScroll: true });
    detail.current?.querySelector("header, .problem")?.scrollIntoView({ block: "nearest" });
  }, [shownId]);

  return (
    <div class="grid history">
      <div class="grid" ref={detail} tabIndex={-1}>
        <Loaded load={opened}>
          {(opened) => <VersionCard key={`${opened.version.id}`} note={note} file={file} {...opened} />}
        </Loaded>
      </div>
      <ListCard title="Versions" pages={pages} empty={["note", "No versions", "None is kept."]}>
        {(version) => (
          <Row
            key={`${version.id}`}
            title={writer(version)}
            href={hrefWith({ version: `${version.id}`, seq: undefined, "text-page": undefined })}
            selected={version.id === opened.value?.version.id}
            badges={
              !isBehind &&
              pages.number === 1 &&
              version.kind !== "sent" &&
              version.seq === newestSeq && <Badge tone="good">Current</Badge>
            }
            details={[
              <Time key="at" at={version.createdAt} />,
              KINDS[version.kind]?.[0],
              version.renamedFrom && `Renamed from ${version.renamedFrom}`,
              version.sha256 && size(version.sizeBytes),
            ]}
          />
        )}
      </ListCard>
    </div>
  );
}

function VersionCard({ note, file, version, text, base }: Opened & { note: NoteRef; file: File }) {
  const show = useParam("show");
  const before = show === "now" ? (file.content ?? "") : base;
  return (
    <Card
      title={`${writer(version)}, ${exactTime(version.createdAt)}`}
      actions={
        text !== undefined &&
        version.sha256 !== file.sha256 &&
        !file.renamedTo && <Restore note={note} file={file} version={version} />
      }
    >
      <p class="about quiet">
        {describe(version)}{" "}
        {version.session && (
          <>
            Session <a href={sessionHref(version)}>{shortSession(version.session)}</a>.
          </>
        )}
      </p>
      <Tabs
        label="Version"
        links={SHOWS.map(([label, show]) => [label, hrefWith({ show })])}
        current={hrefWith({ show })}
      />
      {show === "text" ? (
        text === undefined ? (
          <p class="padded quiet">A delete has no text.</p>
        ) : (
          <NumberedText text={text} />
        )
      ) : before === undefined ? (
        <p class="padded quiet">
          The text that it was made from has been erased. Read the full text instead.
        </p>
      ) : (
        <Diff key={show} before={before} after={text ?? ""} />
      )}
    </Card>
  );
}

function describe({ kind, baseVersionId }: Version): string {
  if (kind === "merge") return "The result of a merge, compared with what the note held before.";
  if (kind === "delete") return "This deleted the note.";
  const base =
    baseVersionId === undefined
      ? "made from no earlier version"
      : "compared with the text that it was made from";
  return `${KINDS[kind]?.[1] ?? "An edit"}, ${base}.`;
}

function Restore({ note, file, version }: { note: NoteRef; file: File; version: Version }) {
  async function run(_: unknown, pushId: string) {
    await restore(note, file, version, pushId);
    go(noteHref(note, { view: "history" }));
  }
  return (
    <Ask
      label="Restore this version"
      prominent
      title="Restore this version?"
      submit="Restore"
      notDone="Nothing was restored."
      run={run}
    >
      <p>It becomes the note's text on every machine. The text that it replaces stays in the history.</p>
    </Ask>
  );
}
