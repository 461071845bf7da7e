import { useErrorBoundary } from "preact/hooks";
import type { IconName } from "./components/icon.js";
import { Page } from "./components/layout.js";
import { Problem } from "./components/states.js";
import type { Route } from "./route.js";
import { Approve } from "./views/approve.js";
import { Audit } from "./views/audit.js";
import { ClashList } from "./views/clash-list.js";
import { Devices } from "./views/devices.js";
import { Jobs } from "./views/jobs.js";
import { Note } from "./views/note.js";
import { Notes } from "./views/notes.js";
import { Overview } from "./views/overview.js";
import { Passkeys } from "./views/passkeys.js";
import { People } from "./views/people.js";
import { Authkeys, Tokens } from "./views/secrets.js";
import { Session, Sessions } from "./views/sessions.js";
import { Undo } from "./views/undo.js";

/** Each part of the page, with the first path segments that belong to it. The first of them is its link. */
export const SECTIONS: [label: string, icon: IconName, paths: string[]][] = [
  ["Overview", "overview", [""]],
  ["Notes", "note", ["notes", "clashes"]],
  ["Sessions", "session", ["sessions", "undo"]],
  ["Devices", "device", ["devices", "approve", "authkeys", "tokens", "people"]],
  ["Jobs", "merge", ["jobs"]],
  ["Audit", "shield", ["audit"]],
  ["Passkeys", "key", ["passkeys"]],
];

export function View({ path: [section, first, second] }: Route) {
  const [fault] = useErrorBoundary();
  if (fault) return <Problem error={fault} />;

  switch (section) {
    case undefined:
      return <Overview />;
    case "notes":
      if (first && second) return <Note projectKey={first} filePath={second} />;
      return <Notes projectKey={first} />;
    case "clashes":
      return <ClashList />;
    case "sessions":
      return first ? <Session id={first} /> : <Sessions />;
    case "undo":
      return <Undo />;
    case "devices":
      return <Devices />;
    case "approve":
      return <Approve userCode={first ?? ""} />;
    case "authkeys":
      return <Authkeys />;
    case "tokens":
      return <Tokens />;
    case "people":
      return <People />;
    case "jobs":
      return <Jobs />;
    case "audit":
      return <Audit />;
    case "passkeys":
      return <Passkeys />;
    default:
      return (
        <Page title="No such page" about="The link may have been cut short." trail={[["Overview", "#/"]]} />
      );
  }
}
