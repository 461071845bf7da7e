import { SyncService } from "../../../gen/recall/v1/sync_service_pb.js";
import { EMPTY_SHA256 } from "../../protocol/sha256.js";
import { must } from "../violation.js";
import { action, count, file, flag, id, OWNER, type Role, sha256 } from "./action.js";

const { method: sync } = SyncService;

const WRITERS: Role[] = [...OWNER, "sync"];

const change = {
  ...file,
  deleted: flag,
  stored_sha256: sha256,
  base_sha256: sha256.nullable(),
  merged: flag,
  merge_job: id.nullable(),
};

export const NOTE_ACTIONS = {
  push: action({
    by: WRITERS,
    subject: change,
    route: "POST /sync",
    rpcs: [sync.push, sync.batchPush],
    replay(ledger, push, stamp) {
      must(!push.deleted, "a push cannot delete");
      must(!(push.merged && push.merge_job), "a push cannot be both merged and queued");
      if (push.merge_job) {
        const before = ledger.project(push.project_key).files.get(push.file_path)?.sha256;
        const texts = before ? { before, after: push.stored_sha256 } : undefined;
        ledger.queueJob(push.merge_job, push, { texts });
      }
      ledger.setFile(push, stamp);
    },
  }),

  delete: action({
    by: WRITERS,
    subject: change,
    route: "POST /sync",
    rpcs: [sync.push, sync.batchPush],
    replay(ledger, subject, stamp) {
      const { deleted, stored_sha256, merged, merge_job } = subject;
      must(
        deleted && stored_sha256 === EMPTY_SHA256 && !merged && !merge_job,
        "a delete stores and merges nothing",
      );
      ledger.setFile(subject, stamp);
      for (const job of ledger.openJobs(subject.project_key, subject.file_path)) ledger.end(ledger.jobs, job);
    },
  }),

  pull: action({
    by: WRITERS,
    subject: { project_key: id },
    route: "GET /sync",
    rpcs: [sync.pull, sync.watch],
  }),

  /** `version_id` is null when the file is deleted because it did not exist at the restored time. */
  restore: action({
    by: WRITERS,
    subject: { ...file, deleted: flag, stored_sha256: sha256, version_id: count.nullable() },
    rpcs: [sync.restoreFile, sync.restoreProject],
    replay(ledger, subject, stamp) {
      must(subject.deleted === (subject.version_id === null), "a restore names a version unless it deletes");
      ledger.setFile(subject, stamp);
    },
  }),

  project_link: action({
    by: [...WRITERS, "host"],
    subject: { project_key: id, remote: id },
    rpcs: [sync.linkProject, sync.push, sync.batchPush, sync.pull, sync.watch],
    replay: (ledger, { project_key, remote }) => ledger.project(project_key).remotes.add(remote),
  }),
};
