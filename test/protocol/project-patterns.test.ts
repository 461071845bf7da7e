import test from "ava";
import { checkPatterns, formatPatterns, parsePatterns } from "../../src/protocol/project-patterns.js";

test("a typed list is understood however it is separated or quoted", (t) => {
  for (const text of [
    "acme/*,other/*",
    "acme/* other/*",
    " acme/* ,\tother/*, ",
    "acme/*; other/*\r\n",
    "acme/*\u00a0other/*",
    `'acme/*' "other/*"`,
    "‘acme/*’，“other/*”",
    "`acme/*`, other/*, acme/*",
  ])
    t.deepEqual(parsePatterns(text), ["acme/*", "other/*"], text);
  t.deepEqual(parsePatterns(" "), []);
});

test("a typed list that may mean something else is refused, and never read as every project", (t) => {
  for (const text of [
    ...[",", " , ;", "''", '" "', "acme/*, ''", "'acme/*", "acme/*'", "'acme/* other/*'", "'a/*,b/*'"],
    ...['["acme/*"]', "acme/{a,b}", "acme/.*", "acme/a|acme/b", "!acme/x", "acme/?", "--project acme/*"],
    "acme/\u200b*",
  ])
    t.throws(() => parsePatterns(text), { name: "Refusal" }, text);
});

test("a list is shown as a text that reads back the same", (t) => {
  const patterns = ["acme/*", "local:/my files/app", "what?", "o'brien/app", "-x", "a;b"];
  t.deepEqual(parsePatterns(formatPatterns(patterns)), patterns);
});

test("one pattern that is plainly several, a URL, or still in its quotes, is refused", (t) => {
  for (const pattern of ["acme/* other/*", "acme/app other/*", "acme/a,acme/b", "'acme/*'", ","])
    t.throws(() => checkPatterns([pattern]), { name: "Refusal" }, pattern);
  for (const address of ["https://git.example/acme/app", "git@git.example:acme/app.git"])
    t.throws(() => checkPatterns([address]), { message: /give its key/ });
  t.notThrows(() => checkPatterns(["My Project *", "* notes"]));
});
