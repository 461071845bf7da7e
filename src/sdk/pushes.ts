import type { DescMethod } from "@bufbuild/protobuf";
import { Code, ConnectError } from "@connectrpc/connect";
import { SyncService } from "../../gen/recall/v1/sync_service_pb.js";
import { uniqueId } from "../signing/unique-id.js";
import { RecallError } from "./recall-error.js";

export const isPush = (method: DescMethod) =>
  method === SyncService.method.push || method === SyncService.method.batchPush;

interface Change {
  projectKey?: string;
  filePath?: string;
  content?: string;
  pushId?: string;
  files?: Change[];
}

/** Gives each write an id, so that sending it twice applies it once. */
export function withPushIds<Input>(method: DescMethod, input: Input): Input {
  if (!isPush(method)) return input;
  const withId = (change: Change): Change => {
    // Protobuf's encoder would silently turn a lone surrogate into U+FFFD.
    if ([change.projectKey, change.filePath, change.content].some((text) => text?.isWellFormed() === false)) {
      const message =
        "a name or the content holds a lone surrogate, which is not valid Unicode; send whole characters";
      throw new RecallError("invalid_argument", message, new ConnectError(message, Code.InvalidArgument));
    }
    return change.files
      ? { ...change, files: change.files.map(withId) }
      : { ...change, pushId: change.pushId || uniqueId() };
  };
  return withId(input as Change) as Input;
}
