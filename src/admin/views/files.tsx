import { useMemo } from "preact/hooks";
import type { File } from "../../../gen/recall/v1/file_pb.js";
import { api } from "../api.js";
import { Badge, type Links, Tabs, Time } from "../components/layout.js";
import { ListCard, Row } from "../components/list.js";
import { count, writer } from "../format.js";
import { type Load, useLoad } from "../load.js";
import { loadAll, usePagesOf } from "../pages.js";
import { filterHref, href, noteHref, useParam } from "../route.js";

interface Filter {
  label: string;
  keeps(file: File): boolean;
  none: string;
}

const LIVE: Filter = { label: "Current", keeps: (file) => !file.deleted, none: "No notes" };

/** By their name in the URL. */
const FILTERS = new Map<string, Filter>([
  ["", LIVE],
  ["clashes", { label: "Clashes", keeps: (file) => file.clash, none: "No clashes" }],
  ["deleted", { label: "Deleted", keeps: (file) => file.deleted, none: "No deleted notes" }],
]);

/** A note, or a folder with every note below it. A folder's name ends with a slash. */
interface Entry {
  name: string;
  files: File[];
}

/** A project's notes, one folder at a time. */
export function Files({ projectKey }: { projectKey: string }) {
  const [folder, show] = [useParam("folder"), useParam("show")];
  const filter = FILTERS.get(show) ?? LIVE;
  const { value: files, error } = useFiles(projectKey);
  const here = useMemo(() => files?.filter(({ filePath }) => filePath.startsWith(folder)), [files, folder]);
  // Whoever looks for a clash or a deleted note does not know its folder, so those lists are flat.
  const entries = useMemo(
    () => here && entriesOf(here.filter(filter.keeps), folder, filter === LIVE),
    [here, filter],
  );
  const pages = usePagesOf({ value: entries, error });
  const total = here?.filter(filter.keeps).length ?? 0;

  return (
    <>
      <Tabs
        label="Show"
        links={[...FILTERS].map(([show, { label }]) => [label, filterHref({ show })])}
        current={filterHref({ show })}
      />
      {folder && (
        <nav class="trail" aria-label="Folder">
          {trailTo(projectKey, folder, show).map(([label, link]) => (
            <a key={link} href={link}>
              {label}
            </a>
          ))}
        </nav>
      )}
      <ListCard
        title={folder || "Files"}
        pages={pages}
        actions={total > 0 && <span class="quiet">{count(total, "note")}</span>}
        empty={[
          "note",
          filter.none,
          files?.length ? "There are none here." : "This project has none, or its name is misspelt.",
        ]}
      >
        {({ name, files }) =>
          files[0]?.filePath === folder + name ? (
            <FileRow key={name} projectKey={projectKey} name={name} file={files[0]} />
          ) : (
            <FolderRow key={name} link={filterHref({ folder: folder + name })} name={name} files={files} />
          )
        }
      </ListCard>
    </>
  );
}

/** The links to a project and to each folder above a note or a folder. */
export function trailTo(projectKey: string, path: string, show?: string): Links {
  const link = (folder?: string) => href(["notes", projectKey], { folder, show });
  const folders = path.replace(/\/$/, "").split("/").slice(0, -1);
  return [
    [projectKey, link()],
    ...folders.map((name, depth): Links[number] => [name, link(`${folders.slice(0, depth + 1).join("/")}/`)]),
  ];
}

/** Polls for the project's newest version alone, and reads its thousands of files only when that is another. */
function useFiles(projectKey: string): Load<File[]> {
  const newest = useLoad(["newest version", projectKey], async () => {
    const { versions } = await api.sync.listVersions({ projectKey, pageSize: 1 });
    return `${versions[0]?.id}`;
  });
  const files = useLoad(
    ["files", projectKey, newest.value],
    async () =>
      newest.value ? loadAll("files", (page) => api.sync.listFiles({ projectKey, ...page })) : undefined,
    { pollMs: false, keepPrevious: true },
  );
  return { value: files.value, error: newest.error ?? files.error };
}

/** Folders come first. */
function entriesOf(files: File[], folder: string, hasFolders: boolean): Entry[] {
  const entries = new Map<string, Entry>();
  for (const file of files) {
    const rest = file.filePath.slice(folder.length);
    const name = hasFolders ? rest.replace(/\/.+/s, "/") : rest;
    const entry = entries.get(name) ?? { name, files: [] };
    entries.set(name, entry);
    entry.files.push(file);
  }
  return [...entries.values()].sort((a, b) => Number(b.name.endsWith("/")) - Number(a.name.endsWith("/")));
}

function FileRow({ projectKey, name, file }: { projectKey: string; name: string; file: File }) {
  return (
    <Row
      icon="note"
      title={name}
      href={noteHref({ projectKey, ...file })}
      ended={file.renamedTo ? "Renamed" : file.deleted ? "Deleted" : undefined}
      badges={file.clash && <Badge tone="warn">Clash</Badge>}
      details={[
        file.renamedTo && `To ${file.renamedTo}`,
        writer(file),
        <Time key="at" at={file.updatedAt} />,
      ]}
    />
  );
}

function FolderRow({ link, name, files }: Entry & { link: string }) {
  const clashes = files.filter(({ clash }) => clash).length;
  const changedAt = files.reduce((latest, file) => (file.seq > latest.seq ? file : latest)).updatedAt;
  return (
    <Row
      icon="folder"
      title={name}
      href={link}
      badges={clashes > 0 && <Badge tone="warn">{count(clashes, "clash", "clashes")}</Badge>}
      details={[count(files.length, "note"), <Time key="at" label="Changed" at={changedAt} />]}
    />
  );
}
