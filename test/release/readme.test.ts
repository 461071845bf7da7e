import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import test from "ava";
import { createMachine } from "../support/cli.js";
import { RECALL_SERVER } from "../support/host.js";
import { output, testWith } from "../support/programs.js";

testWith("curl", "the README's examples run in order, and print what they say", async (t) => {
  const machine = createMachine(t);
  // What `npm start` ends in.
  const server = machine.start(["--port", "0"], { program: RECALL_SERVER });
  const [, port] = await server.printed(/serving at \S+:(\d+),/);
  const readme = readFileSync("README.md", "utf8").replaceAll(":8787", `:${port}`);
  const [start, ...blocks] = readme.matchAll(/^```(sh|js)\n(.*?)^```/gms);
  t.is(start[2], "npm start\n");

  const runInCheckout = (program) => `(cd "$CHECKOUT" && node --input-type=module) <<'END'\n${program}END\n`;
  const script = blocks
    .map(([, language, code]) => (language === "js" ? runInCheckout(code) : code))
    .join("");
  const env = { ...machine.env, CHECKOUT: process.cwd() };
  const printed = await output("/bin/sh", ["-ec", script], { env, cwd: machine.home });

  const promises = [...readme.matchAll(/ prints: (.*)/g)].map(([, text]) => text);
  t.not(promises.length, 0);
  promises.reduce((from, text) => {
    t.true(printed.includes(text, from), `${text} in:\n${printed}`);
    return printed.indexOf(text, from) + text.length;
  }, 0);
});

test("the demo ends with both edits, the history and a checkpoint", async (t) => {
  const printed = await output(process.execPath, ["dist/scripts/demo.js"]);
  t.regex(printed, /Deploy on Thursdays, from the release branch\..*merge.*Checkpoint: \d+:/s);
});

test("every link between the docs leads to a file, and to a heading there", (t) => {
  const pages = [
    "README.md",
    "CHANGELOG.md",
    "deploy/README.md",
    ...readdirSync("docs").map((name) => `docs/${name}`),
  ];
  const anchorsIn = (page) =>
    readFileSync(page, "utf8")
      .match(/(?<=^#+ ).*/gm)
      .map((title) =>
        title
          .toLowerCase()
          .replace(/[^\w -]/g, "")
          .replaceAll(" ", "-"),
      );
  const dead = pages
    .filter((page) => page.endsWith(".md"))
    .flatMap((page) => {
      const prose = readFileSync(page, "utf8").replace(/```.*?```|`[^`\n]*`/gs, "");
      return [...prose.matchAll(/\]\((?!https:)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, file, anchor]) => {
        const target = file ? join(dirname(page), file) : page;
        return existsSync(target) && (!anchor || anchorsIn(target).includes(anchor)) ? [] : `${page} ${link}`;
      });
    });
  t.deepEqual(dead, []);
});

test("every file that the architecture page names exists, and has what the page finds in it", (t) => {
  const page = readFileSync("docs/architecture.md", "utf8");
  const named = [...page.matchAll(/(?:`(\w+)` in )?`([\w-]+\/[\w/-]*(?:\.ts)?)`/g)].filter(([, , path]) =>
    /\/$|\.ts$/.test(path),
  );
  const wrong = named.filter(([, name, path]) => {
    const file = path.startsWith("test/") || path === "src/" || path === "gen/" ? path : `src/${path}`;
    return !existsSync(file) || (name && !readFileSync(file, "utf8").includes(name));
  });
  t.true(named.length > 30);
  t.deepEqual(
    wrong.map(([text]) => text),
    [],
  );
});
