import test from "ava";
import { merge } from "../../src/merge/index.js";
import { assertNotes, note } from "./notes.js";

const STAGING = "## Staging¶- Safe to wipe the database";
const PRODUCTION = "## Production¶- Needs two approvals";
const BOTH = `${STAGING}¶¶${PRODUCTION}`;
const RULE = "- Never run the seed script here";

/** For each container, how it is written around its lines. */
const CONTAINERS = {
  section: (...lines) => `## Production¶${lines.map((line) => `- ${line}`).join("¶")}`,
  "underlined section": (...lines) => `Production¶----------¶${lines.join("¶")}`,
  "list item": (...lines) => `- Production¶${lines.map((line) => `  - ${line}`).join("¶")}`,
  "labelled list": (...lines) => `Never:¶${lines.map((line) => `- ${line}`).join("¶")}`,
  quote: (...lines) => lines.map((line) => `> ${line}`).join("¶"),
  callout: (...lines) => `> [!WARNING]¶${lines.map((line) => `> ${line}`).join("¶")}`,
  fence: (...lines) => `\`\`\`sh¶${lines.join("¶")}¶\`\`\``,
  "tilde fence": (...lines) => `~~~¶${lines.join("¶")}¶~~~`,
  "indented code block": (...lines) => lines.map((line) => `    ${line}`).join("¶"),
  table: (...lines) => `| Task |¶|-|¶${lines.map((line) => `| ${line} |`).join("¶")}`,
  "details element": (...lines) => `<details>¶<summary>Old</summary>¶¶${lines.join("¶")}¶¶</details>`,
  comment: (...lines) => `<!--¶${lines.join("¶")}¶-->`,
};

for (const [name, around] of Object.entries(CONTAINERS)) {
  test(`a line keeps the ${name} that the other side removed`, (t) => {
    const [base, added, expected] = [["a", "b"], ["a", "b", "new"], ["new"]].map(
      (lines) => `Intro.¶¶${around(...lines)}`,
    );
    assertNotes(t, base, "Intro.", added, expected);
    assertNotes(t, base, added, "Intro.", expected);
  });
}

