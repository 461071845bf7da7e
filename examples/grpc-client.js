// A client on stock gRPC, with nothing of Recall's but the protos. Any language that has gRPC can do the same.
import { randomUUID } from "node:crypto";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";

const protos = fileURLToPath(new URL("proto", import.meta.resolve("recall-sync/package.json")));
const definition = loadSync("recall/v1/sync_service.proto", { includeDirs: [protos], longs: String });
const { SyncService } = /** @type {any} */ (grpc.loadPackageDefinition(definition)).recall.v1;

const { host, protocol } = new URL(process.env.RECALL_URL ?? "http://localhost:8787");
const channel = protocol === "https:" ? grpc.credentials.createSsl() : grpc.credentials.createInsecure();
const client = new SyncService(host, channel);
const metadata = new grpc.Metadata();
metadata.set("authorization", `Bearer ${process.env.RECALL_TOKEN}`);

const push = promisify(client.push).bind(client);
const note = { projectKey: "examples/grpc", filePath: "build.md" };

// A push that is sent again with the same id is applied once.
await push({ ...note, content: "Build: red\n", replace: true, pushId: randomUUID() }, metadata);
await push({ ...note, content: "Build: green\n", replace: true, pushId: randomUUID() }, metadata);
await push({ ...note, content: "Deployed.\n", append: true, pushId: randomUUID() }, metadata);

// The stream gives every note, and would go on with each change.
const changes = client.watch({ projectKey: note.projectKey }, metadata);
for await (const { files = [], hasMore } of changes) {
  for (const { filePath, content } of files) console.log(`${filePath}:\n${content}`);
  if (!hasMore) break;
}
// Cancelling is reported as an error of the stream.
changes.on("error", () => {}).cancel();
client.close();
