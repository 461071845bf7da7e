import { AdminService } from "../../../gen/recall/v1/admin_service_pb.js";
import { EnrollmentService } from "../../../gen/recall/v1/enrollment_service_pb.js";
import { SyncService } from "../../../gen/recall/v1/sync_service_pb.js";
import type { Context } from "../context.js";
import { type Operation, operationsOf } from "../operation.js";
import { auditService } from "./audit.js";
import { changeHandlers } from "./changes.js";
import { credentialHandlers } from "./credentials.js";
import { enrollHandlers } from "./enrollment.js";
import { jobService } from "./jobs.js";
import { overviewHandlers } from "./overview.js";
import { passkeyHandlers } from "./passkeys.js";
import { peopleService } from "./people.js";
import { projectHandlers } from "./projects.js";
import { searchHandlers } from "./search.js";
import { sessionHandlers } from "./sessions.js";
import { healthService, statusService } from "./status.js";
import { syncHandlers } from "./sync.js";

/** Everything that the server can be asked to do. */
export function createOperations(context: Context): Operation[] {
  const operations = [
    ...operationsOf(SyncService, {
      ...syncHandlers(context),
      ...changeHandlers(context),
      ...projectHandlers(context),
      ...searchHandlers(context),
      ...sessionHandlers(context),
    }),
    ...operationsOf(EnrollmentService, {
      ...enrollHandlers(context),
      ...credentialHandlers(context),
    }),
    ...operationsOf(AdminService, {
      ...passkeyHandlers(context),
      ...overviewHandlers(context),
    }),
    ...peopleService(context),
    ...jobService(context),
    ...auditService(context),
    ...statusService(context),
  ];
  return [...operations, ...healthService(context, operations)];
}
