import { render } from "preact";
import { useEffect, useErrorBoundary } from "preact/hooks";
import { checkSession, sessionStatus, signedOutBecause, token } from "./api.js";
import { Form } from "./components/form.js";
import { Icon, type IconName } from "./components/icon.js";
import { Page } from "./components/layout.js";
import { Notices, Toast } from "./components/notices.js";
import { Loaded, Problem } from "./components/states.js";
import { signOut } from "./credentials.js";
import { keepFocusInPlace } from "./focus.js";
import { useLoad } from "./load.js";
import { type Route, route } from "./route.js";
import { Audit } from "./views/audit.js";
import { Approve, Devices } from "./views/devices.js";
import { Jobs } from "./views/jobs.js";
import { Note } from "./views/note.js";
import { Notes } from "./views/notes.js";
import { Overview } from "./views/overview.js";
import { Passkeys } from "./views/passkeys.js";
import { Authkeys, Tokens } from "./views/secrets.js";
import { SignIn } from "./views/sign-in.js";

/** Each part of the page, with the first path segments that belong to it. The first of them is its link. */
const SECTIONS: [label: string, icon: IconName, paths: string[]][] = [
  ["Overview", "overview", [""]],
  ["Notes", "note", ["notes"]],
  ["Devices", "device", ["devices", "approve", "authkeys", "tokens"]],
  ["Jobs", "merge", ["jobs"]],
  ["Audit", "shield", ["audit"]],
  ["Passkeys", "key", ["passkeys"]],
];

function App() {
  const [status, bearer] = [sessionStatus.use(), token.use()];
  if (!status) return <Starting />;
  return (
    <>
      {status.session || bearer ? <Frame /> : <SignIn status={status} />}
      <Toast />
    </>
  );
}

function Starting() {
  return (
    <main class="grid sign-in">
      <Loaded load={useLoad(["session"], checkSession)}>{() => null}</Loaded>
    </main>
  );
}

function Frame() {
  const here = route.use();
  useEffect(() => signedOutBecause.set(undefined), []);
  return (
    <div class="frame">
      <header class="masthead">
        <a class="brand" href="#/">
          <img src="admin/icon.svg" alt="" />
          Recall
        </a>
        <nav aria-label="Sections">
          {SECTIONS.map(([label, icon, paths]) => (
            <a
              key={label}
              href={`#/${paths[0]}`}
              aria-current={paths.includes(here.path[0] ?? "") ? "page" : undefined}
            >
              <Icon name={icon} />
              {label}
            </a>
          ))}
        </nav>
        <Form submit="Sign out" tone="plain" notDone="You are still signed in." run={signOut} />
      </header>
      <main class="grid">
        <Notices />
        <View key={JSON.stringify(here.path)} {...here} />
      </main>
    </div>
  );
}

function View({ path: [section, first, second], query }: Route) {
  const [fault] = useErrorBoundary();
  if (fault) return <Problem error={fault} />;

  switch (section) {
    case undefined:
      return <Overview />;
    case "notes":
      if (first && second) return <Note projectKey={first} filePath={second} query={query} />;
      return <Notes projectKey={first} query={query} />;
    case "devices":
      return <Devices />;
    case "approve":
      return <Approve userCode={first ?? ""} />;
    case "authkeys":
      return <Authkeys />;
    case "tokens":
      return <Tokens />;
    case "jobs":
      return <Jobs state={query.get("state") || undefined} />;
    case "audit":
      return <Audit query={query} />;
    case "passkeys":
      return <Passkeys />;
    default:
      return (
        <Page title="No such page" about="The link may have been cut short." trail={[["Overview", "#/"]]} />
      );
  }
}

keepFocusInPlace();
render(<App />, document.body);
