import { create } from "@bufbuild/protobuf";
import type { Registry } from "prom-client";
import { StatusService } from "../../../gen/recall/v1/status_service_pb.js";
import { ruleOf } from "../auth/access.js";
import type { Gate } from "./gate.js";
import type { Route } from "./rpc.js";

/** Prometheus's text format, for whoever may read the server's statistics. */
export function metricsRoute(gate: Gate, registry: Registry): Route {
  const method = StatusService.method.getStats;
  const operation = { method, rule: ruleOf(method), run: () => registry.metrics() };

  return async (exchange) => {
    exchange.logged.call = "GET /metrics";
    const admission = await gate.admit(exchange, operation, true);
    const text = await admission.settle(() => admission.run(create(method.input)));
    exchange.send(200, registry.contentType, String(text));
  };
}
