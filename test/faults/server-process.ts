import { join, resolve } from "node:path";
import { createRecallClient } from "../../src/sdk/index.js";
import { createMachine } from "../support/cli.js";
import { TOKEN } from "../support/server.js";

const program = resolve("dist/src/cli/recall-server.js");

/** A machine that runs `recall-server` as a process of its own, always on the same database. */
export function createHost(t) {
  const machine = createMachine(t, {
    RECALL_PORT: "0",
    RECALL_TOKEN: TOKEN,
    RECALL_RATE_LIMIT_MAX: "1000000",
    RECALL_BACKUP_INTERVAL_HOURS: "0",
  });
  const dbPath = join(machine.home, "data/recall.db");
  const start = (under = []) => machine.start([], { program, under });

  /** Resolves once the server listens. It has the same `client`, `root` and `dbPath` as a server in this process. */
  async function serve(under = []) {
    const { child, ended, printed } = start(under);
    const [, url] = await printed(/serving at (\S+),/);
    function client(credential, options = {}) {
      const created = createRecallClient({ url, credential, retries: 0, ...options });
      t.teardown(() => created.close());
      return created;
    }
    function stop(signal = "SIGTERM") {
      child.kill(signal);
      return ended;
    }
    return { url, dbPath, client, root: client({ token: TOKEN }), stop };
  }

  return {
    machine,
    dbPath,
    walPath: `${dbPath}-wal`,
    start,
    serve,
    run: (...args) => machine.run(args, { program }),
  };
}
