import { useState } from "preact/hooks";
import type { GetOverviewResponse_Day as Day } from "../../../gen/recall/v1/admin_service_pb.js";
import { count } from "../format.js";
import { Card } from "./layout.js";

const dateOf = ({ date }: Day) =>
  new Date(date).toLocaleDateString("en", { month: "short", day: "numeric", timeZone: "UTC" });
const totals = (days: Day[]) => {
  const sum = (kind: "edits" | "merges") => days.reduce((total, day) => total + day[kind], 0);
  return `${count(sum("edits"), "edit")} and ${count(sum("merges"), "merge")}`;
};
const describe = (day: Day) => `${dateOf(day)}: ${totals([day])}`;

/** The top of the axis: a round number whose half is whole. */
function ceiling(most: number): number {
  const step = 2 * 10 ** Math.floor(Math.log10(Math.max(1, most / 4)));
  return Math.max(1, Math.ceil(most / step)) * step;
}

/** Edits and merges for each day, as stacked bars. Screen readers get the same figures as a list. */
export function Chart({ days }: { days: Day[] }) {
  const [pointed, setPointed] = useState<Day>();
  const top = ceiling(Math.max(...days.map(({ edits, merges }) => edits + merges)));
  const height = (amount: number) => ({ height: `${(100 * amount) / top}%` });

  return (
    <Card
      title="Activity"
      actions={
        <div class="legend" aria-hidden="true">
          <span>
            <i class="edits" /> Edits
          </span>
          <span>
            <i class="merges" /> Merges
          </span>
        </div>
      }
    >
      <figure class="chart">
        <figcaption class="quiet">
          {pointed ? describe(pointed) : `${totals(days)} in the last ${days.length} days`}
        </figcaption>
        <div class="scale" aria-hidden="true">
          {[top, top / 2, 0].map((mark) => (
            <span key={mark}>{mark.toLocaleString("en", { notation: "compact" })}</span>
          ))}
        </div>
        <ol onPointerLeave={({ pointerType }) => pointerType === "mouse" && setPointed(undefined)}>
          {days.map((day) => (
            <li key={day.date} onPointerEnter={() => setPointed(day)}>
              <span class="unseen">{describe(day)}</span>
              {day.merges > 0 && <i class="merges" style={height(day.merges)} />}
              {day.edits > 0 && <i class="edits" style={height(day.edits)} />}
            </li>
          ))}
        </ol>
        <div class="dates" aria-hidden="true">
          {days
            .filter((_, index) => index % 15 === 0)
            .map((day) => (
              <span key={day.date}>{dateOf(day)}</span>
            ))}
          <span>Today</span>
        </div>
      </figure>
    </Card>
  );
}
