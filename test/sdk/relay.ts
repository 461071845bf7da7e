import { once } from "node:events";
import { createServer, request } from "node:http";
import { buffer } from "node:stream/consumers";

/**
 * A relay on loopback in front of `target`. Its requests meet `faults` in turn, and the rest pass through. A fault
 * is given the response, and a function that takes the request to the real server.
 */
export async function startRelay(t, target, faults = []) {
  const seen = [];
  const relay = createServer((incoming, response) => {
    const { method, url, headers } = incoming;
    const fault = faults[seen.push(headers) - 1] ?? pass;
    async function forward() {
      const outgoing = incoming.pipe(request(target + url, { method, headers, agent: false }));
      return (await once(outgoing, "response"))[0];
    }
    return fault(response, forward);
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  t.teardown(() => relay.close().closeAllConnections());
  return { url: `http://127.0.0.1:${relay.address().port}`, seen };
}

export async function pass(response, forward) {
  const answer = await forward();
  answer.pipe(response.writeHead(answer.statusCode, answer.headers));
}

/** The server does the work, and the client never hears of it. */
export const loseAnswer =
  (meanwhile = () => {}) =>
  async (response, forward) => {
    await buffer(await forward());
    await meanwhile();
    response.destroy();
  };

export const answerWith = (status, headers, body) => (response) =>
  response.writeHead(status, headers).end(body);

export const hang = () => {};

/** A clock that records each wait, and ends it at once unless `onWait` is given to run instead. */
export function hurriedClock(now, onWait) {
  const waits = [];
  function after(ms, callback) {
    waits.push(ms);
    const immediate = setImmediate(onWait ?? callback);
    return () => clearImmediate(immediate);
  }
  return { now, after, waits };
}