/** Title, then base, stored, incoming and expected. */
const CASES = [
  [
    "equal lines in two sections are two lines",
    BOTH,
    `${STAGING}¶- Needs the VPN¶¶${PRODUCTION}`,
    `${BOTH}¶- Needs the VPN`,
    `${STAGING}¶- Needs the VPN¶¶${PRODUCTION}¶- Needs the VPN`,
  ],
  [
    "equal lines under two items are two lines",
    "- a¶- b",
    "- a¶  - x¶- b",
    "- a¶- b¶  - x",
    "- a¶  - x¶- b¶  - x",
  ],
  [
    "a line follows its renamed section",
    BOTH,
    BOTH.replace("Production", "Live"),
    `${BOTH}¶${RULE}`,
    `${BOTH.replace("Production", "Live")}¶${RULE}`,
  ],
  [
    "a line follows its moved section",
    BOTH,
    `${PRODUCTION}¶¶${STAGING}`,
    `${BOTH}¶${RULE}`,
    `${PRODUCTION}¶${RULE}¶¶${STAGING}`,
  ],
  [
    "a line does not join the section that replaced its own",
    "## Staging host¶- Wipe it",
    "## Live host¶- Ask first",
    "## Staging host¶- Wipe it¶- Seed it",
    "## Live host¶- Ask first¶## Staging host¶- Seed it",
  ],
  [
    "a line stays above a heading that the other side put in",
    "## A¶- a¶- b",
    "## A¶- a¶## B¶- b",
    "## A¶- a¶- b¶- c",
    "## A¶- a¶- c¶## B¶- b",
  ],
  [
    "a subsection stays in its section",
    "## A¶a",
    "## A¶a¶## B¶b",
    "## A¶a¶### Sub¶s",
    "## A¶a¶### Sub¶s¶## B¶b",
  ],
  [
    "repeated headings are told apart by their lines",
    "## Day¶- a¶## Day¶- b",
    "## Day¶- b",
    "## Day¶- a¶## Day¶- b¶- c",
    "## Day¶- b¶- c",
  ],
  ["a new title is over the other side's lines too", "- a", "# Notes¶¶- a", "- a¶- b", "# Notes¶¶- a¶- b"],
  ["a new label is over the whole list", "- a", "Steps:¶- a", "- a¶- b", "Steps:¶- a¶- b"],
  ["a line follows its moved paragraph", "a¶b¶¶x¶y¶z", "x¶y¶z¶¶a¶b", "a¶new¶b¶¶x¶y¶z", "x¶y¶z¶¶a¶new¶b"],
  [
    "a line that the sides moved to two sections clashes",
    "## A¶- a¶- x¶## B¶- b¶## C¶- c",
    "## A¶- a¶## B¶- b¶- x¶## C¶- c",
    "## A¶- a¶## B¶- b¶## C¶- c¶- x",
    "## A¶- a¶## B¶- b¶«- x‖»¶## C¶- c¶«‖- x»",
  ],
  [
    "prose does not run on from the other side's item",
    "Intro.",
    "Intro.¶- a",
    "Intro.¶More.",
    "Intro.¶More.¶- a",
  ],
  [
    "prose stays out of a fence that the other side left open",
    "a",
    "a¶```¶code",
    "a¶prose",
    "a¶prose¶```¶code",
  ],
  ["the newest item at the top of a list is first", "- a", "- s¶- a", "- i¶- a", "- i¶- s¶- a"],
  [
    "a new item takes the list's new bullet and indent",
    "- a¶  - b",
    "* a¶    * b",
    "- a¶  - b¶  - c",
    "* a¶    * b¶    * c",
  ],

  [
    "inserted steps are numbered in their authors' order",
    "1. a¶2. b¶3. c¶4. d",
    "1. a¶2. x¶3. b¶4. c¶5. d",
    "1. a¶2. b¶3. c¶4. y¶5. d",
    "1. a¶2. x¶3. b¶4. c¶5. y¶6. d",
  ],
  ["lazy numbers stay lazy", "1. a¶1. b", "1. a¶1. x¶1. b", "1. a¶1. b¶1. y", "1. a¶1. x¶1. b¶1. y"],
  ["steps with brackets count too", "1) a¶2) b", "1) x¶2) a¶3) b", "1) a¶2) b¶3) y", "1) x¶2) a¶3) b¶4) y"],
  [
    "numbers that do not count are left alone",
    "3. a¶7. b",
    "3. a¶5. x¶7. b",
    "3. a¶7. b¶12. y",
    "3. a¶5. x¶7. b¶12. y",
  ],
  [
    "renumbering does not save a removed step",
    "1. a¶2. b¶3. c",
    "1. a¶2. c",
    "1. x¶2. a¶3. b¶4. c",
    "1. x¶2. a¶3. c",
  ],
  [
    "steps count on across code",
    "1. a¶```¶x¶```¶2. b",
    "1. a¶```¶x¶```¶2. n¶3. b",
    "1. a¶```¶x¶```¶2. b¶3. z",
    "1. a¶```¶x¶```¶2. n¶3. b¶4. z",
  ],
  [
    "what is under step 9 moves in with 10",
    "8. a¶9. b¶   - sub",
    "8. a¶9. x¶10. b¶    - sub",
    "8. a¶9. b¶   - sub¶   - new",
    "8. a¶9. x¶10. b¶    - sub¶    - new",
  ],
  [
    "one step in two positions is two steps",
    "1. a¶2. b",
    "1. test¶2. a¶3. b",
    "1. a¶2. b¶3. test",
    "1. test¶2. a¶3. b¶4. test",
  ],
  [
    "two orders of steps clash",
    "1. a¶2. b¶3. c",
    "1. b¶2. a¶3. c",
    "1. a¶2. c¶3. b",
    "«1. b¶2. a¶3. c‖1. a¶2. c¶3. b»",
  ],

  [
    "rows that each side added and realigned make one table",
    "| Name | Port |¶| ---- | ---: |¶| api  |   80 |¶| db   | 5432 |¶| web  |  443 |",
    "| Name  | Port |¶| ----- | ---: |¶| api   |   80 |¶| db    | 5432 |¶| web   |  443 |¶| cache | 6379 |",
    "| Name      | Port |¶| --------- | ---: |¶| api       |   80 |¶| db        | 5432 |¶| web       |  443 |¶| scheduler |    9 |",
    "| Name      | Port |¶| --------- | ---: |¶| api       |   80 |¶| db        | 5432 |¶| web       |  443 |¶| cache     | 6379 |¶| scheduler |    9 |",
  ],
  [
    "padding does not save a removed row",
    "| k |¶|-|¶| a |¶| b |",
    "| k |¶|-|¶| a |",
    "| k   |¶| --- |¶| a   |¶| b   |",
    "| k   |¶| --- |¶| a   |",
  ],
  [
    "neighbouring cells merge, and so does alignment",
    "| k | v | w |¶|-|-|-|¶| a | 1 | 2 |",
    "| k | v | w |¶|-|-:|-|¶| a | 5 | 2 |",
    "| k | v | w |¶|-|-|-|¶| a | 1 | 7 |",
    "| k | v | w |¶|-|-:|-|¶| a | 5 | 7 |",
  ],
  [
    "a new row's cells stay in their columns",
    "| k | v |¶|-|-|¶| a | 1 |",
    "| k | who | v |¶|-|-|-|¶| a | me | 1 |",
    "| k | v |¶|-|-|¶| a | 1 |¶| b | 2 |",
    "| k | who | v |¶|-|-|-|¶| a | me | 1 |¶| b |  | 2 |",
  ],
  [
    "each side can add a column",
    "| k |¶|-|¶| a |",
    "| k | s |¶|-|-|¶| a | 1 |",
    "| k | i |¶|-|-|¶| a | 2 |",
    "| k | s | i |¶|---|---|---|¶| a | 1 | 2 |",
  ],
  [
    "writing in a removed column clashes",
    "| k | v |¶|-|-|¶| a | 1 |",
    "| k |¶|-|¶| a |",
    "| k | v |¶|-|-|¶| a | 2 |",
    "«| k |¶|-|¶| a |‖| k | v |¶|-|-|¶| a | 2 |»",
  ],
  [
    "a clash of one cell is of whole rows",
    "| k | v |¶|-|-|¶| a | 1 |¶| b | 1 |",
    "| k | v |¶|-|-|¶| a | 2 |¶| b | 1 |",
    "| k | v |¶|-|-|¶| a | 3 |¶| b | 1 |",
    "| k | v |¶|-|-|¶«| a | 2 |‖| a | 3 |»¶| b | 1 |",
  ],

  [
    "new functions keep a brace each",
    "```¶f()¶```",
    "```¶f()¶g() {¶  x¶}¶```",
    "```¶f()¶h() {¶  y¶}¶```",
    "```¶f()¶g() {¶  x¶}¶h() {¶  y¶}¶```",
  ],
  [
    "a clash in code is wholly inside the fence",
    "```¶port=1¶run¶```",
    "```¶port=2¶run¶```",
    "```¶port=3¶run¶```",
    "```¶«port=2‖port=3»¶run¶```",
  ],
  [
    "a clash of a fence's first line holds whole fences",
    "```¶run¶```",
    "```sh¶run¶```",
    "```bash¶run¶```",
    "«```sh¶run¶```‖```bash¶run¶```»",
  ],
  [
    "equal code stays under each of two introductions",
    "Top.",
    "Top.¶¶To build, run¶```¶make¶```",
    "Top.¶¶To test, run¶```¶make¶```",
    "Top.¶¶To build, run¶```¶make¶```¶¶To test, run¶```¶make¶```",
  ],
  [
    "wrapping a paragraph anew is no edit",
    "The build runs all of the tests before each¶deploy and keeps a cache of packages.",
    "The build runs all of the tests¶before each deploy and keeps a¶cache of packages.",
    "The build runs all of the tests before each¶release and keeps a cache of packages.",
    "The build runs all of the tests¶before each release and keeps a¶cache of packages.",
  ],
];

