import { isUtf8 } from "node:buffer";
import { create, type DescMethod, type MessageInitShape } from "@bufbuild/protobuf";
import {
  type GetFileResponse,
  type PushRequestSchema,
  SyncService,
} from "../../../gen/recall/v1/sync_service_pb.js";
import { SECOND_MS } from "../../platform/clock.js";
import { invalid, notFound } from "../../protocol/refusal.js";
import { findLiveFile } from "../../store/files.js";
import type { Reader } from "../../store/sql.js";
import type { FileRef } from "../../store/versions.js";
import type { Context } from "../context.js";
import { findOperation, type Operation } from "../operation.js";
import { type Exchange, HttpRefusal, type Route } from "./exchange.js";
import type { Gate } from "./gate.js";
import { readPreconditions } from "./preconditions.js";
import { parseQuery, quoted } from "./query.js";

const { getFile, push } = SyncService.method;

/** Under the 60 s after which a silent connection is cut. */
const MAX_WAIT_SECONDS = 30;

const etagOf = (sha256: string) => `"${sha256}"`;
const noSuchNote = () => notFound("this project has no such note; check project_key and file_path");

/** `/v1/note`: one note as raw Markdown. It is `GetFile`, and `Push` with `replace`, under HTTP's conditions. */
export function noteRoute({ store, wakeups }: Context, gate: Gate, operations: Operation[]): Route {
  function currentEtag(db: Reader, ref: FileRef): string | undefined {
    const file = findLiveFile(db, ref);
    return file && etagOf(file.sha256);
  }

  /** Admits the request under the RPC's rule. A browser sends cookies unasked, so none counts here. */
  function admit(exchange: Exchange, method: DescMethod) {
    const operation = findOperation(operations, method);
    return gate.admit(exchange, { ...operation, rule: { ...operation.rule, ignoresCookie: true } }, true);
  }

  async function read(exchange: Exchange): Promise<void> {
    const admission = await admit(exchange, getFile);
    const { file, failed } = await admission.settle(async () => {
      const { ref, option: waitSeconds } = readTarget(exchange, "wait_seconds");
      const failing = readPreconditions(exchange);
      const request = create(getFile.input, ref);
      const hasChanged = () => failing(currentEtag(store.db, ref)) !== "If-None-Match";
      await wakeups.until(
        admission.call(request),
        `project:${ref.projectKey}`,
        parseWait(waitSeconds),
        hasChanged,
      );
      // One change may wake many readers.
      if (waitSeconds) await gate.turn();

      const { file } = (await admission.run(request)) as GetFileResponse;
      if (!file || file.deleted) throw noSuchNote();
      return { file, failed: failing(etagOf(file.sha256)) };
    });
    if (failed === "If-Match") throw conditionFailed(failed);

    // A note is anyone's text. A browser that is shown it must not run what looks like HTML.
    exchange.setHeaders({
      etag: etagOf(file.sha256),
      "content-security-policy": "default-src 'none'; sandbox",
    });
    if (failed) exchange.sendEmpty(304);
    else exchange.send(200, "text/markdown; charset=utf-8", file.content ?? "");
  }

  async function write(exchange: Exchange): Promise<void> {
    const deleted = exchange.method === "DELETE";
    const admission = await admit(exchange, push);
    let existed = false;

    const { sha256 } = (await admission.settle(() => {
      const { ref, option: sourceEnv } = readTarget(exchange, "source_env");
      const failing = readPreconditions(exchange);
      if (exchange.header("if-unmodified-since") && !exchange.header("if-match")) {
        throw invalid("a note has no Last-Modified; send its ETag in If-Match");
      }
      if (deleted && admission.body.length > 0) throw invalid("a DELETE takes no body; remove it");
      const change: MessageInitShape<typeof PushRequestSchema> = deleted
        ? { deleted }
        : { content: readText(exchange, admission.body), replace: true };

      // In the write's own transaction, so that no other write can come between the two.
      function guard(db: Reader): void {
        const etag = currentEtag(db, ref);
        existed = etag !== undefined;
        if (deleted && !existed) throw noSuchNote();
        const failed = failing(etag);
        if (failed) throw conditionFailed(failed);
      }
      return admission.run(create(push.input, { ...change, ...ref, sourceEnv }), { guard });
    })) as { sha256: string };

    if (!deleted) exchange.setHeaders({ etag: etagOf(sha256) });
    if (existed) exchange.sendEmpty(204);
    else exchange.send(201, "text/plain", "");
  }

  const routes = new Map(Object.entries({ GET: read, HEAD: read, PUT: write, DELETE: write }));
  const allow = [...routes.keys()].join(", ");

  return async (exchange) => {
    const route = routes.get(exchange.method);
    if (!route) {
      await gate.count(exchange);
      exchange.setHeaders({ allow });
      throw new HttpRefusal(405, "invalid_argument", `/v1/note takes ${allow}; 'curl -T FILE' sends a PUT`);
    }
    exchange.logged.call = `${exchange.method} /v1/note`;
    await route(exchange);
  };
}

/** The note that a query names, and the one other parameter that it may have. */
function readTarget({ query }: Exchange, option: string) {
  const parameters = parseQuery(query);
  const known = ["project_key", "file_path", option];
  const stray = [...parameters.keys()].find((name) => !known.includes(name));
  if (stray !== undefined)
    throw invalid(`the parameter ${quoted(stray)} is unknown; use ${known.join(", ")}`);
  const ref = {
    projectKey: parameters.get("project_key") ?? "",
    filePath: parameters.get("file_path") ?? "",
  };
  return { ref, option: parameters.get(option) };
}

function parseWait(seconds = "0"): number {
  if (!/^\d+$/.test(seconds) || Number(seconds) > MAX_WAIT_SECONDS) {
    throw invalid(`wait_seconds must be 0 to ${MAX_WAIT_SECONDS}`);
  }
  return Number(seconds) * SECOND_MS;
}

/** The body as the note's text, byte for byte. Its content type may be anything that does not wrap the text. */
function readText({ header, contentType }: Exchange, body: Buffer): string {
  if (header("content-range")) throw invalid("a note is written whole; send it without Content-Range");
  if ((header("content-encoding") ?? "identity") !== "identity" || contentType.startsWith("multipart/")) {
    const message = "the body must be the note itself, not compressed and not a form; use 'curl -T FILE'";
    throw new HttpRefusal(415, "invalid_argument", message);
  }
  if (!isUtf8(body)) throw invalid("the note is not valid UTF-8; save it as UTF-8");
  return body.toString();
}

function conditionFailed(header: "If-Match" | "If-None-Match"): HttpRefusal {
  const cause = header === "If-Match" ? "the note has changed, or does not exist" : "the note exists";
  return new HttpRefusal(412, "stale_base", `${header} failed: ${cause}; read it, and redo the edit`);
}
