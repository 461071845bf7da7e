import { readFileSync } from "node:fs";
import { join } from "node:path";
import { noteOf, openStream, projectKey } from "../support/notes.js";
import { testWith } from "../support/programs.js";
import { TOKEN } from "../support/server.js";
import { rounds } from "../support/soak.js";
import { createHost } from "./server-process.js";
import { verify } from "./verify.js";

/** Each name that a trace shows leaving on a socket, and whether it had been synced to the write-ahead log by then. */
function* namesSent(trace) {
  const [written, synced] = [new Set(), new Set()];
  for (const line of trace.split("\n")) {
    const [, call, target] = /^(\w+)\(\d+<(\S+?)>[,)]/.exec(line) ?? [];
    const names = line.match(/traced-\d+-\w+\.md/g) ?? [];
    if (target?.startsWith("TCP:")) yield* names.map((name) => ({ name, synced: synced.has(name) }));
    if (!target?.endsWith("recall.db-wal")) continue;
    for (const name of names) written.add(name);
    if (/^f(data)?sync$/.test(call) && line.endsWith("= 0")) {
      for (const name of written) synced.add(name);
      written.clear();
    }
  }
}

// A kill cannot show this: what the server wrote but never synced outlives it in the kernel's cache.
testWith("strace", "a write is synced to disk before any client hears of it", async (t, strace) => {
  const host = createHost(t);
  const trace = join(host.machine.home, "trace");
  const calls = "trace=write,writev,sendto,sendmsg,pwrite64,fsync,fdatasync";
  const server = await host.serve([strace, "-D", "-yy", "-s", "65536", "-e", calls, "-o", trace]);
  const grpc = server.client({ token: TOKEN }, { protocol: "grpc" });
  await openStream(t, (options) => grpc.sync.watch({ projectKey }, options))();

  const ways = {
    connect: (filePath) => noteOf(server.root, filePath).push("text"),
    grpc: (filePath) => noteOf(grpc, filePath).push("text"),
    batch: (filePath) => grpc.sync.batchPush({ projectKey, files: [{ filePath, content: "text" }] }),
    plain: (file_path) =>
      fetch(`${server.url}/sync`, {
        method: "POST",
        headers: { authorization: `Bearer ${TOKEN}` },
        body: JSON.stringify({ project_key: projectKey, file_path, content: "text" }),
      }),
  };
  const names = [];
  for (let round = 0; round < rounds(5, 200); round++) {
    const pushes = Object.entries(ways).map(([way, push]) => {
      names.push(`traced-${round}-${way}.md`);
      return push(names.at(-1));
    });
    await Promise.all(pushes);
  }
  await verify(t, server);
  await server.stop();

  const sent = [...namesSent(readFileSync(trace, "latin1"))];
  t.deepEqual(new Set(sent.map(({ name }) => name).sort()), new Set(names.sort()));
  t.deepEqual(
    sent.filter(({ synced }) => !synced),
    [],
  );
});
