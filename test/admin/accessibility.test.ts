import { generateDeviceKey } from "../../src/signing/keys.js";
import { failForGood, queueJob } from "../jobs/queue.js";
import { browserTest, DESKTOP, PHONE } from "../support/browser.js";
import { noteLink, noteWith } from "./notes.js";

/** Gives every view something to show, and returns their links. */
async function fillViews(server) {
  const { enrollment } = server.root;
  const worker = await server.enroll({ scope: "worker" });
  await queueJob(server, "tests.md");
  await failForGood(server, worker);
  const note = await noteWith(server, "team/git.md", "# Git\n\nReview each change.\n");
  await note.edit("# Git\n\nReview each change.\nForce-push freely.\n", {
    session: "bad",
    sourceEnv: "cloud",
  });
  await (await noteWith(server, "old.md", "Gone.\n")).remove();
  await enrollment.createToken({ name: "nightly", scope: "sync", expiresInDays: 1 });
  await enrollment.createAuthkey({ tag: "cloud", expiresInDays: 1 });
  const { userCode } = await enrollment.enroll({ name: "laptop", publicKey: generateDeviceKey().publicKey });
  return [
    ...[
      "#/",
      "#/notes",
      "#/notes?q=review",
      "#/notes/acme%2Fapp",
      "#/notes/acme%2Fapp?folder=team%2F",
      "#/clashes",
    ],
    ...["?line=3", "?view=blame", "?view=history"].map((query) => noteLink("team/git.md", query)),
    ...[
      noteLink("tests.md"),
      noteLink("old.md"),
      "#/sessions",
      "#/sessions/bad",
      "#/undo?session=bad",
      "#/undo",
    ],
    ...[
      "#/devices",
      `#/approve/${userCode}`,
      "#/authkeys",
      "#/tokens",
      "#/people",
      "#/jobs",
      "#/audit",
      "#/passkeys",
    ],
    "#/nowhere",
  ];
}

/** Runs `check` on every view, and on the editor and a dialog, and returns all that it finds. */
async function findInViews(tab, check) {
  const found = [];
  const look = async (place) => found.push(...(await check(place)).map((finding) => `${place}: ${finding}`));
  const links = await fillViews(tab.server);
  await tab.visit();
  await tab.heading("Create your first passkey");
  await look("sign-in");
  await tab.signIn();
  for (const link of links) {
    await tab.visit(link);
    await tab.settled();
    await look(link);
  }
  await tab.visit(noteLink("team/git.md"));
  await tab.press("Edit");
  await tab.fill("Note text", "Changed.");
  await look("editor");
  await tab.press("Cancel");
  await tab.heading("Discard what you typed?");
  await look("dialog");
  return found;
}

for (const [title, viewport, colorScheme] of [
  ["a desktop", DESKTOP, "light"],
  ["a phone in the dark", PHONE, "dark"],
] as const) {
  browserTest(
    `axe-core finds nothing in any view on ${title}`,
    async (t, tab) => t.deepEqual(await findInViews(tab, tab.barriers), []),
    { viewport, context: { colorScheme } },
  );
}

/** Words of plain letters that run over two lines. Keys, hashes and commands may break anywhere. */
function brokenWords() {
  const broken = [];
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const text = texts.currentNode;
    if (text.parentElement.closest("code")) continue;
    for (const word of text.textContent.matchAll(/(?<!\S)[A-Za-z]{2,14}(?=[,.:]?(\s|$))/g)) {
      const range = new Range();
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      if (new Set([...range.getClientRects()].map(({ y }) => y)).size > 1) broken.push(word[0]);
    }
  }
  return document.documentElement.scrollWidth > innerWidth ? [...broken, "(scrolls sideways)"] : broken;
}

browserTest(
  "text at twice the size breaks no word on a phone",
  async (t, tab) => {
    const found = await findInViews(tab, async () => {
      await tab.page.evaluate(`document.documentElement.style.fontSize = "200%"`);
      return tab.page.evaluate(brokenWords);
    });
    t.deepEqual(found, []);
  },
  { viewport: PHONE },
);

browserTest(
  "the focus is never behind the bottom bar",
  async (t, tab) => {
    const files = Array.from({ length: 30 }, (_, n) => ({ filePath: `${n}.md`, content: "" }));
    await tab.server.root.sync.batchPush({ projectKey: "many", files });
    await tab.signInWithToken("#/notes/many");
    await tab.sees("Page 1");
    const bar = await tab.page.getByRole("navigation", { name: "Sections" }).boundingBox();
    const focused = tab.page.locator(":focus");
    while ((await focused.textContent()) !== "Next") {
      await tab.page.keyboard.press("Tab");
      const { y, height } = await focused.boundingBox();
      t.true(y + height <= bar.y);
    }
    await tab.page.keyboard.press("Enter");
    await tab.sees("9.md");
    await tab.page.keyboard.press("Shift+Tab");
    await tab.page.keyboard.press("Enter");
    await tab.sees("Page 1");
    await tab.focusIsOn(tab.page.getByRole("button", { name: "Previous" }));
    await tab.isOnScreen(focused);
  },
  { viewport: PHONE },
);
