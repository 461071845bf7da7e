import type { AdminService } from "../../../gen/recall/v1/admin_service_pb.js";
import { DAY_MS, isoTime, MINUTE_MS } from "../../platform/clock.js";
import { invalid } from "../../protocol/refusal.js";
import { CLASHES, OVERVIEW } from "../../store/overview.js";
import { readableProjects } from "../auth/access.js";
import type { Context } from "../context.js";
import type { Handlers } from "../operation.js";
import { cutPage, pageSize, tokenNumber } from "./paging.js";

const DAYS = 30;
const MAX_OFFSET_MINUTES = 14 * 60;

/** The figures on the admin page's first view. */
export function overviewHandlers({ store, clock }: Context) {
  return {
    async getOverview({ utcOffsetMinutes }, call) {
      if (Math.abs(utcOffsetMinutes) > MAX_OFFSET_MINUTES) {
        throw invalid(`utc_offset_minutes must be -${MAX_OFFSET_MINUTES} to ${MAX_OFFSET_MINUTES}`);
      }
      const since = isoTime(clock.now() - DAYS * DAY_MS);
      const projectKeys = readableProjects(store.db, call.caller);
      const { counts, latest, clashes } = await store.read(OVERVIEW, {
        projectKeys,
        since,
        utcOffsetMinutes,
      });
      const localNow = clock.now() + utcOffsetMinutes * MINUTE_MS;
      const days = Array.from({ length: DAYS }, (_, index) => {
        const date = isoTime(localNow - (DAYS - 1 - index) * DAY_MS).slice(0, 10);
        return counts.find((day) => day.date === date) ?? { date };
      });
      return { days, latest, clashes };
    },

    async listClashes(request, call) {
      const size = pageSize(request.pageSize);
      const { rows, total } = await store.read(CLASHES, {
        projectKeys: readableProjects(store.db, call.caller),
        before: tokenNumber(request.pageToken, Number.MAX_SAFE_INTEGER),
        size: size + 1,
      });
      const { items, nextPageToken } = cutPage(rows, size, ({ seq }) => seq);
      return { clashes: items, nextPageToken, total };
    },
  } satisfies Partial<Handlers<typeof AdminService>>;
}
