import test from "ava";
import fc from "fast-check";
import { rounds, SEED } from "../support/soak.js";
import { createAuthors } from "./authors.js";
import { createHost } from "./server-process.js";

test("a server killed under concurrent pushes keeps all that it acknowledged, and never forks its log", async (t) => {
  const host = createHost(t);
  let server = await host.serve();
  const authors = await createAuthors(server);

  const moments = fc.record({ answers: fc.integer({ min: 1, max: 120 }), lateMs: fc.nat(8) });
  for (const { answers, lateMs } of fc.sample(fc.noBias(moments), { seed: SEED, numRuns: rounds(4, 200) })) {
    const victim = server;
    const failures = await authors.pushUntil(victim, (answered) => {
      // Straight after an answer the server is between commits. A little later it may be anywhere.
      if (answered === answers) setTimeout(() => victim.stop("SIGKILL"), lateMs);
      return false;
    });
    t.deepEqual([...new Set(failures.map(({ reason }) => reason))], ["unreachable"], failures.join("\n"));
    await victim.stop("SIGKILL");
    server = await host.serve();
  }
  await authors.requireKept(t, server);

  const env = { RECALL_URL: server.url };
  t.like(await host.machine.run(["audit", "export", "-o", "log"], { env }), { code: 0 });
  await server.stop("SIGKILL");
  t.like(await host.machine.run(["audit", "verify", "log"]), { code: 0 });
  t.like(await host.run("check"), { code: 0 });
});
