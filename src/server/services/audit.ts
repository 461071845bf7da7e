import { AuditService } from "../../../gen/recall/v1/audit_service_pb.js";
import { MAX_AUDIT_PAGE_BYTES, MAX_PAGE_ITEMS } from "../../protocol/limits.js";
import { invalid } from "../../protocol/refusal.js";
import { readLeaves } from "../../store/audit-log.js";
import type { Context } from "../context.js";
import { type Operation, operationsOf } from "../operation.js";

export function auditService({ store, checkpoints, wakeups }: Context): Operation[] {
  const { tree } = store;

  function within(field: string, value: bigint, min: number, max: number): number {
    if (value < min || value > max)
      throw invalid(`${field} must be ${min} to ${max}; the log has ${tree.size} leaves`);
    return Number(value);
  }

  const readPage = (start: number, end: number) => readLeaves(store.db, start, end, MAX_AUDIT_PAGE_BYTES);

  return operationsOf(AuditService, {
    getCheckpoint({ checkpoint }) {
      store.refresh();
      checkpoints.requireExtends(checkpoint);
      return checkpoints.since(checkpoint);
    },

    listEntries(request) {
      store.refresh();
      const start = within("start", request.start, 0, tree.size);
      const end = within("end", request.end, start, Math.min(tree.size, start + MAX_PAGE_ITEMS));
      const entries = readPage(start, end);
      return {
        start: request.start,
        end: BigInt(start + entries.length),
        treeSize: BigInt(tree.size),
        entries,
      };
    },

    followEntries(request, call) {
      store.refresh();
      checkpoints.requireExtends(request.checkpoint);
      let next = within("start", request.start, 0, tree.size);
      return wakeups.follow(
        call,
        "log",
        () => next < tree.size,
        () => {
          const start = next;
          const entries = readPage(start, Math.min(tree.size, start + MAX_PAGE_ITEMS));
          next += entries.length;
          return { start: BigInt(start), entries, checkpoint: checkpoints.latest() };
        },
      );
    },

    getConsistencyProof({ first, second }) {
      const size = within("second", second, 1, tree.size);
      return { first, second, proof: tree.consistencyProof(within("first", first, 1, size), size) };
    },

    getInclusionProof(request) {
      const size = within("tree_size", request.treeSize, 0, tree.size) || tree.size;
      const seq = within("seq", request.seq, 0, size - 1);
      return {
        seq: request.seq,
        treeSize: BigInt(size),
        leafHash: tree.leafHashAt(seq),
        proof: tree.inclusionProof(seq, size),
      };
    },
  });
}
