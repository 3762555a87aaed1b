import type { ReactNode } from "react";
import { Link } from "react-router";
import { isFlinkSql, isLive, type JobSummary, kindOf, type Lag, standingOf } from "../../api/jobs";
import { compact, count, duration, NONE, rate } from "../../lib/format";
import { path } from "../../lib/url";
import { Ago, Badge, Pressure } from "../../ui/Badges";
import { Table } from "../../ui/Table";

export function lagText({ lagRows, lagMillis }: Lag): string {
  return lagRows !== null ? `${compact(lagRows)} rows` : lagMillis !== null ? duration(lagMillis) : NONE;
}

export function JobTable({ jobs, empty }: { jobs: JobSummary[]; empty: ReactNode }): ReactNode {
  const amount = (job: JobSummary, rows: number, perSecond: number) =>
    isFlinkSql(job) ? (
      NONE
    ) : (
      <>
        {count(rows)}
        {isLive(job) && <small>{rate(perSecond)}</small>}
      </>
    );
  return (
    <Table
      label="Jobs"
      rows={jobs}
      keyOf={(job) => job.jobId}
      empty={empty}
      columns={[
        {
          title: "Job",
          kind: "main",
          cell: (job) => (
            <>
              <Link to={path`/jobs/${job.jobId}`}>{job.name || job.jobId}</Link>
              <small>
                {job.mode && `${kindOf(job)}, `}
                {job.ended ? "ended" : "submitted"} <Ago time={job.ended ?? job.created} />
              </small>
            </>
          ),
        },
        { title: "Status", cell: (job) => <Badge>{standingOf(job)}</Badge> },
        { title: "Read", kind: "number", cell: (job) => amount(job, job.rowsRead, job.readRate) },
        { title: "Written", kind: "number", minor: true, cell: (job) => amount(job, job.rowsWritten, job.writeRate) },
        {
          title: "Rejected",
          kind: "number",
          minor: true,
          cell: (job) =>
            job.rowsRejected > 0 ? (
              <Link to={path`/jobs/${job.jobId}/rejected`}>{count(job.rowsRejected)}</Link>
            ) : isFlinkSql(job) ? (
              NONE
            ) : (
              0
            ),
        },
        { title: "Lag", kind: "number", minor: true, cell: (job) => (isLive(job) ? lagText(job) : NONE) },
        {
          title: "Backpressure",
          minor: true,
          cell: (job) => (isLive(job) && !isFlinkSql(job) ? <Pressure share={job.backpressure} /> : NONE),
        },
        { title: "Checkpoint", kind: "number", minor: true, cell: (job) => <Ago time={job.lastCheckpoint} /> },
      ]}
    />
  );
}
