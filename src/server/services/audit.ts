import { z } from "zod";
import { AuditService, type FindEntriesRequest } from "../../../gen/recall/v1/audit_service_pb.js";
import { ACTIONS } from "../../audit/actions/index.js";
import { MAX_AUDIT_PAGE_BYTES, MAX_NAME_BYTES, MAX_PAGE_ITEMS } from "../../protocol/limits.js";
import { checkText } from "../../protocol/names.js";
import { invalid } from "../../protocol/refusal.js";
import { readLeaves } from "../../store/audit-log.js";
import { noteOfLeaf } from "../../store/leaf-links.js";
import { filterLog, type LogFilter } from "../../store/log-filter.js";
import { mayRead } from "../auth/access.js";
import type { Context } from "../context.js";
import { type Operation, operationsOf } from "../operation.js";
import { pageSize, tokenNumber } from "./paging.js";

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

    async findEntries(request, call) {
      store.refresh();
      const { size } = tree;
      const room = pageSize(request.pageSize, { usual: 50 });
      const entries = [];
      let [bytes, nextPageToken] = [0, ""];
      for await (const { text, leaf } of filterLog(store.db, size, parseFilter(request, size))) {
        bytes += Buffer.byteLength(text);
        if (entries.length === room || (entries.length > 0 && bytes > MAX_AUDIT_PAGE_BYTES)) {
          nextPageToken = String(leaf.seq + 1);
          break;
        }
        // The log names a member's notes, but what has become of them is theirs alone.
        const found = noteOfLeaf(store.db, leaf);
        const { versionId, ...note } =
          (found && mayRead(call.caller, found.projectKey) ? found : undefined) ?? {};
        entries.push({
          seq: BigInt(leaf.seq),
          leaf: text,
          ...note,
          versionId: versionId ? BigInt(versionId) : undefined,
        });
      }
      // Other requests ran meanwhile, and one may have revoked the caller.
      call.recheck();
      return { entries, nextPageToken, treeSize: BigInt(size) };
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

function parseFilter(request: FindEntriesRequest, size: number): LogFilter {
  const { device, projectKey, filePath, person, session } = request;
  for (const [field, text] of Object.entries({
    device,
    project_key: projectKey,
    file_path: filePath,
    person,
    session,
  }))
    checkText(field, text, MAX_NAME_BYTES);
  const actions = [...new Set(request.actions)];
  if (!actions.every((action) => ACTIONS.has(action)))
    throw invalid(`actions has an unknown one; choose from ${[...ACTIONS.keys()].join(", ")}`);
  return {
    device,
    projectKey,
    filePath,
    person,
    session,
    actions,
    since: parseTime("since", request.since),
    until: parseTime("until", request.until),
    start: Number(request.start),
    end: Math.min(Number(request.end ?? size), tokenNumber(request.pageToken, size)),
  };
}

const TIME = z.iso.datetime({ offset: true });

function parseTime(field: string, text: string): number | undefined {
  if (text === "") return undefined;
  if (!TIME.safeParse(text).success) throw invalid(`${field} must be a time such as 2027-01-15T08:00:00Z`);
  return Date.parse(text);
}
