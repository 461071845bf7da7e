import { Refusal } from "../../protocol/refusal.js";
import type { Context } from "../context.js";
import { createMetrics } from "../metrics.js";
import type { Operation } from "../operation.js";
import { adminPageRoutes } from "./admin-page.js";
import { Backlog } from "./backlog.js";
import { discardBody } from "./body.js";
import { clientRoutes } from "./client-routes.js";
import { Exchange, type NodeRequest, type NodeResponse } from "./exchange.js";
import { createGate } from "./gate.js";
import { metricsRoute } from "./metrics-route.js";
import { plainRoutes } from "./plain.js";
import { reflectionRoutes } from "./reflection.js";
import { sendPlainRefusal, toRefusal } from "./refusals.js";
import { type Route, rpcRoutes } from "./rpc.js";

export type Dispatch = (request: NodeRequest, response: NodeResponse) => void;

/** Sends each request to its RPC or plain route, and logs and counts it once it is over. */
export function createDispatch(context: Context, operations: Operation[]): Dispatch {
  const gate = createGate(context);
  const backlog = new Backlog();
  const metrics = createMetrics(context, backlog);
  const services = [...new Set(operations.map(({ method }) => method.parent))];
  const byPath = new Map([
    ...rpcRoutes(context, gate, operations),
    ...reflectionRoutes(context, gate, services),
    ...clientRoutes(gate),
    ["/metrics", metricsRoute(gate, metrics.registry)],
  ]);
  const pageRoutes = adminPageRoutes(gate);
  const findPlain = plainRoutes(gate, operations);

  const notFound: Route = async (exchange) => {
    await gate.count(exchange);
    throw new Refusal("not_found", "no such route; check the method and the path");
  };

  return (request, response) => {
    const started = performance.now();
    const exchange = new Exchange(request, response, backlog);
    response.once("close", () => {
      const ms = Math.round((performance.now() - started) * 10) / 10;
      metrics.observe(exchange, ms);
      const { call, address, actor, reason } = exchange.logged;
      context.log.info({ call, address, actor, reason, status: response.statusCode, ms }, "request");
    });

    const route =
      byPath.get(exchange.path) ??
      findPlain(exchange) ??
      pageRoutes.get(`${exchange.method} ${exchange.path}`) ??
      notFound;
    route(exchange).catch((error) => {
      discardBody(exchange);
      const refusal = toRefusal(context, exchange, error);
      if (response.headersSent) exchange.cut();
      else sendPlainRefusal(exchange, refusal);
    });
  };
}
