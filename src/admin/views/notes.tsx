import { useLayoutEffect, useState } from "preact/hooks";
import { api } from "../api.js";
import { SearchInput } from "../components/fields.js";
import { Badge, Page, Time } from "../components/layout.js";
import { ListCard, Row } from "../components/list.js";
import { count } from "../format.js";
import { usePages } from "../pages.js";
import { filterHref, go, href, noteHref, replace, useParam } from "../route.js";
import { Files } from "./files.js";

/** Every project, or the files of one, with a search that reaches as far. */
export function Notes({ projectKey }: { projectKey?: string }) {
  const text = useParam("q");
  const matches = text && <Matches key={text} text={text} projectKey={projectKey} />;
  return projectKey ? (
    <Page
      title={projectKey}
      trail={[["Notes", "#/notes"]]}
      actions={
        <a class="button" href={href(["sessions"], { project: projectKey })}>
          Its sessions
        </a>
      }
    >
      <SearchBox label="Search this project" text={text} />
      {matches || <Files projectKey={projectKey} />}
    </Page>
  ) : (
    <Page title="Notes" about="What your agents remember, project by project.">
      <SearchBox label="Search all notes" text={text} />
      {matches || <Projects />}
    </Page>
  );
}

function Projects() {
  const pages = usePages(["projects"], "projects", api.sync.listProjects);
  return (
    <ListCard
      title="Projects"
      pages={pages}
      empty={[
        "folder",
        "No notes yet",
        <>
          <a href="#/">Connect a machine</a>, and its projects appear here.
        </>,
      ]}
    >
      {({ projectKey, fileCount, deletedCount, clashCount, lastUpdatedAt }) => (
        <Row
          key={projectKey}
          icon="folder"
          title={projectKey}
          href={href(["notes", projectKey])}
          badges={clashCount > 0 && <Badge tone="warn">{count(clashCount, "clash", "clashes")}</Badge>}
          details={[
            count(fileCount, "note"),
            deletedCount > 0 && `${deletedCount} deleted`,
            <Time key="changed" label="Changed" at={lastUpdatedAt} />,
          ]}
        />
      )}
    </ListCard>
  );
}

function SearchBox({ label, text }: { label: string; text: string }) {
  const [typed, setTyped] = useState(text);
  // Back and Forward change the search under the box.
  useLayoutEffect(() => setTyped(text), [text]);
  return (
    <search>
      <form
        class="toolbar"
        onSubmit={(event) => {
          event.preventDefault();
          go(filterHref({ q: typed.trim() }));
        }}
      >
        <SearchInput
          aria-label={label}
          placeholder={label}
          value={typed}
          onInput={({ currentTarget: { value } }) => {
            setTyped(value);
            if (!value) replace(filterHref({ q: "" }));
          }}
        />
        <button type="submit">Search</button>
      </form>
    </search>
  );
}

function Matches({ text, projectKey }: { text: string; projectKey?: string }) {
  const pages = usePages(["matches", text, projectKey], "matches", (page) =>
    api.sync.search({ text, projectKey, ...page }),
  );
  return (
    <ListCard
      title="Matches"
      pages={pages}
      empty={["search", "Nothing found", "No note holds all of those words."]}
    >
      {(match) => (
        <Row
          key={noteHref(match)}
          icon="note"
          title={match.filePath}
          href={noteHref(match, { line: match.lines[0]?.number.toString() })}
          details={[match.projectKey]}
        >
          {match.lines.map((line) => (
            <a key={line.number} class="excerpt" href={noteHref(match, { line: `${line.number}` })}>
              <span class="quiet">{line.number}</span>
              <span>{marked(line.text, text)}</span>
            </a>
          ))}
        </Row>
      )}
    </ListCard>
  );
}

/** Marks the words that the search matched: it ignores case and accents, and takes a word's start. */
function marked(line: string, text: string) {
  const WORD = /([\p{L}\p{N}\p{M}]+)/gu;
  const fold = (word: string) => word.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  const sought = (text.match(WORD) ?? []).map(fold);
  return line.split(WORD).map((part, index) =>
    sought.some((word) => fold(part).startsWith(word)) ? (
      <mark key={index} class="warn">
        {part}
      </mark>
    ) : (
      part
    ),
  );
}
