// Writes docs/commands.md from the programs' own help and their settings' schemas. It needs a build.
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { promisify } from "node:util";
import { SETTINGS as SERVER } from "../dist/src/server/config.js";
import { SETTINGS as WORKER } from "../dist/src/worker/config.js";

const PROGRAMS = {
  recall: "dist/bin/recall.cjs",
  "recall-server": "dist/src/cli/recall-server.js",
  "recall-worker": "dist/src/cli/recall-worker.js",
};

/** A hook cannot afford to load a schema, so the client's are listed here. A test holds them to the source. */
const CLIENT = [
  ["RECALL_URL", "The server"],
  ["RECALL_TOKEN", "A bearer token, used in place of this machine's key"],
  ["RECALL_AUTHKEY", "Enrolls the machine at its first sync"],
  ["RECALL_PROJECT_KEY", "The project, in place of the checkout's own"],
  ["RECALL_SOURCE_ENV", "This machine's name"],
  ["RECALL_GLOBAL_NAME", "Whose [notes for all projects](shared-notes.md) to use"],
  [
    "RECALL_SESSION",
    "The [session](sessions.md) that is credited with what a command, the MCP server or the SDK writes",
  ],
  [
    "RECALL_TRUST",
    "[What a repository may name](cloud.md#a-repository-that-names-things) where nobody can confirm it",
  ],
  ["RECALL_ALLOW_CLEARTEXT", "`1` allows `http:` to a host that is not loopback"],
  ["RECALL_HOME", "Where keys, choices and state are kept", "`~/.recall`"],
  ["HTTPS_PROXY", "A proxy to reach the server through"],
  ["NO_PROXY", "The hosts to reach without it"],
  ["NODE_EXTRA_CA_CERTS", "A PEM file with a private certificate authority"],
];

/** The sections for a command and for those under it. */
async function sectionsOf(program, words = []) {
  const args = [PROGRAMS[program], ...words, "--help"];
  const { stdout: help } = await promisify(execFile)(process.execPath, args, { env: {} });
  const lists = help
    .split("\n\n")
    .filter((block) => /^(?!Usage|Arguments|Options|Example)[\w ]+:\n/.test(block));
  const names = lists.flatMap((list) => list.match(/(?<=^ {2})(?!help\b)[a-z][\w-]*/gm) ?? []);
  const text = help.replace(/^ {2}(-h, --help|help \[command\]) .*\n/gm, "").replace("Options:\n\n", "");
  const sections = [
    `${words.length > 0 ? "###" : "##"} ${[program, ...words].join(" ")}\n\n\`\`\`text\n${text}\`\`\``,
  ];
  for (const name of names) sections.push(...(await sectionsOf(program, [...words, name])));
  return sections;
}

function rowsOf({ shape }) {
  return Object.entries(shape).map(([name, schema]) => {
    const value = `${schema.safeParse(undefined).data ?? ""}`;
    return [name, schema.description, schema.meta().default ?? (value && `\`${value}\``)];
  });
}

const tableOf = (title, intro, rows) =>
  [
    `## ${title} settings\n\n${intro}\n\n| Variable | Default | Meaning |\n| --- | --- | --- |`,
    ...rows.map(([name, meaning, fallback = ""]) => `| \`${name}\` | ${fallback} | ${meaning} |`),
  ].join("\n");

const [client, server, worker] = await Promise.all(Object.keys(PROGRAMS).map((name) => sectionsOf(name)));
const page = [
  "# Commands and settings",
  "<!-- Written by scripts/commands-page.js. Change the command or the setting, and run 'npm run generate'. -->",
  "There are three programs: [`recall`](#recall) on each machine, [`recall-server`](#recall-server), and the optional\n" +
    "[`recall-worker`](#recall-worker). Each exits with 0 when it is done, 1 when it failed or needs a person, and 2 for\n" +
    "wrong usage. Settings are environment variables: the [client's](#client-settings), the [server's](#server-settings)\n" +
    "and the [worker's](#worker-settings).",
  tableOf("Client", "A variable beats what `recall connect` saved.", CLIENT),
  tableOf("Server", "A flag beats its variable.", rowsOf(SERVER)),
  tableOf("Worker", "A flag beats its variable.", rowsOf(WORKER)),
  ...[client, server, worker].flat(),
];
writeFileSync("docs/commands.md", `${page.join("\n\n")}\n`);
