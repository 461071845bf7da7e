// An agent's memory on the SDK: it saves a fact, lists it in the index, and finds it again.
import { createRecallClient } from "recall-sync";

const recall = createRecallClient({
  url: process.env.RECALL_URL,
  credential: { token: process.env.RECALL_TOKEN },
});
const memory = recall.project("examples/agent", { sourceEnv: "example agent" });

/**
 * Any number of agents may call this at once. Every fact is kept, and its note is listed once.
 * @param {string} topic
 * @param {string} fact
 */
async function remember(topic, fact) {
  await memory.append(`${topic}.md`, `- ${fact}\n`);
  const entry = `- [${topic}](${topic}.md)\n`;
  await memory.update("MEMORY.md", (index) => (index.includes(entry) ? index : entry + index));
}

await Promise.all([
  remember("tests", "The tests need Docker."),
  remember("tests", "Run them with pnpm test."),
  remember("deploys", "Deploy from the release branch."),
]);

// What an agent would put in its prompt: the index, and the lines that bear on its task.
console.log(await memory.read("MEMORY.md"));
for (const { path, lines } of await memory.search("docker")) {
  for (const { text } of lines) console.log(`${path}: ${text}`);
}

recall.close();
