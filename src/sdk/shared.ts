// What `recall-sync` and `recall-sync/web` both export. Nothing here may need Node.
export { Code } from "@connectrpc/connect";
export * from "../../gen/recall/v1/audit_service_pb.js";
export * from "../../gen/recall/v1/checkpoint_pb.js";
export * from "../../gen/recall/v1/credential_pb.js";
export * from "../../gen/recall/v1/enrollment_service_pb.js";
export * from "../../gen/recall/v1/error_pb.js";
export * from "../../gen/recall/v1/file_pb.js";
export * from "../../gen/recall/v1/job_service_pb.js";
export * from "../../gen/recall/v1/status_service_pb.js";
export * from "../../gen/recall/v1/sync_service_pb.js";
export type { Clock } from "../platform/clock.js";
export { keepByteOrderMarks } from "../protocol/keep-bom.js";
export type { Follower, FollowOptions, NoteChange } from "./follow.js";
export type { FollowPosition } from "./follow-position.js";
export { allItems } from "./pages.js";
export type { NoteEntry, NoteMatch, NoteVersion, ProjectNotes, ProjectOptions, Written } from "./project.js";
export type { RecallClient, Scope } from "./recall.js";
export { type ErrorReason, RecallError } from "./recall-error.js";
