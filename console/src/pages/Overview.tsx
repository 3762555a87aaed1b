import { BellOff, Blocks, CircleCheck, type LucideIcon, ShieldCheck, Workflow } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { type Alert, METADATA, type PolicyPage, type Statuses, usePolicies, useStatuses } from "../api/alerting";
import { countOf, type JobSummary, LIVE_STATES, useJobs } from "../api/jobs";
import { useRoute } from "../api/queries";
import { count, counted, NONE, rate } from "../lib/format";
import { path, withQuery } from "../lib/url";
import { Ago, Badge } from "../ui/Badges";
import { LinkButton } from "../ui/Button";
import { Card, Code, Page, Prose, Stat } from "../ui/Layout";
import { Empty, Loaded } from "../ui/States";
import { Table } from "../ui/Table";
import { type Firing, severityRank, useFiring } from "./alerts/counts";
import { AlertTable } from "./alerts/AlertTable";
import { Timeline } from "./alerts/Timeline";
import { JobTable } from "./jobs/JobTable";

const MOST_ROWS = 6;

const FIRST_STEPS: [LucideIcon, string, string, string, string][] = [
  [
    Workflow,
    "Move data",
    "Paste a SeaTunnel job file, or build one from forms. It is checked as you type.",
    "/jobs/create",
    "Write a job",
  ],
  [
    Blocks,
    "Watch this machine",
    "An application brings a job, alert policies and a dashboard in one step.",
    "/applications",
    "Install an application",
  ],
  [
    ShieldCheck,
    "Raise alerts",
    "Write a policy in SiddhiQL, and try it on past events before it pages anyone.",
    "/policies/create",
    "Write a policy",
  ],
];

function FirstRun(): ReactNode {
  return (
    <Page title="Welcome to Erne" about="This server has no jobs and no policies yet. Here are three ways to begin.">
      <div className="tiles">
        {FIRST_STEPS.map(([Icon, title, about, to, verb]) => (
          <div key={to} className="card card-body tile">
            <Icon className="tile-icon" />
            <h2>{title}</h2>
            <p className="muted grow">{about}</p>
            <LinkButton to={to}>{verb}</LinkButton>
          </div>
        ))}
      </div>
      <Card title="From a terminal">
        <Code label="Commands">
          {`erne run -c job.conf --server ${location.href.split("/#")[0]?.replace(/\/$/, "")}   # submit a job\nerne serve --demo --port 8081   # look around on made-up data`}
        </Code>
      </Card>
    </Page>
  );
}

interface Trouble {
  kind: string;
  name: string;
  to: string;
  reason: string | null;
}

function troublesOf(jobs: JobSummary[], policies: PolicyPage | undefined, statuses: Statuses | undefined): Trouble[] {
  const firstLine = (text: string | null) => text?.split("\n")[0]?.replace(/^error(\[[\w-]+\])?: /, "") ?? null;
  return [
    ...jobs
      .filter(({ failure, retrying }) => failure ?? retrying)
      .map((job) => ({
        kind: "Job",
        name: job.name,
        to: path`/jobs/${job.jobId}`,
        reason: firstLine(job.failure ?? job.retrying),
      })),
    ...(policies?.data ?? []).map(({ name, warning }) => ({
      kind: "Policy",
      name,
      to: path`/policies/${name}`,
      reason: warning,
    })),
    ...Object.entries(statuses?.publishments ?? {})
      .filter(([, queue]) => queue.failing)
      .map(([name, queue]) => ({ kind: "Publisher", name, to: "/publishers", reason: queue.lastError })),
    ...Object.entries(statuses?.datasources ?? {})
      .filter(([, source]) => source.used && !source.reading)
      .map(([name, source]) => ({ kind: "Data source", name, to: "/streams", reason: source.lastError })),
    ...(statuses?.history.failing
      ? [{ kind: "Store", name: "Alert history", to: "/alerts", reason: statuses.history.lastError }]
      : []),
  ];
}

function FiringTable({ firing }: { firing: Firing[] }): ReactNode {
  return (
    <Table
      label="Firing policies"
      rows={firing
        .toSorted(
          (one, other) => severityRank(one.severity) - severityRank(other.severity) || other.alerts - one.alerts,
        )
        .slice(0, MOST_ROWS)}
      empty={<Empty icon={BellOff} title="Nothing is firing" />}
      columns={[
        { title: "Severity", cell: ({ severity }) => <Badge>{severity}</Badge> },
        {
          title: "Policy",
          kind: "main",
          cell: ({ policy }) => <Link to={withQuery("/alerts", { policyId: policy, range: "15m" })}>{policy}</Link>,
        },
        { title: "Alerts", kind: "number", cell: ({ alerts }) => count(alerts) },
      ]}
    />
  );
}

