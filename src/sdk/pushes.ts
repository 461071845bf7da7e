import type { DescMethod } from "@bufbuild/protobuf";
import { SyncService } from "../../gen/recall/v1/sync_service_pb.js";
import { checkText } from "./recall-error.js";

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
export function withPushIds<Input>(method: DescMethod, input: Input, newId: () => string): Input {
  if (!isPush(method)) return input;
  const withId = (change: Change): Change => {
    for (const text of [change.projectKey, change.filePath, change.content])
      checkText("a name or the content", text ?? "");
    return change.files
      ? { ...change, files: change.files.map(withId) }
      : { ...change, pushId: change.pushId || newId() };
  };
  return withId(input as Change) as Input;
}
