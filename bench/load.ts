import { once } from "node:events";
import { connect as connectHttp2 } from "node:http2";
import { connect } from "node:net";
import { median } from "./figures.js";

// The load generator shares the cores with the server, so it does as little as it can: requests are bytes that were
// made, and signed, before the clock starts.

export function httpPost(url: URL, headers: Record<string, string>, body: Uint8Array): Buffer {
  const all = { host: url.host, "content-length": body.length, ...headers };
  const lines = Object.entries(all).map(([name, value]) => `${name}: ${value}\r\n`);
  return Buffer.concat([Buffer.from(`POST ${url.pathname} HTTP/1.1\r\n${lines.join("")}\r\n`), body]);
}

/** Sends each list of requests in turn, on a connection of its own. Any status but 200 fails the run. */
export async function sendHttp(
  url: URL,
  lanes: Buffer[][],
): Promise<{ perSecond: number; medianMs: number }> {
  const sockets = lanes.map(() => connect({ host: url.hostname, port: Number(url.port), noDelay: true }));
  await Promise.all(sockets.map((socket) => once(socket, "connect")));
  const times: number[] = [];
  const started = performance.now();
  const runs = sockets.map(
    (socket, lane) =>
      new Promise<void>((resolve, reject) => {
        let [next, sentAt, answer] = [0, 0, ""];
        function send() {
          const request = lanes[lane]?.[next++];
          [sentAt, answer] = [performance.now(), ""];
          if (request) socket.write(request);
          else socket.end(resolve);
        }
        socket.setEncoding("latin1").on("error", reject);
        socket.on("data", (text) => {
          answer += text;
          if (!isWhole(answer)) return;
          if (!answer.startsWith("HTTP/1.1 200")) return reject(new Error(answer));
          times.push(performance.now() - sentAt);
          send();
        });
        send();
      }),
  );
  await Promise.all(runs);
  return { perSecond: (times.length * 1000) / (performance.now() - started), medianMs: median(times) };
}

function isWhole(answer: string): boolean {
  const headEnd = answer.indexOf("\r\n\r\n");
  const length = /content-length: (\d+)/i.exec(answer)?.[1];
  return (
    headEnd > 0 && (length ? answer.length >= headEnd + 4 + Number(length) : answer.endsWith("\r\n0\r\n\r\n"))
  );
}

/** The same for gRPC, with all the lanes on one connection. Returns the calls a second. */
export async function sendGrpc(
  url: URL,
  headers: Record<string, string>,
  lanes: Uint8Array[][],
): Promise<number> {
  const session = connectHttp2(url.origin);
  await once(session, "connect");
  const head = {
    ":method": "POST",
    ":path": url.pathname,
    "content-type": "application/grpc",
    te: "trailers",
    ...headers,
  };
  const started = performance.now();
  await Promise.all(
    lanes.map(async (frames) => {
      for (const frame of frames) {
        const [trailers] = await once(session.request(head).end(frame).resume(), "trailers");
        if (trailers["grpc-status"] !== "0") throw new Error(trailers["grpc-message"]);
      }
    }),
  );
  const seconds = (performance.now() - started) / 1000;
  session.close();
  return lanes.flat().length / seconds;
}
