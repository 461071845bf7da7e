export const projectKey = "acme/app";

/** Short ways to push and read one note through a client. */
export function noteOf(client, filePath = "note.md") {
  const ref = { projectKey, filePath };
  return {
    ref,
    push: (content, baseSha256, more = {}) => client.sync.push({ ...ref, content, baseSha256, ...more }),
    remove: (baseSha256, more = {}) => client.sync.push({ ...ref, deleted: true, baseSha256, ...more }),
    read: async () => (await client.sync.getFile(ref)).file.content,
  };
}

/** Opens a stream, and returns a function that awaits its next message. It is closed when the test ends. */
export function openStream(t, open) {
  const controller = new AbortController();
  t.teardown(() => controller.abort());
  const messages = open({ signal: controller.signal })[Symbol.asyncIterator]();
  return Object.assign(async () => (await messages.next()).value, { close: () => controller.abort() });
}
