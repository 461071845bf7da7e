import { rmSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import test from "ava";
import { findCheckout } from "../../src/agents/claude/checkout.js";
import { findContradictions } from "../../src/agents/review/contradictions.js";
import { findDuplicates } from "../../src/agents/review/duplicates.js";
import { checkIndex, findDeadLinks } from "../../src/agents/review/links.js";
import { linesOf } from "../../src/agents/review/note-lines.js";
import { findStalePaths } from "../../src/agents/review/stale-paths.js";
import { git, write } from "../claude/checkouts.js";
import { tempDir } from "../support/temp.js";

const folder = { dir: "/nowhere", projectKey: "acme/kiln" };

function read(texts) {
  return Object.entries<string>(texts).map(([path, content]) => ({
    folder,
    path,
    filePath: path,
    content,
    lines: linesOf(path, content),
  }));
}

/** What comparing finds, as kinds. A list of texts stands for notes whose names say nothing. */
function compare(texts) {
  const notes = read(
    Array.isArray(texts) ? Object.fromEntries(texts.map((text, at) => [`${at}.md`, text])) : texts,
  );
  const { findings, distinct } = findContradictions(notes);
  return [...findings, ...findDuplicates(notes, distinct)].map(({ kind }) => kind);
}

const saved = (name, description, body) =>
  `---\nname: ${name}\ndescription: ${description}\nmetadata:\n  type: feedback\n---\n\n${body}\n`;

test("sentences that differ in a word, a number or a negation are found", (t) => {
  for (const texts of [
    ["Always install with npm", "Always install with pnpm"],
    ["\uFEFF- Always install with **npm**.\r\n", "Some context. Always install with `pnpm`! It is faster.\n"],
    [
      "In this repository and in all of its packages, always install\nwith npm.",
      "In this repository and in all of its packages,\nalways install with pnpm.",
    ],
    ["Retry failed jobs 3 times.", "Retry failed jobs 5 times."],
    ["Cached responses expire after 5 minutes.", "Cached responses expire after 10 minutes."],
    ["Jest is the test runner.", "Vitest is the test runner."],
    ["Immer npm verwenden.", "Immer pnpm verwenden."],
    ["The timeout is 30 seconds.\nThe timeout is 60 seconds."],
    ["The release manager is Zoe\u0308.", "The release manager is Rene\u0301."],
    ["Always use npm.", "Always use pnpm."],
    ["Use tabs for indentation.", "Use spaces for indentation."],
    ["Use Node 20.", "Use Node 22."],
    ["The dev server listens on port 3000.", "The dev server listens on port 3001."],
    ["The request timeout is 30 seconds.", "The request timeout is 60 seconds."],
    ["Backups are kept for 7 days.", "Backups are kept for 30 days."],
    ["Deploys go out on Tuesdays.", "Deploys go out on Thursdays."],
    ["The user prefers short answers.", "The user prefers detailed answers."],
    ["The code freeze starts on 2027-03-05.", "The code freeze starts on 2027-03-12."],
    ["Always squash commits before merging.", "Never squash commits before merging."],
    ["Mock the database in tests.", "Don't mock the database in tests."],
    ["Force-push to main.", "Do not force-push to main."],
    ["Never use more than 4 workers.", "Never use more than 8 workers."],
    ["npm is the package manager here.", "pnpm is the package manager here."],
    ["安装依赖时总是使用npm。", "安装依赖时总是使用pnpm。"],
    ["Зависимости всегда ставим через npm.", "Зависимости всегда ставим через pnpm."],
    ["- Always install with npm\n- Keep commits small\n- Always install with pnpm\n"],
    {
      "feedback_use_npm.md": saved(
        "use-npm",
        "Always install with npm",
        "Always install with npm.\n\n**Why:** CI does.",
      ),
      "feedback_use_pnpm.md": saved("use-pnpm", "Always install with pnpm", "Always install with pnpm."),
    },
  ])
    t.deepEqual(compare(texts), ["contradiction"], JSON.stringify(texts));
});

test("notes that say nearly the same are found, once each", (t) => {
  const fact =
    "Integration tests must hit a real Postgres database, since a mocked one hid a broken migration.";
  for (const texts of [
    [saved("no-mocks", "No mocks", fact), saved("real-db", "Use the real database", fact)],
    [
      fact,
      "The integration tests have to hit the real Postgres database, because mocking it hid broken migrations.",
    ],
    [`${fact} Run them before pushing.`, `${fact} Run them before merging.`],
    ["Run the linter before every commit.", "Before every commit, run the linter!\r\n"],
    ["每次发布之前先备份数据库，然后用pnpm构建。", "每次发布之前都要先备份数据库，然后再用pnpm构建。"],
  ])
    t.deepEqual(compare(texts), ["duplicate"], JSON.stringify(texts));
  t.deepEqual(compare(Array(40).fill(fact)), Array(39).fill("duplicate"));
});

test("sentences that are alike and agree are left alone", (t) => {
  const times = (count, text) => Array.from({ length: count }, (_, at) => text(at));
  for (const texts of [
    ["The staging server listens on port 8080.", "The production server listens on port 8080."],
    ["Never commit the lockfile by hand.", "Never commit the changelog by hand."],
    ["Never install with npm.", "Always install with pnpm."],
    ["Use the retry wrapper for uploads.", "Use the retry wrapper for downloads."],
    ["Fixed the flaky login test in 1.2.", "Fixed the flaky login test in 1.3."],
    ["The details are in PR 120.", "The details are in PR 134."],
    ["The discussion is in #120.", "The discussion is in #134."],
    ["More on this is in [[kilns]].", "More on this is in [[glazes]]."],
    ["# Web\nRuns on port 3000.", "# API\nRuns on port 8000."],
    ["**Current status:** in review", "**Current status:** in progress"],
    [
      "A renamed copy is set aside if it is unchanged. Any other copy\nstays.",
      "Nothing else in that folder is read. Any other path\nis refused.",
    ],
    ["Last updated: 2027-01-04", "Last updated: 2027-02-11"],
    ["The user confirmed this on 2027-01-04.", "The user confirmed this on 2027-02-11."],
    ["The code is in src/kiln.ts.", "The code is in src/glaze.ts."],
    ["To build the app:\n```\nnpm run build web\n```", "For the docs site:\n```\nnpm run build docs\n```"],
    ["| web | node | 20 | alpine |", "| web | node | 22 | alpine |"],
    ["## Web\nAlways build with vite.\n## API\nAlways build with esbuild."],
    ["- Retry it after 5 seconds\n- Retry it after 10 seconds"],
    [
      `[recall-clash: two versions; keep what is true, delete the markers]\nAlways fire to cone 6.\n[recall-clash: or]\nAlways fire to cone 7.\n[recall-clash: end]\n`,
    ],
    { "2027-01-04.md": "All 120 tests pass on main.", "2027-01-05.md": "All 124 tests pass on main." },
    {
      "staging-db.md": "This is about staging.\nBackups are kept for 7 days.",
      "production-db.md": "This is about production.\nBackups are kept for 30 days.",
    },
    times(5, (at) => `The service listens on port 80${at}0.`),
    times(300, (at) => `Customer ${at} is billed monthly by invoice, and their contact is person${at}.`),
  ])
    t.deepEqual(compare(texts), [], JSON.stringify(texts).slice(0, 200));
});

const DISPUTES = [
  ["Always install with npm.", "Always install with pnpm."],
  ["Node version is 20.", "Node version is 22."],
  ["Use 20 workers.", "Use 22 workers."],
  ["Deploy on Tuesdays.", "Deploy on Fridays."],
  ["Squash commits before merging.", "Don't squash commits before merging."],
  ["Mock the clock in tests.", "Don't mock the clock in tests."],
  ["The default branch is main.", "The default branch is release."],
  ["Bugs are tracked in Shortcut.", "Bugs are tracked in YouTrack."],
  ["Always deploy with kamal.", "Always deploy with capistrano."],
  ["Use Celery for background jobs.", "Use Dramatiq for background jobs."],
  ["Use single quotes.", "Use double quotes."],
  ["Release tags are signed.", "Release tags are unsigned."],
];
const sideOf = (side, count = DISPUTES.length) =>
  DISPUTES.slice(0, count)
    .map((pair) => pair[side])
    .join("\n");

test("more disagreement never means fewer findings", (t) => {
  for (const titles of [
    ["", ""],
    ["# Team process", "# How the team works"],
    ["# Database setup", "# Database tips"],
  ]) {
    for (let count = 1; count <= DISPUTES.length; count++) {
      const texts = titles.map((title, side) => `${title}\n${sideOf(side, count)}`);
      t.deepEqual(compare(texts), Array(count).fill("contradiction"), texts[0]);
    }
  }
  const countIn = (texts) => compare(texts).filter((kind) => kind === "contradiction").length;
  t.is(countIn(["npm", "pnpm", "yarn", "bun"].map((tool) => `Always install with ${tool}.`)), 6);
  t.is(countIn([...Array(20).fill("Always install with npm."), "Always install with pnpm."]), 1);
  t.is(countIn([...Array(20).fill("Always sign commits."), "Never sign commits."]), 1);
});

test("notes about two things of a kind are left alone, however little or much they differ", (t) => {
  for (const openings of [
    { "staging.md": "", "production.md": "" },
    { "dev/db.md": "", "prod/db.md": "" },
    { "billing-service.md": "", "search-service.md": "" },
    { "a.md": "# Customer Acme", "b.md": "# Customer Globex" },
    { "a.md": "# Tools\n## On macOS", "b.md": "# Setup\n## Windows" },
    { "a.md": saved("a", "Web package", ""), "b.md": saved("b", "API package", "") },
    { "acme.md": "Acme pays by card.", "globex.md": "We signed Globex in the spring." },
  ]) {
    for (const count of [1, DISPUTES.length]) {
      const notes = Object.entries(openings).map(([path, text], side) => [
        path,
        `${text}\n${sideOf(side, count)}`,
      ]);
      t.deepEqual(compare(Object.fromEntries(notes)), [], JSON.stringify(openings));
    }
  }
});

test("two words that do not exclude each other are no rivals", (t) => {
  for (const [form, ...words] of [
    ["Always run the _ before committing.", "tests", "linter"],
    ["The tests need _ running.", "Redis", "Docker"],
    ["**How to apply:** whenever writing a _ message.", "commit", "log"],
    ["Run `pnpm _` before pushing.", "build", "lint"],
    ["Run the _ tests before a release.", "e2e", "a11y"],
    ["The library supports Python _.", "3.11", "3.12"],
    ["The user prefers _ answers.", "concise", "direct"],
    ["Always use _.", "pathlib", "dataclasses"],
    ["Use _ for tests.", "Docker", "Vitest"],
    ["Check the layout in _.", "Safari", "Firefox"],
    ["Always start subjects with a _.", "verb", "capital"],
    ["Log errors with _.", "context", "structlog"],
    ["Review _ changes twice.", "public", "private"],
    ["The importer is _.", "slow", "fragile"],
  ])
    t.deepEqual(compare(words.map((word) => form.replace("_", word))), [], form);
});

test("an index lists a note by a link, a mention or a smaller index, and a link in code is none", (t) => {
  const notes = read({
    "MEMORY.md": [
      '- [A](a%20b.md "title") — see [[Other_Name]], and `debugging.md`.',
      "- [Old](archive/index.md), [plan](plan(2).md#top)",
      "Details are in memory/patterns.md.",
      "<!-- - [Draft](draft.md) -->",
      "- [Gone](gone.md)",
    ].join("\n"),
    "a b.md": "See [c](c.md), `[x](x.md)` and [[nothing]].\nThat is all.\n```\n[y](y.md)\n```",
    "named.md": "---\nname: other-name\n---\n",
    "archive/index.md": "# Old\n- [Kiln](kiln.md)",
    ...Object.fromEntries(
      ["archive/kiln", "plan(2)", "debugging", "patterns", "c"].map((name) => [`${name}.md`, ""]),
    ),
  });
  t.like(checkIndex(folder, notes), [{ kind: "unlisted", places: [{ path: "c.md" }] }, undefined]);
  t.like(findDeadLinks(notes, []), [
    { target: "gone.md", places: [{ line: 5 }] },
    { target: "[[nothing]]" },
    undefined,
  ]);
});

test("a path is stale if the checkout once had it, and the note does not know that it is gone", (t) => {
  const [home, top] = [tempDir(t), tempDir(t)];
  const [kept, gone] = [
    ["src/app.ts", "packages/web/src/page.ts", "dist/.keep", "lib/moved.ts"],
    [
      "scripts/déploy.sh",
      "webpack.config.js",
      "src/moved.ts",
      "src/auth/session.ts",
      "src/old/gone.ts",
      "src/main.ts",
      "src/tool.js",
      "src/index.ts",
      "dist/bundle.js",
    ],
  ];
  for (const path of [...kept, ...gone, "Makefile.inc"]) write(join(top, path), path);
  write(join(top, ".gitignore"), "dist/*.js\n");
  git(home, top, "init");
  git(home, top, "add", "--force", ".");
  git(home, top, "commit", "-m", "first");
  git(home, top, "rm", ...gone);
  git(home, top, "commit", "-m", "second");
  rmSync(join(top, "Makefile.inc"));
  const checkout = findCheckout(top);
  const staleIn = (text) =>
    findStalePaths(read({ "a.md": text }), checkout).findings.map(
      (found) => "target" in found && found.target,
    );

  for (const [text, path] of [
    ["Release with `./scripts/déploy.sh --prod`.", "scripts/déploy.sh"],
    ["The helpers are in scripts/.", "scripts/"],
    ["Aliases are set in `webpack.config.js`", "webpack.config.js"],
    ["Flags are in Makefile.inc.", "Makefile.inc"],
    ["Auth (src/auth/session.ts:42) checks it.", "src/auth/session.ts"],
    ["Start from src/old/gone.ts, then read on.", "src/old/gone.ts"],
    [`See [the code](${checkout.top}/src/moved.ts#L3).`, "src/moved.ts"],
    ["入口在src/main.ts里。", "src/main.ts"],
    ["Run this:\n```sh\nnode src\\tool.js\n```", "src/tool.js"],
  ])
    t.deepEqual(staleIn(text), [path], text);
  for (const text of [
    "The entry is `src/app.ts`, and the page is `src/page.ts` in the web package.",
    "The build writes dist/bundle.js.",
    "Branch from origin/main as feature/login; use @types/node, and/or CI/CD, with Node.js.",
    "See https://example.com/src/docs.html, /etc/nginx/nginx.conf, ~/src/a.ts and ../other/src/a.ts.",
    "Tests are `src/**/*.test.ts`, one for each `src/<name>/index.ts` or `src/{a,b}.ts`, such as `src/foo.ts`.",
    "`scripts/déploy.sh` was removed; releases go through CI.",
    "The parser will live in src/parser.ts.",
    "The logic is in `moved.ts`.",
    "Do not add a src/index.ts barrel.",
    "Imports say `src/app.js`, and your own settings go in `src/local.json`.",
    "The infra repo (acme/infra) has `scripts/déploy.sh`.",
    "Releases use `scripts/déploy.sh` in the acme/ops repository.",
    "## Upstream\nThe bug is in src/main.ts.",
  ])
    t.deepEqual(staleIn(text), [], text);
  t.deepEqual(staleIn("From the repo root, add routes to src/main.ts in this repo."), ["src/main.ts"]);

  git(home, home, "clone", "--depth=1", pathToFileURL(top).href, "shallow");
  const limitsIn = (dir) =>
    findStalePaths(read({ "a.md": "See src/main.ts." }), findCheckout(dir)).limits.join();
  t.is(limitsIn(top), "");
  t.regex(limitsIn(join(home, "shallow")), /this clone is shallow/);
  t.regex(limitsIn(tempDir(t)), /no git history/);
});
