import { type ReactNode, useEffect, useRef, useState } from "react";
import { fetchText } from "../../api/client";
import { isLive, type Job } from "../../api/jobs";
import { useLoad } from "../../api/queries";
import { bytes, count, duration, sentence } from "../../lib/format";
import { without } from "../../lib/json";
import { When } from "../../ui/Badges";
import { SearchField } from "../../ui/Fields";
import { Card, Chips, Prose } from "../../ui/Layout";
import { Empty, Loaded } from "../../ui/States";
import { Datum, Table } from "../../ui/Table";

interface Props {
  job: Job;
}

const TIME = { title: "Time", cell: ({ time }: { time: number }) => <When time={time} /> };

export function Checkpoints({ job }: Props): ReactNode {
  return (
    <Card title="The latest checkpoints" flush>
      <Table
        label="Checkpoints"
        rows={job.checkpoints}
        empty={<Empty title="No checkpoint yet">A job takes one at each checkpoint.interval, and at its end.</Empty>}
        columns={[
          { title: "Checkpoint", cell: ({ id }) => id },
          TIME,
          { title: "Took", kind: "number", cell: (own) => duration(own.duration) },
          { title: "State", kind: "number", cell: (own) => bytes(own.stateBytes) },
          { title: "Read so far", kind: "number", cell: (own) => count(own.rowsRead) },
          { title: "Written so far", kind: "number", cell: (own) => count(own.rowsWritten) },
        ]}
      />
    </Card>
  );
}

export function Files({ job }: Props): ReactNode {
  return (
    <Card title="The latest committed files" flush>
      <Table
        label="Files"
        rows={job.files}
        empty={<Empty title="No file has been committed">A file sink commits its files at checkpoints.</Empty>}
        columns={[
          { ...TIME, minor: true },
          {
            title: "File",
            kind: "main",
            cell: ({ path, time }) => {
              const nameStart = path.lastIndexOf("/") + 1;
              return (
                <>
                  <Datum value={path.slice(nameStart)} />
                  <small>{path.slice(0, nameStart)}</small>
                  <small className="narrow">
                    <When time={time} />
                  </small>
                </>
              );
            },
          },
          { title: "Rows", kind: "number", cell: (file) => count(file.rows) },
          { title: "Size", kind: "number", cell: (file) => bytes(file.bytes) },
          { title: "Checkpoint", kind: "number", minor: true, cell: (file) => file.checkpoint },
        ]}
      />
    </Card>
  );
}

export function Rejected({ job }: Props): ReactNode {
  return (
    <Card title="The latest rejected rows" flush>
      <Table
        label="Rejected rows"
        rows={job.rejected}
        empty={
          <Empty title="No row has been rejected">
            A block with a dead_letter_output sets bad rows aside. Without one, a bad row stops the job.
          </Empty>
        }
        columns={[
          {
            title: "Time",
            minor: true,
            cell: (row) => (
              <>
                <When time={row.time} />
                <small>{row.step}</small>
              </>
            ),
          },
          {
            title: "Reason and row",
            kind: "main",
            cell: (row) => (
              <>
                <small className="narrow">
                  <When time={row.time} />, in {row.step}
                </small>
                <Prose>{row.reason}</Prose> <span className="muted">({row.position})</span>
                <small>
                  <Datum value={row.raw} />
                </small>
              </>
            ),
          },
        ]}
      />
    </Card>
  );
}

const SHOWN_OTHERWISE = ["eventType", "eventId", "jobId", "jobName", "createdTime", "eventTime", "pluginId"];

export function Events({ job }: Props): ReactNode {
  return (
    <Card title="The latest events" flush>
      <Table
        label="Events"
        rows={job.events}
        empty={<Empty title="No events yet" />}
        columns={[
          { title: "Time", cell: (event) => <When time={event.createdTime} /> },
          { title: "Event", cell: (event) => sentence(event.eventType) },
          { title: "Block", minor: true, cell: (event) => event.pluginId },
          {
            title: "Details",
            kind: "main",
            cell: (event) => <Chips pairs={Object.entries(without(event, SHOWN_OTHERWISE))} />,
          },
        ]}
      />
    </Card>
  );
}

const LOG_BYTES = 256 * 1024;

/** It follows the end, unless the reader has scrolled up. */
function LogText({ text }: { text: string }): ReactNode {
  const box = useRef<HTMLPreElement>(null);
  const isAtEnd = useRef(true);
  useEffect(() => {
    if (isAtEnd.current) box.current?.scrollTo({ top: box.current.scrollHeight });
  }, [text]);
  return (
    <pre
      ref={box}
      className="code log"
      tabIndex={0}
      role="group"
      aria-label="Log"
      onScroll={({ currentTarget: own }) =>
        (isAtEnd.current = own.scrollHeight - own.scrollTop - own.clientHeight < 20)
      }
    >
      {text}
    </pre>
  );
}

export function Log({ job }: Props): ReactNode {
  const [wanted, setWanted] = useState("");
  const log = useLoad(
    ["log", job.jobId, job.status],
    (signal) => fetchText(`logs/job-${job.jobId}.log`, { query: { tail: LOG_BYTES }, signal }),
    {
      every: isLive(job) && 2000,
      smooth: true,
    },
  );
  const matching = (text: string) =>
    text
      .split("\n")
      .filter((line) => line.toLowerCase().includes(wanted.toLowerCase()))
      .join("\n");
  return (
    <Card
      title={`The log, up to its last ${bytes(LOG_BYTES)}`}
      flush
      actions={<SearchField label="Filter lines" value={wanted} onChange={setWanted} />}
    >
      <Loaded from={log}>
        {(text) =>
          matching(text).trim() ? (
            <LogText text={matching(text)} />
          ) : (
            <Empty title={wanted ? "No line matches" : "The log is empty"} />
          )
        }
      </Loaded>
    </Card>
  );
}
