import { join } from "node:path";
import test from "ava";
import { findProject } from "../../src/agents/claude/project.js";
import { parseRemote } from "../../src/agents/git/remote-url.js";
import { isSameRepository } from "../../src/protocol/remotes.js";
import { checkoutAt, fakeMachine, write } from "./checkouts.js";

test("every way to clone a repository gives one path", (t) => {
  for (const url of [
    "git@git.example:acme/kiln.git",
    "git.example:/acme/kiln",
    "https://u:pw@git.example/Acme/kiln/",
    "https://u:p/w@d@git.example/acme/kiln.git/",
    "https://git.example/acme/kiln.git?token=pw",
    "ssh://git@git.example:2222/acme/kiln",
    "ssh://git@[::1]:2222/acme/kiln",
    "http://proxy@127.0.0.1:40001/git/acme/kiln",
  ]) {
    t.is(parseRemote(url, "/w").path, "acme/kiln", url);
  }
  t.is(parseRemote("https://me@dev.azure.com/corp/My%20App/_git/api", "/w").path, "corp/my app/api");
  t.is(parseRemote("git@ssh.dev.azure.com:v3/corp/app/api", "/w").path, "corp/app/api");
  t.deepEqual(parseRemote("../kiln.git", "/srv/git/copy"), { host: "", path: "srv/git/kiln" });
});

test("the key is the last two segments, and the project keeps the whole path", (t) => {
  const machine = fakeMachine(t);
  const app = checkoutAt(join(machine.home, "app"), "git@git.example:Corp/payments/backend/api.git");
  t.like(findProject(app, machine), {
    key: "backend/api",
    remote: "corp/payments/backend/api",
    pause: undefined,
  });
});

test("checkouts with no remote get keys that differ by path and by machine", (t) => {
  const machine = fakeMachine(t);
  const [one, two] = ["a/app", "b/app"].map((path) => checkoutAt(join(machine.home, path)));
  const { key } = findProject(one, machine);
  t.regex(key, /^local:app-[0-9a-f]{8}$/);
  t.not(findProject(two, machine).key, key);
  t.not(findProject(one, { ...machine, name: "desktop" }).key, key);
});

test("a shorthand from insteadOf is expanded", (t) => {
  const machine = fakeMachine(t);
  write(join(machine.home, ".gitconfig"), '[url "git@git.example:acme/"]\ninsteadOf = work:');
  t.is(findProject(checkoutAt(join(machine.home, "app"), "work:kiln"), machine).key, "acme/kiln");
});

test("every address of a repository on Azure DevOps gives one host and path", (t) => {
  const machine = fakeMachine(t);
  write(join(machine.home, ".ssh/config"), "Host azure\n  HostName ssh.dev.azure.com\n");
  const spellings = {
    "corp/my proj/repo": [
      "https://corp@dev.azure.com/corp/My%20Proj/_git/repo",
      "https://dev.azure.com/corp/My%20Proj/A%20Team/_git/_optimized/repo",
      "git@ssh.dev.azure.com:v3/corp/My%20Proj/repo",
      "ssh://git@ssh.dev.azure.com:22/v3/corp/My%20Proj/repo",
      "azure:v3/corp/My%20Proj/repo",
      "https://corp.visualstudio.com/My%20Proj/_git/repo",
      "https://corp.visualstudio.com/DefaultCollection/My%20Proj/_git/repo",
      "corp@vs-ssh.visualstudio.com:v3/corp/My%20Proj/repo",
      "ssh://corp@vs-ssh.visualstudio.com:22/DefaultCollection/My%20Proj/_ssh/repo",
      "ssh://corp@corp.visualstudio.com:22/My%20Proj/_git/repo",
    ],
    "corp/été/été": [
      "https://dev.azure.com/corp/_git/%C3%89t%C3%A9",
      "https://corp.visualstudio.com/DefaultCollection/_git/Été",
      "git@ssh.dev.azure.com:v3/corp/%C3%89t%C3%A9/%C3%89t%C3%A9",
    ],
  };
  for (const [remote, urls] of Object.entries(spellings)) {
    for (const url of urls) {
      const project = findProject(checkoutAt(join(machine.home, "app"), url), machine);
      t.like(project, { host: "dev.azure.com", remote }, url);
      const earlier = { host: "", path: parseRemote(url, "/w").path };
      if (!url.includes("Team")) t.true(isSameRepository(earlier, project.remotes.origin), url);
    }
  }
});

test("an alias, a port or another way in is not another host", (t) => {
  const machine = fakeMachine(t);
  const config = "Host Hub\n  HostName ssh.github.com\nHost git.corp.test\n  HostName 10.0.0.5\n";
  write(join(machine.home, ".ssh/config"), config);
  const hosts = {
    "Hub:a/b": "github.com",
    "ssh://git@ssh.github.com:443/a/b": "github.com",
    "https://www.GitHub.com./a/b": "github.com",
    "ssh://git@altssh.gitlab.com:443/a/b": "gitlab.com",
    "ssh://git@git.corp.test:7999/a/b": "git.corp.test",
    "http://proxy@127.0.0.1:40001/git/a/b": undefined,
    "http://local_proxy@127.0.0.1:40001/git/a/b": undefined,
    "http://localhost:3000/a/b": "localhost",
    "http://127.0.0.1:3000/git/a/b": undefined,
    "ssh://git@localhost:2222/a/b": "localhost",
    "ssh://git@[::1]:2222/a/b": "localhost",
  };
  for (const [url, host] of Object.entries(hosts))
    t.like(findProject(checkoutAt(join(machine.home, "app"), url), machine), { host, key: "a/b" }, url);
});