for (const [title, ...notes] of CASES) test(title, (t) => assertNotes(t, ...notes));

test("a subsection whose heading would no longer be above it clashes", (t) => {
  const [base, stored, incoming] = ["## A¶- a", "### A¶- a", "## A¶- a¶### Sub¶- s"].map(note);
  t.deepEqual(merge({ base, stored, incoming }), {
    content: note("«### A¶- a‖## A¶- a¶### Sub¶- s»"),
    clashes: 1,
  });
});

test("a line taken out of a section that the other side removed is a clash, and is not lost", (t) => {
  const [base, stored, incoming] = [BOTH, STAGING, `${STAGING}¶- Needs two approvals`].map(note);
  t.deepEqual(merge({ base, stored, incoming }), {
    content: note(`${STAGING}¶«‖- Needs two approvals»`),
    clashes: 1,
  });
});

test("long sections that nobody touched keep their bytes, and still hold their place", (t) => {
  const long = (name) => `## ${name}¶¶${`- ${name} has a fact that takes up some room  ¶`.repeat(8)}¶---¶¶`;
  const [a, b] = [long("A"), long("B")];
  assertNotes(t, `${a}${b}## C¶- c`, `${b}${a}## C¶- c`, `${a}${b}## C¶- c¶- d`, `${b}${a}## C¶- c¶- d`);
  assertNotes(t, `${a}## C¶wait 1`, `${a}## C¶wait 2`, `${a}## C¶wait 3`, `${a}## C¶«wait 2‖wait 3»`);
});
