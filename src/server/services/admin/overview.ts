import type { AdminService } from "../../../../gen/recall/v1/admin_service_pb.js";
import { DAY_MS, isoTime, MINUTE_MS } from "../../../platform/clock.js";
import { invalid } from "../../../protocol/refusal.js";
import { clashedFiles, countByDay, latestFiles } from "../../../store/projects.js";
import type { Context } from "../../context.js";
import type { Handlers } from "../../operation.js";

const DAYS = 30;
const LATEST_NOTES = 8;
const MAX_CLASHES = 20;
const MAX_OFFSET_MINUTES = 14 * 60;

export function overviewHandlers({ store: { db }, clock }: Context) {
  return {
    getOverview({ utcOffsetMinutes }) {
      if (Math.abs(utcOffsetMinutes) > MAX_OFFSET_MINUTES) {
        throw invalid(`utc_offset_minutes must be -${MAX_OFFSET_MINUTES} to ${MAX_OFFSET_MINUTES}`);
      }
      const counts = countByDay(db, isoTime(clock.now() - DAYS * DAY_MS), utcOffsetMinutes);
      const localNow = clock.now() + utcOffsetMinutes * MINUTE_MS;
      const days = Array.from({ length: DAYS }, (_, index) => {
        const date = isoTime(localNow - (DAYS - 1 - index) * DAY_MS).slice(0, 10);
        return counts.find((day) => day.date === date) ?? { date };
      });
      return { days, latest: latestFiles(db, LATEST_NOTES), clashes: clashedFiles(db, MAX_CLASHES) };
    },
  } satisfies Partial<Handlers<typeof AdminService>>;
}
