import { mock } from "node:test";
import test from "ava";
import { HEARTBEAT_MS } from "../../src/protocol/limits.js";
import { openStream, projectKey } from "../support/notes.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";

// The server's clock stands still, so it sends no heartbeat. The timers are global, so this has a file of its own.
for (const protocol of ["connect", "grpc"]) {
  test.serial(`a stream that misses three heartbeats times out, on ${protocol}`, async (t) => {
    const client = await (await startServer(t)).enroll({ protocol });
    const next = openStream(t, (options) => client.sync.watch({ projectKey }, options));
    await next();

    mock.timers.enable({ apis: ["setTimeout"] });
    const stalled = refused(t, next(), "timeout");
    await new Promise(setImmediate);
    mock.timers.tick(3 * HEARTBEAT_MS);
    mock.timers.reset();
    await stalled;
  });
}
