// What Connect itself costs: `Push`, with a handler that does nothing.
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { connectNodeAdapter } from "@connectrpc/connect-node";
import { SyncService } from "../../gen/recall/v1/sync_service_pb.js";

const handler = connectNodeAdapter({ routes: (router) => router.rpc(SyncService.method.push, () => ({})) });
const server = createServer(handler).listen(0, "127.0.0.1", () =>
  console.error(`at http://127.0.0.1:${(server.address() as AddressInfo).port}`),
);
