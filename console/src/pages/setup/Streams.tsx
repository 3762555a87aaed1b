import { Plus, RotateCcw, SendHorizontal } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";
import {
  type DataSource,
  METADATA,
  remove,
  type Statuses,
  type Stream,
  useDataSources,
  useStatuses,
  useStreams,
} from "../../api/alerting";
import { fetchJson } from "../../api/client";
import { count, NONE } from "../../lib/format";
import { path, useUrlState, withQuery } from "../../lib/url";
import { Ago, Badge } from "../../ui/Badges";
import { ConfirmButton, DialogButton } from "../../ui/Dialog";
import { SearchField } from "../../ui/Fields";
import { Card, Chips, Page, Prose } from "../../ui/Layout";
import { Empty, Loaded } from "../../ui/States";
import { PagedTable } from "../../ui/Table";
import { RowActions } from "./RowActions";
import { SendDialog, SourceDialog, StreamDialog } from "./StreamDialogs";

const JOB_EVENTS = "ERNE_JOB_EVENTS";

const figure = (value: number | undefined) => (value === undefined ? NONE : count(value));

function StreamActions({ stream }: { stream: Stream }): ReactNode {
  const { streamId, streamSource } = stream;
  if (streamId === JOB_EVENTS || streamSource) return null;
  return (
    <RowActions
      name={streamId}
      editor={(onClose) => <StreamDialog stream={stream} onClose={onClose} />}
      onDelete={() => remove("streams", streamId)}
      consequence="No policy may read it. Events that are sent to it are refused from then on."
    >
      <DialogButton
        icon={SendHorizontal}
        aria-label={`Send events to ${streamId}`}
        dialog={(onClose) => <SendDialog stream={stream} onClose={onClose} />}
      />
    </RowActions>
  );
}

function StreamTable({ streams, figures }: { streams: Stream[]; figures?: Statuses["streams"] }): ReactNode {
  return (
    <PagedTable
      label="Streams"
      rows={streams}
      keyOf={({ streamId }) => streamId}
      empty={<Empty title="No stream has that name" />}
      columns={[
        {
          title: "Stream",
          kind: "main",
          cell: ({ streamId, description, columns }) => (
            <>
              <b>{streamId}</b>
              <small>
                <Prose>{description ?? ""}</Prose>
              </small>
              <Chips pairs={columns.map(({ name, type }) => [type.toLowerCase(), name])} />
            </>
          ),
        },
        {
          title: "Fed by",
          minor: true,
          cell: (own) =>
            own.dataSource ??
            (own.streamSource ? (
              <Link to="/applications">An application</Link>
            ) : own.streamId === JOB_EVENTS ? (
              "The server"
            ) : (
              "Clients and jobs"
            )),
        },
        {
          title: "Events",
          kind: "number",
          minor: true,
          cell: ({ streamId }) => (
            <>
              {figure(figures?.[streamId]?.events)}
              <small>
                <Ago time={figures?.[streamId]?.latestEventTime} />
              </small>
            </>
          ),
        },
        {
          title: "Policies",
          kind: "number",
          minor: true,
          cell: ({ streamId }) => (
            <Link to={withQuery("/policies", { text: streamId })}>{figure(figures?.[streamId]?.policies)}</Link>
          ),
        },
        { title: "Actions", kind: "actions", cell: (own) => <StreamActions stream={own} /> },
      ]}
    />
  );
}

function SourceTable({ sources, figures }: { sources: DataSource[]; figures?: Statuses["datasources"] }): ReactNode {
  const actions = (source: DataSource) => (
    <RowActions
      name={source.name}
      editor={(onClose) => <SourceDialog source={source} onClose={onClose} />}
      onDelete={() => remove("datasources", source.name)}
      consequence="Its topic is no longer read."
    >
      {figures?.[source.name]?.reading === false && (
        <ConfirmButton
          icon={RotateCcw}
          aria-label={`Reset ${source.name}`}
          title={`Reset ${source.name}?`}
          verb="Reset"
          done="It goes on"
          act={() => fetchJson(METADATA + path`/datasources/${source.name}/reset`, { method: "POST" })}
          consequence="It goes on from the oldest message that its topic still has. Use this after Kafka has deleted messages that were not read."
        />
      )}
    </RowActions>
  );
  return (
    <PagedTable
      label="Data sources"
      rows={sources}
      keyOf={({ name }) => name}
      empty={<Empty title="No data sources">A data source feeds streams from a Kafka topic.</Empty>}
      columns={[
        {
          title: "Data source",
          kind: "main",
          cell: ({ name, topic }) => (
            <>
              <b>{name}</b>
              <small>Topic {topic}</small>
              <small className="toned warning clamped">
                {figures?.[name]?.lastError ?? figures?.[name]?.lastRejection}
              </small>
            </>
          ),
        },
        {
          title: "Status",
          cell: ({ name }) =>
            figures?.[name] && (
              <Badge>{!figures[name].used ? "UNUSED" : figures[name].reading ? "READING" : "FAILING"}</Badge>
            ),
        },
        { title: "Messages", kind: "number", minor: true, cell: ({ name }) => figure(figures?.[name]?.messages) },
        { title: "Rejected", kind: "number", minor: true, cell: ({ name }) => figure(figures?.[name]?.rejected) },
        { title: "Lag", kind: "number", minor: true, cell: ({ name }) => figure(figures?.[name]?.lag) },
        { title: "Actions", kind: "actions", cell: actions },
      ]}
    />
  );
}

export default function Streams(): ReactNode {
  const [{ text = "" }, change] = useUrlState();
  const statuses = useStatuses().data;
  const actions = (
    <>
      <SearchField label="Search streams" value={text} onChange={(own) => change({ text: own }, true)} />
      <DialogButton look="primary" icon={Plus} dialog={(onClose) => <StreamDialog onClose={onClose} />}>
        New stream
      </DialogButton>
    </>
  );
  return (
    <Page title="Streams" about="The events that policies read." actions={actions}>
      <Card flush>
        <Loaded from={useStreams()}>
          {(all) => (
            <StreamTable
              streams={all.filter(({ streamId }) => streamId.toLowerCase().includes(text.toLowerCase()))}
              figures={statuses?.streams}
            />
          )}
        </Loaded>
      </Card>
      <Card
        title="Data sources"
        flush
        actions={
          <DialogButton icon={Plus} dialog={(onClose) => <SourceDialog onClose={onClose} />}>
            New data source
          </DialogButton>
        }
      >
        <Loaded from={useDataSources()}>
          {(all) => <SourceTable sources={all} figures={statuses?.datasources} />}
        </Loaded>
      </Card>
    </Page>
  );
}
