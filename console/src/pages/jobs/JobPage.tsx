import { Copy, Pencil, Play, Save, Square, Trash2 } from "lucide-react";
import { type ReactNode, useMemo } from "react";
import { useNavigate, useParams } from "react-router";
import { fetchJson } from "../../api/client";
import { isFlinkSql, isLive, type Job, kindOf, standingOf, stopJob, submitJob, useJob } from "../../api/jobs";
import { count, dateTime, duration, NONE, rate } from "../../lib/format";
import { path, useUrlState, withQuery } from "../../lib/url";
import { Ago, Badge } from "../../ui/Badges";
import { ActionButton, LinkButton } from "../../ui/Button";
import { ConfirmButton } from "../../ui/Dialog";
import { Card, Code, Facts, Page, Prose, Stat, Tabs } from "../../ui/Layout";
import { Empty, Loaded, Notice } from "../../ui/States";
import { type Series, TimeChart } from "../../ui/TimeChart";
import { JobGraph } from "./JobGraph";
import { Checkpoints, Events, Files, Log, Rejected } from "./JobHistory";
import { lagText } from "./JobTable";
import { StepPanel } from "./StepPanel";

function Actions({ job }: { job: Job }): ReactNode {
  const navigate = useNavigate();
  const { jobId, name } = job;
  const isOwn = !isFlinkSql(job);
  const copy = isOwn && (
    <LinkButton to={withQuery("/jobs/create", { copy: jobId })} icon={Copy} writes>
      Copy
    </LinkButton>
  );
  if (isLive(job))
    return (
      <>
        {copy}
        {isOwn && (
          <ConfirmButton
            icon={Save}
            title={`Stop ${name} with a savepoint?`}
            verb="Stop with a savepoint"
            done="The job is stopping"
            act={() => stopJob(jobId, true)}
            consequence="It commits what it has read, and stops. Its state is kept until you restore or delete it."
          >
            Savepoint and stop
          </ConfirmButton>
        )}
        <ConfirmButton
          icon={Square}
          title={`Cancel ${name}?`}
          verb="Cancel the job"
          done="The job is being canceled"
          act={() => stopJob(jobId, false)}
          consequence={
            isOwn
              ? "It stops at a last checkpoint, or after 5 seconds without one. Its state is removed when its history expires."
              : "Flink cancels it, and takes no savepoint."
          }
        >
          Cancel
        </ConfirmButton>
      </>
    );
  const forget = async () => {
    await fetchJson(path`job-info/${jobId}`, { method: "DELETE" });
    await navigate("/jobs");
  };
  return (
    <>
      {copy}
      <ConfirmButton
        icon={Trash2}
        title={`Delete ${name}?`}
        verb="Delete the job"
        done="The job is deleted"
        act={forget}
        consequence="Its log and its state go too, so it cannot be restored. What it has written stays."
      >
        Delete
      </ConfirmButton>
      {job.restorable && (
        <>
          <LinkButton to={withQuery("/jobs/create", { restore: jobId })} icon={Pencil} writes>
            Edit and restore
          </LinkButton>
          <ActionButton look="primary" icon={Play} done="The job is restored" act={() => submitJob("", jobId)}>
            Restore
          </ActionButton>
        </>
      )}
    </>
  );
}

function Rates({ rates }: Pick<Job, "rates">): ReactNode {
  const series = useMemo(
    (): Series[] =>
      (["read", "written"] as const).map((label) => ({ label, points: rates.map((own) => [own.time, own[label]]) })),
    [rates],
  );
  return (
    <Card title="Rows a second">
      <TimeChart label="Rows read and written each second" series={series} height={160} />
    </Card>
  );
}

