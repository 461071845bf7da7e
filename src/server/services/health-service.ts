import { Health, HealthCheckResponse_ServingStatus as Status } from "../../../gen/health/v1/health_pb.js";
import { Refusal } from "../../protocol/refusal.js";
import { OPEN_RULE } from "../auth/access.js";
import type { Context } from "../context.js";
import { type Operation, operationsOf } from "../operation.js";

/** The standard gRPC health service. Its proto is not ours, so its rule is given here. */
export function healthService({ store, wakeups }: Context, served: Operation[]): Operation[] {
  const names = ["", ...new Set(served.map(({ method }) => method.parent.typeName))];

  function statusOf(service: string): Status {
    if (!names.includes(service)) return Status.SERVICE_UNKNOWN;
    return store.failure || wakeups.stopping ? Status.NOT_SERVING : Status.SERVING;
  }

  return operationsOf(
    Health,
    {
      check({ service }) {
        if (!names.includes(service))
          throw new Refusal("not_found", "no such service; leave it empty for the server");
        return { status: statusOf(service) };
      },
      list: () => ({ statuses: Object.fromEntries(names.map((name) => [name, { status: statusOf(name) }])) }),
      watch({ service }, call) {
        let status = statusOf(service);
        return wakeups.follow(
          call,
          "log",
          () => statusOf(service) !== status,
          () => {
            status = statusOf(service);
            return { status };
          },
        );
      },
    },
    () => OPEN_RULE,
  );
}
