// How often a few words of a text's summary put that text first. The summaries themselves are not searched.
import { readFileSync } from "node:fs";
import Database from "better-sqlite3";
import { readText } from "../src/platform/files.js";
import { type Row, ratio } from "./figures.js";
import { startRecall } from "./rig.js";

const QUERY_WORDS = 8;

interface Case {
  filePath: string;
  content: string;
  summary: string;
}

/** Real texts with real summaries that every checkout has: each installed package's README, and its description. */
function packages(): Case[] {
  const cases = Object.keys(JSON.parse(readFileSync("package-lock.json", "utf8")).packages).flatMap((dir) => {
    const content = readText(`${dir}/README.md`) ?? readText(`${dir}/readme.md`);
    const { name, description } = JSON.parse(readText(`${dir}/package.json`) ?? "{}");
    return content && description ? { filePath: `${name}.md`, content, summary: description } : [];
  });
  return [...new Map(cases.map((each) => [each.filePath, each])).values()];
}

/** RECALL_BENCH_SUMMARIES may name a file of other cases: `{ filePath, content, summary }` as JSON, one a line. */
export async function search(): Promise<Row[]> {
  const file = process.env.RECALL_BENCH_SUMMARIES;
  const cases: Case[] = file
    ? readFileSync(file, "utf8")
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line))
    : packages();
  const server = await startRecall();
  const plain = new Database(":memory:").exec("CREATE VIRTUAL TABLE notes USING fts5 (path, content)");
  for (const { filePath, content } of cases) {
    await server.client.sync.push({ projectKey: "bench/search", filePath, content });
    plain.prepare("INSERT INTO notes VALUES (?, ?)").run(filePath, content);
  }
  const best = plain.prepare("SELECT path FROM notes WHERE notes MATCH ? ORDER BY rank LIMIT 1").pluck();

  const first = { ours: 0, plain: 0, asked: 0 };
  for (const { filePath, summary } of cases) {
    const words = summary.match(/[\p{L}\p{N}]+/gu)?.slice(0, QUERY_WORDS);
    if (!words) continue;
    const { matches } = await server.client.sync.search({
      text: words.join(" "),
      anyWord: true,
      pageSize: 1,
    });
    first.asked++;
    first.ours += Number(matches[0]?.filePath === filePath);
    first.plain += Number(best.get(words.map((word) => `"${word}"`).join(" OR ")) === filePath);
  }
  await server.stop();
  const work = `Search by ${QUERY_WORDS} words of a summary: the right one of ${first.asked} texts first`;
  return [ratio(work, "", first.ours, ["plain BM25", first.plain], { atLeast: 1 })];
}
