import { copyFileSync, rmSync } from "node:fs";
import test from "ava";
import Database from "better-sqlite3";
import { DAY_MS } from "../../src/platform/clock.js";
import { skipFrom } from "../../src/store/version-ids.js";
import { hostOf } from "../support/host.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";

const ways = {
  "a restore": ({ server, host, snapshot }) => server.restart(() => host.succeeds("restore", snapshot)),
  "a restore without the newer database": ({ server, host, snapshot }) =>
    server.restart(() => {
      rmSync(server.dbPath);
      return host.succeeds("restore", snapshot);
    }),
  "copying a snapshot into place": ({ server, snapshot }) =>
    server.restart(() => copyFileSync(snapshot, server.dbPath)),
  "copying a snapshot into place and changing it with no server": ({ server, host, snapshot }) =>
    server.restart(async () => {
      copyFileSync(snapshot, server.dbPath);
      await host.succeeds("forget", "kept", "first0.md", "--yes");
    }),
  "a removal": ({ host }) => host.succeeds("admin", "remove", "lost", "--yes"),
};

async function check(t, lose, { skipAheadMs = 0 } = {}) {
  const server = await startServer(t);
  const [host, { sync }] = [hostOf(t, server), server.root];
  async function write(projectKey, word) {
    const files = Array.from({ length: 100 }, (_, n) => ({
      filePath: `${word}${n}.md`,
      content: `${word} ${n}\n`,
    }));
    await sync.batchPush({ projectKey, files });
    t.is((await sync.search({ text: word, pageSize: 100 })).matches.length, 100);
    return (await sync.listVersions({ projectKey, pageSize: 100 })).versions.map(({ id }) => id);
  }

  await write("kept", "first");
  const snapshot = (await host.json("backup")).path;
  if (skipAheadMs) {
    const db = new Database(server.dbPath);
    db.prepare("UPDATE spent_version_ids SET highest = ?").run(skipFrom(0, Date.now() + skipAheadMs));
    db.close();
  }
  const lost = await write("lost", "second");
  await lose({ server, host, snapshot });
  t.true((await write("kept", "third")).every((id) => id > lost[0]));
  await refused(t, sync.getVersion({ projectKey: "kept", versionId: lost.at(-1) }), "not_found");
}

for (const [name, lose] of Object.entries(ways)) {
  test(`ids go on rising after ${name}, and search finds the new notes`, (t) => check(t, lose));
}

for (const name of ["a restore", "a removal"]) {
  test(`so they do after ${name}, if a wrong clock had sent them ahead`, (t) =>
    check(t, ways[name], { skipAheadMs: 400 * DAY_MS }));
}

test("with a clock that is behind, two histories that go on from one id do not repeat each other", (t) => {
  const last = skipFrom(0, Date.UTC(2028, 0));
  const next = Array.from({ length: 20 }, () => skipFrom(last, 0));
  t.true(next.every((id) => id > last));
  t.true(new Set(next).size > 15);
});

test("an id is at most 13 digits for thirty years", (t) => {
  t.is(String(skipFrom(0, Date.UTC(2057, 0))).length, 13);
});
