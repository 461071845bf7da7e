import { generateDeviceKey, sha256 } from "../../src/sdk/index.js";
import { projectKey } from "../support/notes.js";
import { TOKEN } from "../support/server.js";
import { verify } from "./verify.js";

const AUTHORS = 12;
const LINES_A_NOTE = 10;

/**
 * Clients that add tagged lines all at once, two to a note so that pushes merge, and remember every answer. They mix
 * tokens with signatures, Connect with gRPC, and Push with BatchPush. An unanswered push is sent again as it was.
 */
export async function createAuthors(first) {
  const { privateKey, publicKey } = generateDeviceKey();
  const { userCode } = await first.root.enrollment.enroll({ name: "author", publicKey });
  const { device } = await first.root.enrollment.approveEnrollment({ userCode });
  const credentials = [{ token: TOKEN }, { deviceId: device.id, privateKey }];

  const authors = Array.from({ length: AUTHORS }, (_, id) => ({ id, lines: 0, content: "" }));
  const acknowledged = [];
  const failures = [];

  function nextChange({ id, lines, content }) {
    const line = `- line ${lines} of author ${id}\n`;
    const isNew = lines % LINES_A_NOTE === 0;
    const change = {
      filePath: `${Math.floor(id / 2)}-${Math.floor(lines / LINES_A_NOTE)}.md`,
      content: isNew ? line : content + line,
      baseSha256: isNew ? sha256("") : sha256(content),
      pushId: `author-${id}-line-${lines}`,
    };
    return { line, change };
  }

  async function push(author, { sync }) {
    const { line, change } = nextChange(author);
    const request = { projectKey, checkpoint: author.checkpoint };
    const { checkpoint, ...answer } =
      author.id % 5 === 0
        ? await sync.batchPush({ ...request, files: [change] })
        : await sync.push({ ...request, ...change });
    const stored = (answer.results?.[0] ?? answer).sha256;
    acknowledged.push({ ...change, line, stored, checkpoint });
    Object.assign(author, { lines: author.lines + 1, content: change.content, checkpoint });
  }

  /** Each author pushes until a call fails, or `isEnough` of the answers so far. Returns the failures. */
  async function pushUntil(server, isEnough) {
    const [answered, failed] = [acknowledged.length, failures.length];
    await Promise.all(
      authors.map(async (author) => {
        const protocol = author.id % 3 === 0 ? "grpc" : "connect";
        const client = server.client(credentials[author.id % 2], { protocol });
        try {
          do await push(author, client);
          while (!isEnough(acknowledged.length - answered));
        } catch (error) {
          failures.push(error);
        } finally {
          client.close();
        }
      }),
    );
    return failures.slice(failed);
  }

  /** Sends what is unanswered, then asserts that every acknowledged push is there once: its line, version and leaf. */
  async function requireKept(t, server) {
    t.deepEqual(await pushUntil(server, () => true), []);
    const seen = acknowledged.map(({ checkpoint }) => checkpoint);
    const leaves = (await verify(t, server, seen)).filter(
      ({ action, subject }) => action === "push" && subject.project_key === projectKey,
    );
    t.is(leaves.length, acknowledged.length, "a push has exactly one leaf");
    const seqs = new Map(
      leaves.map(({ seq, subject }) => [`${subject.file_path} ${subject.stored_sha256}`, seq]),
    );

    const [notes, lost] = [new Map(), []];
    for (const { filePath, content, line, stored, checkpoint } of acknowledged) {
      const ref = { projectKey, filePath };
      if (!notes.has(filePath)) {
        const answers = await Promise.all([
          server.root.sync.getFile(ref),
          server.root.sync.listVersions(ref),
        ]);
        notes.set(filePath, Object.assign(...answers));
      }
      const { file, versions } = notes.get(filePath);
      if (file.content.split(line).length !== 2) lost.push(`not once in its note: ${line}`);
      if (!versions.some((version) => version.sha256 === sha256(content))) lost.push(`no version: ${line}`);
      if (!(seqs.get(`${filePath} ${stored}`) < checkpoint.treeSize)) lost.push(`no leaf: ${line}`);
    }
    t.deepEqual(lost, []);
    t.log(`${acknowledged.length} acknowledged pushes kept, and ${failures.length} calls failed`);
  }

  return { pushUntil, requireKept };
}
