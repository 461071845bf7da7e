import { render } from "preact";
import { useEffect } from "preact/hooks";
import { checkSession, sessionStatus, signedOutBecause, token } from "./api.js";
import { Form } from "./components/form.js";
import { Icon } from "./components/icon.js";
import { Secrets } from "./components/new-secret.js";
import { Notices, Toast } from "./components/notices.js";
import { Loaded } from "./components/states.js";
import { signOut } from "./credentials.js";
import { keepFocusInPlace } from "./focus.js";
import { abandonLoads, useLoad } from "./load.js";
import { route } from "./route.js";
import { SECTIONS, View } from "./sections.js";
import { SignIn } from "./views/sign-in.js";

function App() {
  const [status, bearer] = [sessionStatus.use(), token.use()];
  if (!status) return <Starting />;
  return (
    <>
      {status.session || bearer ? <Frame /> : <SignIn status={status} />}
      <Secrets />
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
  // What was asked with one credential is no answer for the next.
  useEffect(() => abandonLoads, []);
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
              <span>{label}</span>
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

keepFocusInPlace();
render(<App />, document.body);