export default function Overview(): ReactNode {
  const live = useJobs({ status: LIVE_STATES, rows: 1000 });
  const failed = useJobs({ status: "FAILED", rows: MOST_ROWS });
  const policies = usePolicies({ status: "troubled", rows: MOST_ROWS }, 5000);
  const statuses = useStatuses();
  const firing = useFiring();
  const latest = useRoute<Alert[]>(`${METADATA}/alerts`, { size: MOST_ROWS }, { every: 2000 });
  const hasJobs = Object.values(live.data?.counts ?? {}).some(Boolean);
  if (live.isSuccess && !hasJobs && policies.data?.counts.all === 0 && latest.data?.length === 0) return <FirstRun />;
  const troubles = troublesOf(
    [live, failed].flatMap(({ data }) => data?.data ?? []),
    policies.data,
    statuses.data,
  );
  const failures = live.data && countOf(live.data, ["FAILED"]);
  const unhappy = firing.data?.filter(({ severity }) => severity !== "OK");
  const firingPolicies = unhappy && new Set(unhappy.map(({ policy }) => policy)).size;
  const unknown = [failed, policies, statuses].find((asked) => !asked.isSuccess) ?? statuses;
  const figure = (value: number | undefined) => (value === undefined ? NONE : count(value));
  return (
    <Page title="Overview" about="What is running, failing and firing now.">
      <div className="stats">
        <Stat
          label="Running jobs"
          to="/jobs?show=live"
          note={live.data && `reading ${rate(live.data.data.reduce((sum, job) => sum + job.readRate, 0))}`}
        >
          {figure(live.data?.total)}
        </Stat>
        <Stat
          label="Failed jobs"
          to="/jobs?show=failed"
          tone={!!failures && "bad"}
          note={
            failed.data?.data[0] && (
              <>
                the last one <Ago time={failed.data.data[0].ended} />
              </>
            )
          }
        >
          {figure(failures)}
        </Stat>
        <Stat
          label="Firing policies"
          to="/alerts?range=15m"
          tone={!!firingPolicies && "warning"}
          note={
            unhappy &&
            `${counted(
              unhappy.reduce((sum, own) => sum + own.alerts, 0),
              "alert",
            )} in 15 minutes`
          }
        >
          {figure(firingPolicies)}
        </Stat>
        <Stat label="Enabled policies" to="/policies" note={policies.data && `of ${count(policies.data.counts.all)}`}>
          {figure(policies.data?.counts.enabled)}
        </Stat>
      </div>
      <div className="columns even">
        <Card
          title="Firing in the last 15 minutes"
          flush
          actions={(firing.data?.length ?? 0) > MOST_ROWS && <Link to="/alerts?range=15m">See all</Link>}
        >
          <Loaded from={firing}>{(found) => <FiringTable firing={found} />}</Loaded>
        </Card>
        <Card title="Needs attention" flush>
          <Loaded<unknown> from={unknown}>
            {() => (
              <Table
                label="Failures"
                rows={troubles}
                bounded
                empty={<Empty icon={CircleCheck} title="Nothing is failing" />}
                columns={[
                  { title: "Kind", cell: ({ kind }) => <span className="badge bad">{kind}</span> },
                  {
                    title: "Failure",
                    kind: "main",
                    cell: ({ name, to, reason }) => (
                      <>
                        <Link to={to}>{name}</Link>
                        <small className="clamped">
                          <Prose>{reason ?? ""}</Prose>
                        </small>
                      </>
                    ),
                  },
                ]}
              />
            )}
          </Loaded>
        </Card>
      </div>
      <Card title="Running jobs" flush actions={<Link to="/jobs">All jobs</Link>}>
        <Loaded from={live}>
          {({ data }) => (
            <JobTable
              jobs={data.slice(0, MOST_ROWS)}
              empty={
                <Empty
                  icon={Workflow}
                  title="No job is running"
                  action={
                    <LinkButton to="/jobs/create" writes>
                      Write a job
                    </LinkButton>
                  }
                />
              }
            />
          )}
        </Loaded>
      </Card>
      <Card title="Alerts in the last 24 hours" flush actions={<Link to="/alerts">All alerts</Link>}>
        <Timeline filter={{}} range="24h" />
        <Loaded from={latest}>
          {(alerts) => <AlertTable alerts={alerts} empty={<Empty icon={BellOff} title="No alerts so far" />} />}
        </Loaded>
      </Card>
    </Page>
  );
}
