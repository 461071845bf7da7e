import { AdminService } from "../../../gen/recall/v1/admin_service_pb.js";
import { EnrollmentService } from "../../../gen/recall/v1/enrollment_service_pb.js";
import { SyncService } from "../../../gen/recall/v1/sync_service_pb.js";
import type { Context } from "../context.js";
import { type Operation, operationsOf } from "../operation.js";
import { overviewHandlers } from "./admin/overview.js";
import { passkeyHandlers } from "./admin/passkeys.js";
import { sessionHandlers } from "./admin/sessions.js";
import { auditService } from "./audit-service.js";
import { deviceHandlers } from "./enrollment/devices.js";
import { enrollHandlers } from "./enrollment/enroll.js";
import { secretHandlers } from "./enrollment/secrets.js";
import { jobService } from "./job-service.js";
import { healthService, statusService } from "./status-service.js";
import { projectHandlers } from "./sync/projects.js";
import { pullHandlers } from "./sync/pull.js";
import { pushHandlers } from "./sync/push.js";
import { searchHandlers } from "./sync/search.js";

/** Everything that the server can be asked to do. */
export function createOperations(context: Context): Operation[] {
  const operations = [
    ...operationsOf(SyncService, {
      ...pushHandlers(context),
      ...pullHandlers(context),
      ...projectHandlers(context),
      ...searchHandlers(context),
    }),
    ...operationsOf(EnrollmentService, {
      ...enrollHandlers(context),
      ...deviceHandlers(context),
      ...secretHandlers(context),
    }),
    ...operationsOf(AdminService, {
      ...sessionHandlers(context),
      ...passkeyHandlers(context),
      ...overviewHandlers(context),
    }),
    ...jobService(context),
    ...auditService(context),
    ...statusService(context),
  ];
  return [...operations, ...healthService(context, operations)];
}
