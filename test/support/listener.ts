import http2 from "node:http2";
import net from "node:net";
import { createDispatch } from "../../src/server/http/dispatch.js";
import { listen, TIMEOUTS } from "../../src/server/http/listener.js";
import { createOperations } from "../../src/server/services/index.js";

/** Gives a server a second port, with shorter timeouts. Node keeps these itself, so no clock can be injected. */
export async function listenWith(t, { context }, timeouts) {
  const dispatch = createDispatch(context, createOperations(context));
  const listener = await listen(context.config, dispatch, { ...TIMEOUTS, ...timeouts });
  let closing;
  const close = () => (closing ??= listener.close());
  t.teardown(close);
  return { url: `http://127.0.0.1:${listener.port}`, close };
}

/** Opens a bare connection and sends `text`. `closed` resolves to all that was answered. */
export function connect(t, { url }, text = "") {
  const socket = net.connect(new URL(url).port, "127.0.0.1").on("error", () => {});
  t.teardown(() => socket.destroy());
  socket.write(text);
  let answer = "";
  socket.on("data", (bytes) => {
    answer += bytes;
  });
  return { socket, closed: new Promise((resolve) => socket.once("close", () => resolve(answer))) };
}

/** Opens an HTTP/2 session. Its streams are read only if the test reads them. */
export function connectHttp2(t, { url }) {
  const session = http2.connect(url).on("error", () => {});
  t.teardown(() => session.destroy());
  return (route, headers) => {
    const [method, path] = route.split(" ");
    const stream = session.request({ ":method": method, ":path": path, ...headers }).on("error", () => {});
    const answered = new Promise((resolve) => stream.once("response", resolve).once("close", resolve));
    return { stream, answered };
  };
}
