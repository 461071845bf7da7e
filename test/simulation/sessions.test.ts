// The ledger does not know who wrote a line. Here sessions take turns on the machines of two people, whose syncs are cut
// off and whose sessions are undone. At the end each line must be blamed on its writer, and be there unless it was
// removed or undone.
import test from "ava";
import { createDevice, NETWORK, syncAll } from "../support/device.js";
import { addMember } from "../support/people.js";
import { startServer } from "../support/server.js";
import { tagsIn } from "./lines.js";
import { createRandom } from "./random.js";
import { SEEDS } from "./seeds.js";

const STEPS = 50;
const PATHS = ["kiln.md", "glaze.md"];
const TEAM = "team:acme/kiln";

class Fault extends Error {}

async function play(t, seed) {
  const [random, server] = [createRandom(seed), await startServer(t)];
  const member = await addMember(server, "colleague");
  const folders = [
    ["", server.root, TEAM],
    ["", server.root, TEAM],
    ["colleague", member, TEAM],
    ["", server.root, "acme/kiln"],
    ["colleague", member, member.key("acme/kiln")],
  ].map(([person, { sync: client }, projectKey], at) => {
    const device = createDevice(server, { name: `d${at}`, client, projectKey });
    return { ...device, person, client, projectKey };
  });
  /** By tag: the session, person and key that a line was written by and in, and the session that removed it. */
  const lines = new Map();
  const [undone, trace] = [new Set(), []];
  let generation = 0;

  /** A person's sessions span the team's notes and their own. The last of each three is the person's own hand. */
  function edit(folder, change) {
    const turn = random.below(3);
    const session = turn === 2 ? "" : `${folder.person || "owner"}-${generation}-${turn}-session`;
    const path = random.pick(PATHS);
    const text = change(folder.read(path).split(/(?<=\n)/), session).join("");
    if (session) folder.writeAs(session, path, text);
    else folder.write(path, text);
    trace.push(`  ${session || "by hand"}: ${path} ${tagsIn(text)}`);
  }

  async function sync(folder, options) {
    let hasCrashed = false;
    async function overNetwork(proceed) {
      if (random.chance(0.1)) throw new Fault();
      const answer = await proceed();
      if (random.chance(0.1)) throw new Fault();
      return answer;
    }
    function around(step, proceed) {
      hasCrashed ||= random.chance(0.02);
      if (hasCrashed) throw new Fault();
      return NETWORK.includes(step) ? overNetwork(proceed) : proceed();
    }
    await folder.sync({ around, ...options }).catch((error) => {
      if (!(error instanceof Fault)) throw error;
      trace.push("  cut off");
    });
  }

  const acts = {
    adds: (folder) =>
      edit(folder, (text, session) => {
        const tag = `t${lines.size}`;
        lines.set(tag, { session, person: folder.person, projectKey: folder.projectKey });
        return text.toSpliced(2 + random.below(text.length - 1), 0, `- ${tag}\n`);
      }),
    // Only a line that every machine has, and that nobody else removes, so that its fate is one session's doing.
    async removes(folder) {
      await syncAll(...folders, ...folders);
      edit(folder, (text, session) => {
        const tag = random.pick(tagsIn(text.join("")).filter((tag) => !("removedBy" in lines.get(tag))));
        if (tag) lines.get(tag).removedBy = session;
        return text.filter((line) => line !== `- ${tag}\n`);
      });
    },
    syncs: (folder) => sync(folder),
    sends: (folder) => sync(folder, { sendOnly: true }),
    async undoes({ client, person }) {
      const theirs = [...lines.values()].flatMap(({ session, removedBy }) => [session, removedBy]);
      const session = random.pick(theirs.filter((name) => name?.startsWith(person || "owner")));
      if (!session) return;
      await syncAll(...folders);
      await client.undoSession({ session });
      undone.add(session);
      generation++;
      trace.push(`  ${session}`);
    },
  };
  const odds = [10, 1, 3, 3, 1].map((weight, at) => [weight, Object.keys(acts)[at]]);

  for (const folder of folders) for (const path of PATHS) folder.write(path, `# ${path}\n\n`);
  await syncAll(...folders);
  for (let step = 0; step < STEPS; step++) {
    const [folder, act] = [random.pick(folders), random.weighted(odds)];
    trace.push(`${folder.name} ${act}`);
    await acts[act](folder);
  }
  await syncAll(...folders, ...folders);
  return { folders, lines, undone, trace };
}

for (const seed of SEEDS) {
  test.serial(`each line keeps its writer, and an undo takes only its own, seed ${seed}`, async (t) => {
    const { folders, lines, undone, trace } = await play(t, seed);
    const isThere = ({ session, removedBy }) =>
      !undone.has(session) && (removedBy === undefined || undone.has(removedBy));
    for (const { client, projectKey, read } of folders) {
      const expected = [...lines].filter(([, line]) => line.projectKey === projectKey && isThere(line));
      const blames = await Promise.all(PATHS.map((filePath) => client.blame({ projectKey, filePath })));
      const blamed = blames.flatMap(({ lines }) => lines).filter(({ text }) => tagsIn(text).length > 0);
      t.deepEqual(
        blamed.map(({ text, session, person }) => `${text} ${session} ${person}`).sort(),
        expected.map(([tag, { session, person }]) => `- ${tag} ${session} ${person}`).sort(),
        trace.join("\n"),
      );
      t.deepEqual(PATHS.map(read).flatMap(tagsIn).sort(), expected.map(([tag]) => tag).sort());
    }
  });
}