function Steps({ job }: { job: Job }): ReactNode {
  const [{ step: chosen }] = useUrlState();
  const step = job.steps.find(({ number }) => String(number) === chosen);
  const hint = isLive(job) ? "Choose a step to sample its rows" : "Choose a step to see its counts";
  return (
    <>
      <Card title="Steps" flush actions={job.steps.length > 0 && <span className="muted">{hint}</span>}>
        {job.steps.length > 0 ? (
          <JobGraph
            steps={job.steps}
            phase={isLive(job) ? "live" : "ended"}
            selected={step?.number}
            linkOf={(own) => withQuery(path`/jobs/${job.jobId}`, { step: own === step ? null : own.number })}
          />
        ) : (
          <Empty title="Its steps are not known">The job has not been planned on this server.</Empty>
        )}
      </Card>
      {step && <StepPanel job={job} step={step} />}
      {job.rates.length > 1 && <Rates rates={job.rates} />}
      {Object.keys(job.env).length > 0 && (
        <Card title="Its env block">
          <Facts facts={Object.entries(job.env)} />
        </Card>
      )}
    </>
  );
}

const TABS: [name: string, title: string, view: (props: { job: Job }) => ReactNode][] = [
  ["", "Graph", Steps],
  ["checkpoints", "Checkpoints", Checkpoints],
  ["files", "Files", Files],
  ["rejected", "Rejected rows", Rejected],
  ["events", "Events", Events],
  ["log", "Log", Log],
];

function Failure({ job }: { job: Job }): ReactNode {
  return (
    job.failure && (
      <div className="failure">
        <Card title="Why it failed">
          <Code label="The failure">{job.failure}</Code>
        </Card>
      </div>
    )
  );
}

function OnFlink({ job }: { job: Job }): ReactNode {
  const { "flink.address": address, "flink.job-id": flinkId } = job.env;
  return (
    <>
      <Failure job={job} />
      <Card title="On Flink">
        {address && flinkId ? (
          <Facts
            facts={[
              ["Cluster", address],
              ["Flink's job id", flinkId],
            ]}
          />
        ) : (
          <p className="muted">{isLive(job) ? "It is being submitted." : "It did not reach the cluster."}</p>
        )}
      </Card>
      <Log job={job} />
    </>
  );
}

function Details({ job, tab }: { job: Job; tab: string }): ReactNode {
  const View = TABS.find(([name]) => name === tab)?.[2] ?? Steps;
  const tabs = TABS.map(([name, title]) => ({
    to: path`/jobs/${job.jobId}` + (name && `/${name}`),
    title,
    amount: name === "rejected" ? job.rowsRejected : 0,
  }));
  const [latest] = job.checkpoints;
  return (
    <>
      <Failure job={job} />
      {job.retrying && (
        <Notice tone="warning">
          <Prose>{job.retrying}</Prose>
        </Notice>
      )}
      <div className="stats">
        <Stat label="Rows read" note={isLive(job) && rate(job.readRate)}>
          {count(job.rowsRead)}
        </Stat>
        <Stat label="Rows written" note={isLive(job) && rate(job.writeRate)}>
          {count(job.rowsWritten)}
        </Stat>
        {isLive(job) ? (
          <Stat label="Lag" note={lagText(job) === NONE ? "its sources tell none" : "of its slowest step"}>
            {lagText(job)}
          </Stat>
        ) : (
          <Stat label="Ran for" note={job.ended && `until ${dateTime(job.ended)}`}>
            {job.started && job.ended ? duration(job.ended - job.started) : NONE}
          </Stat>
        )}
        <Stat label="Last checkpoint" note={latest && `number ${latest.id}, in ${duration(latest.duration)}`}>
          <Ago time={job.lastCheckpoint} />
        </Stat>
      </div>
      <Tabs label="Views of the job" tabs={tabs} />
      <View job={job} />
    </>
  );
}

export default function JobPage(): ReactNode {
  const { id = "", tab = "" } = useParams();
  const asked = useJob(id);
  const job = asked.data;
  return (
    <Page
      title={job?.name || id}
      parent={{ to: "/jobs", title: "Jobs" }}
      badge={job && <Badge>{standingOf(job)}</Badge>}
      about={job && `${job.mode ? `${kindOf(job)} job` : "Job"} ${id}, submitted ${dateTime(job.created)}`}
      actions={job && <Actions job={job} />}
    >
      <Loaded from={asked}>
        {(found) => (isFlinkSql(found) ? <OnFlink job={found} /> : <Details job={found} tab={tab} />)}
      </Loaded>
    </Page>
  );
}
