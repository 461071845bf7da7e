import type { GetHealthResponse, Trouble } from "../../../gen/recall/v1/status_service_pb.js";
import { api } from "../api.js";
import { Badge, Card, Facts, Time } from "../components/layout.js";
import { Problem } from "../components/states.js";
import { reasonOf } from "../errors.js";
import { type Load, useLoad } from "../load.js";

interface HealthProps {
  health: Load<GetHealthResponse>;
}

const TROUBLE_TITLES: Record<string, string> = {
  disk: "Disk",
  backups: "Backups",
  clock: "Clock",
  queue: "Queue",
};

/** The server's advice for a terminal, where the page has a view that does the same. */
const SEE_JOBS = "; see 'recall jobs list'";

export const useHealth = () => useLoad(["health"], () => api.status.getHealth({}));

/** What the owner should look at, each with its cause and remedy. */
export function Troubles({ health: { value, error } }: HealthProps) {
  if (error) return <Problem error={error} />;
  return value?.troubles.map((trouble) => <TroubleLine key={trouble.message} {...trouble} />);
}

function TroubleLine({ kind, message }: Trouble) {
  return (
    <Problem error={`${TROUBLE_TITLES[kind] ?? kind}: ${message.replace(SEE_JOBS, "")}.`}>
      {message.endsWith(SEE_JOBS) && (
        <a class="button" href="#/jobs?state=failed">
          See why, and retry
        </a>
      )}
    </Problem>
  );
}

export function Health({ health }: HealthProps) {
  return (
    <Card title="Server" actions={<Verdict health={health} />}>
      {health.value && <Facts facts={factsOf(health.value)} />}
    </Card>
  );
}

function Verdict({ health: { value, error } }: HealthProps) {
  if (error) return <Badge tone="bad">{reasonOf(error) ? "Failing" : "Not answering"}</Badge>;
  if (!value) return null;
  return value.troubles.length > 0 ? (
    <Badge tone="warn">Needs attention</Badge>
  ) : (
    <Badge tone="good">Healthy</Badge>
  );
}

function factsOf({ startedAt, lastSyncAt, lastBackupAt, lastOffboxAt, merge, troubles }: GetHealthResponse) {
  const { queued = 0, leased = 0, failed = 0 } = merge?.queue ?? {};
  const when = (at: string | undefined, otherwise: string) => (at ? <Time at={at} /> : otherwise);
  // The server passes on whatever the file holds, and a browser would make some date of almost anything.
  const isOffboxUnreadable = troubles.some(({ message }) => message.includes("off-site copy is unreadable"));
  return {
    Started: <Time at={startedAt} />,
    "Last write": when(lastSyncAt, "None yet"),
    "Last backup": lastBackupAt ? <Time at={lastBackupAt} /> : <Badge tone="warn">None yet</Badge>,
    "Off-site copy": isOffboxUnreadable ? (
      <Badge tone="warn">Unreadable</Badge>
    ) : (
      when(lastOffboxAt, "None reported")
    ),
    Merging: !merge?.enabled ? "Off" : merge.worker ? "Built in, with a worker for clashes" : "Built in",
    ...(merge?.worker && { "Worker's last claim": when(merge.worker.lastClaimAt, "None since the start") }),
    Queue: (
      <a href={failed > 0 ? "#/jobs?state=failed" : "#/jobs"}>
        {queued + leased + failed === 0 ? "Empty" : `${queued + leased} open, ${failed} failed`}
      </a>
    ),
    ...(merge?.lastMergeError && { "Last merge error": merge.lastMergeError.message }),
  };
}
