import { kindOfKey } from "../client/folder-kinds.js";
import { shownPath } from "../client/home/state-file.js";
import { searchNotes } from "../client/workspace/history.js";
import { INDEX, onServer, readTexts } from "../client/workspace/workspace.js";
import { summaryOf } from "../merge/summary.js";
import { printable } from "../platform/text.js";
import { isUnspaced, termsOf } from "../protocol/terms.js";
import { type Call, foldersOf, withCaveat } from "./call.js";

const MAX_MATCHES = 10;
const MAX_LINES = 5;
const MAX_LINE_CHARACTERS = 240;
const MIN_STEM_LETTERS = 4;

interface Match {
  heading: string;
  lines: { number: number; text: string }[];
}

export async function search(call: Call, text: string): Promise<string> {
  const matches = call.failure ? searchDisk(call, text) : await searchServer(call, text);
  const blocks = matches
    .slice(0, MAX_MATCHES)
    .map(({ heading, lines }) =>
      [heading, ...lines.map(({ number, text }) => `  ${number}: ${text}`)].map(printable).join("\n"),
    );
  if (matches.length > MAX_MATCHES)
    blocks.push(`[These are the best ${MAX_MATCHES}. More notes hold some of the words.]`);
  return withCaveat(
    call,
    blocks.join("\n") ||
      `No note matches. Try other words, or call read_note with ${INDEX} for the list of notes.`,
  );
}

async function searchServer(call: Call, text: string): Promise<Match[]> {
  const folders = foldersOf(call);
  const projectKeys = call.searchAll ? [] : folders.map(({ projectKey }) => projectKey);
  // More than are shown, since some are left out below.
  const { items } = await searchNotes(onServer(call.workspace.env, ""), text, 3 * MAX_MATCHES, {
    anyWord: true,
    projectKeys,
  });
  return items.flatMap(({ projectKey, filePath, lines }) => {
    const folder = folders.find((folder) => folder.projectKey === projectKey);
    if (folder) return { heading: shownPath(folder, filePath), lines };
    // The other kinds of key are no projects: they hold instructions, or notes for another machine.
    if (!call.searchAll || kindOfKey(projectKey)) return [];
    return { heading: `${filePath} in the project ${projectKey}, which read_note cannot open`, lines };
  });
}

const termsIn = (text: string) => [...new Set(termsOf(text))];

/** For want of stems, a word also counts as the start of a longer one, unless it is so short that it starts many. */
function holds(terms: string[], word: string): boolean {
  const mayStart = word.length >= MIN_STEM_LETTERS || isUnspaced(word);
  return terms.some((term) => (mayStart ? term.startsWith(word) : term === word));
}

/** Stands in while the server is away. It counts a word for more the fewer notes hold it. */
function searchDisk(call: Call, question: string): Match[] {
  const notes = foldersOf(call).flatMap((folder) =>
    [...readTexts(call.workspace, folder)].map(([filePath, text]) => {
      const path = shownPath(folder, filePath);
      return {
        path,
        text,
        terms: termsIn(`${path} ${text}`),
        summary: termsIn(`${path} ${summaryOf(text).description}`),
      };
    }),
  );
  const words = termsIn(question)
    .map((word) => ({ word, holders: notes.filter(({ terms }) => holds(terms, word)).length }))
    .filter(({ holders }) => holders > 0)
    .map(({ word, holders }) => ({ word, weight: Math.log(1 + notes.length / holders) }));
  const scoreOf = (terms: string[]) =>
    words.reduce((sum, { word, weight }) => sum + (holds(terms, word) ? weight : 0), 0);
  const best = <Item>(items: Item[], most: number, score: (item: Item) => number) =>
    items
      .map((item) => ({ item, score: score(item) }))
      .filter(({ score }) => score > 0)
      .sort((one, other) => other.score - one.score)
      .slice(0, most)
      .map(({ item }) => item);

  return best(notes, MAX_MATCHES + 1, ({ terms, summary }) => scoreOf(terms) + scoreOf(summary)).map(
    ({ path, text }) => {
      const lines = text.split(/\r?\n/).map((text, at) => ({ number: at + 1, text }));
      return {
        heading: path,
        lines: best(lines, MAX_LINES, ({ text }) => scoreOf(termsIn(text)))
          .sort((one, other) => one.number - other.number)
          .map(({ number, text }) => ({ number, text: text.slice(0, MAX_LINE_CHARACTERS).toWellFormed() })),
      };
    },
  );
}
