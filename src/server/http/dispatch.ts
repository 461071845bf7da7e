import { create } from "@bufbuild/protobuf";
import type { Registry } from "prom-client";
import { StatusService } from "../../../gen/recall/v1/status_service_pb.js";
import { notFound } from "../../protocol/refusal.js";
import { VERSION } from "../../protocol/version.js";
import { ruleOf } from "../auth/access.js";
import type { Context } from "../context.js";
import { createMetrics } from "../metrics.js";
import type { Operation } from "../operation.js";
import { discardBody } from "./body.js";
import { createCors } from "./cors.js";
import { Backlog, Exchange, type NodeRequest, type NodeResponse, type Route } from "./exchange.js";
import { createGate, type Gate } from "./gate.js";
import { noteRoute } from "./note.js";
import { reflectionRoutes } from "./reflection.js";
import { rpcRoutes, toRefusal } from "./rpc.js";
import { fileRoutes } from "./static-files.js";
import { plainRoutes, sendPlainRefusal } from "./v1/serve.js";

export type Dispatch = (request: NodeRequest, response: NodeResponse) => void;

const USUAL_HEADERS = {
  // A cache holds back from an answer to `Authorization`, but knows nothing of signatures or of the session's cookie.
  "cache-control": "no-store",
  "x-content-type-options": "nosniff",
  // Lets a client learn that it is behind without asking.
  "recall-version": VERSION,
};

/** The routes that read the store and are neither an RPC nor protocol 1's. The tests of access go through this list. */
export const OTHER_PATHS = ["/v1/note", "/metrics"] as const;

/** Sends each request to its RPC or plain route, and logs and counts it once it is over. */
export function createDispatch(context: Context, operations: Operation[]): Dispatch {
  const gate = createGate(context);
  const cors = createCors(context.config.corsOrigins, gate);
  const backlog = new Backlog();
  const metrics = createMetrics(context, backlog);
  const services = [...new Set(operations.map(({ method }) => method.parent))];
  const others: Record<(typeof OTHER_PATHS)[number], Route> = {
    "/v1/note": noteRoute(context, gate, operations),
    "/metrics": metricsRoute(gate, metrics.registry),
  };
  const byPath = new Map([
    ...rpcRoutes(context, gate, operations),
    ...reflectionRoutes(context, gate, services),
    ...Object.entries(others),
  ]);
  const files = fileRoutes(gate);
  const findPlain = plainRoutes(gate, operations);

  const noRoute: Route = async (exchange) => {
    await gate.count(exchange);
    throw notFound("no such route; check the method and the path");
  };

  return (request, response) => {
    const started = performance.now();
    const exchange = new Exchange(request, response, backlog);
    response.once("close", () => {
      const ms = Math.round((performance.now() - started) * 10) / 10;
      if (!response.headersSent) exchange.logged.reason ??= "cancelled";
      metrics.observe(exchange, ms);
      const { call, address, actor, reason } = exchange.logged;
      context.log.info({ call, address, actor, reason, status: response.statusCode, ms }, "request");
    });

    exchange.setHeaders(USUAL_HEADERS);
    cors.addHeaders(exchange);
    const route =
      cors.findPreflight(exchange) ??
      byPath.get(exchange.path) ??
      findPlain(exchange) ??
      files.get(`${exchange.method} ${exchange.path}`) ??
      noRoute;
    route(exchange).catch((error) => {
      discardBody(exchange);
      const refusal = toRefusal(context, exchange, error);
      if (response.headersSent) exchange.cut();
      else sendPlainRefusal(exchange, refusal);
    });
  };
}

/** Prometheus's text format, for whoever may read the server's statistics. */
function metricsRoute(gate: Gate, registry: Registry): Route {
  const method = StatusService.method.getStats;
  const operation = { method, rule: ruleOf(method), run: () => registry.metrics() };

  return async (exchange) => {
    exchange.logged.call = "GET /metrics";
    const admission = await gate.admit(exchange, operation, true);
    const text = await admission.settle(() => admission.run(create(method.input)));
    exchange.send(200, registry.contentType, String(text));
  };
}
