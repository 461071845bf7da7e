import type { SyncService } from "../../../gen/recall/v1/sync_service_pb.js";
import { Refusal } from "../../protocol/refusal.js";
import type { Context } from "../context.js";
import type { Handlers } from "../operation.js";

function unimplemented(): never {
  throw new Refusal("unimplemented", "this server cannot do that yet");
}

export function sessionHandlers(_: Context) {
  return {
    blame: unimplemented,
    listSessions: unimplemented,
    diffSession: unimplemented,
    undoSession: unimplemented,
  } satisfies Partial<Handlers<typeof SyncService>>;
}
