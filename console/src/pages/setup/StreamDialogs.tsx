import { Plus, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { type DataSource, save, type Stream, type StreamColumn, useDataSources } from "../../api/alerting";
import { fetchJson } from "../../api/client";
import { Editor } from "../../editor/Editor";
import { json } from "../../editor/tokens";
import { useDraft } from "../../lib/hooks";
import { isRow, parseObject, textOf, without } from "../../lib/json";
import { path } from "../../lib/url";
import { Button } from "../../ui/Button";
import { FormDialog } from "../../ui/Dialog";
import { Check, SelectField, TextField } from "../../ui/Fields";
import { useSiteIds } from "../filters";

const TYPES = ["string", "int", "long", "float", "double", "bool", "object"];
const FIRST_COLUMNS = [
  { name: "host", type: "string" },
  { name: "value", type: "double" },
  { name: "timestamp", type: "long" },
];

export function StreamDialog({ stream, onClose }: { stream?: Stream; onClose: () => void }): ReactNode {
  const [draft, change] = useDraft<Stream>(stream ?? { streamId: "", columns: FIRST_COLUMNS });
  const sources = (useDataSources().data ?? []).map(({ name }) => name);
  const { columns } = draft;
  const row = (column: StreamColumn, index: number) => {
    const set = (changes: Partial<StreamColumn>) => change({ columns: columns.with(index, { ...column, ...changes }) });
    return (
      <div key={index} className="row">
        <TextField
          bare
          required
          label={`Name of column ${index + 1}`}
          value={column.name}
          onChange={(name) => set({ name })}
        />
        <SelectField
          bare
          label={`Type of column ${index + 1}`}
          value={column.type.toLowerCase()}
          choices={TYPES}
          onChange={(type) => set({ type })}
        />
        <Check checked={column.required ?? true} onChange={(required) => set({ required })}>
          Required
        </Check>
        <Button
          look="quiet"
          icon={X}
          aria-label={`Remove column ${index + 1}`}
          onClick={() => change({ columns: columns.toSpliced(index, 1) })}
        />
      </div>
    );
  };
  return (
    <FormDialog
      title={stream ? `Edit ${stream.streamId}` : "New stream"}
      verb="Save"
      done="The stream is saved"
      isWide
      act={() => save("streams", draft.streamId, draft, !stream)}
      onClose={onClose}
    >
      <div className="form-grid">
        <TextField
          label="Id"
          hint="What policies call it."
          required
          disabled={!!stream}
          value={draft.streamId}
          onChange={(streamId) => change({ streamId })}
        />
        <TextField
          label="Description"
          value={draft.description ?? ""}
          onChange={(description) => change({ description })}
        />
        <SelectField
          label="Fed by"
          value={draft.dataSource ?? ""}
          choices={[["", "Clients and jobs"], ...sources]}
          onChange={(own) => change({ dataSource: own || null })}
        />
        <SelectField
          label="Site"
          value={draft.siteId ?? ""}
          choices={[["", "None"], ...useSiteIds()]}
          onChange={(own) => change({ siteId: own || null })}
        />
      </div>
      <fieldset>
        <legend>Columns</legend>
        {columns.map(row)}
        <div>
          <Button icon={Plus} onClick={() => change({ columns: [...columns, { name: "", type: "string" }] })}>
            Add a column
          </Button>
        </div>
      </fieldset>
    </FormDialog>
  );
}

const BROKERS = "bootstrap.servers";

export function SourceDialog({ source, onClose }: { source?: DataSource; onClose: () => void }): ReactNode {
  const codec = isRow(source?.codec) ? source.codec : {};
  const [draft, change] = useDraft({
    name: source?.name ?? "",
    topic: source?.topic ?? "",
    brokers: textOf(source?.properties?.[BROKERS]),
    timestampColumn: textOf(codec.timestampColumn),
    others: JSON.stringify(without(source?.properties ?? {}, [BROKERS]), null, 2),
  });
  const act = () => {
    const { name, topic, brokers, timestampColumn } = draft;
    const others = parseObject(draft.others.trim() || "{}", "The other properties");
    const properties = { ...others, ...(brokers && { [BROKERS]: brokers }) };
    return save(
      "datasources",
      name,
      { ...source, name, topic, properties, codec: { ...codec, timestampColumn } },
      !source,
    );
  };
  return (
    <FormDialog
      title={source ? `Edit ${source.name}` : "New data source"}
      verb="Save"
      done="The data source is saved"
      isWide
      act={act}
      onClose={onClose}
    >
      <div className="form-grid">
        <TextField label="Name" required disabled={!!source} value={draft.name} onChange={(name) => change({ name })} />
        <TextField label="Topic" required value={draft.topic} onChange={(topic) => change({ topic })} />
        <TextField
          label="Brokers"
          hint="Without them, the settings under `alerts.kafka` count."
          placeholder="host:9092"
          value={draft.brokers}
          onChange={(brokers) => change({ brokers })}
        />
        <TextField
          label="Member with the event's time"
          placeholder="timestamp"
          value={draft.timestampColumn}
          onChange={(timestampColumn) => change({ timestampColumn })}
        />
      </div>
      <TextField
        label="Other properties of the Kafka client"
        hint='JSON, such as `{"auto.offset.reset": "earliest"}`.'
        lines={4}
        className="mono"
        value={draft.others}
        onChange={(others) => change({ others })}
      />
    </FormDialog>
  );
}

function exampleEvent({ columns }: Stream): object {
  const blank = ({ name, type }: StreamColumn) =>
    name === "timestamp" && /long/i.test(type)
      ? Date.now()
      : /string/i.test(type)
        ? ""
        : /bool/i.test(type)
          ? false
          : /object/i.test(type)
            ? {}
            : 0;
  return Object.fromEntries(columns.map((column) => [column.name, blank(column)]));
}

export function SendDialog({ stream, onClose }: { stream: Stream; onClose: () => void }): ReactNode {
  const [text, setText] = useState(() => JSON.stringify([exampleEvent(stream)], null, 2));
  return (
    <FormDialog
      title={`Send events to ${stream.streamId}`}
      verb="Send"
      done="The events are sent"
      isWide
      act={() => fetchJson(path`rest/streams/${stream.streamId}`, { text })}
      onClose={onClose}
    >
      <p className="muted">They are real events: policies see them, and their alerts are published.</p>
      <Editor label="Events" language={json} value={text} onChange={setText} />
    </FormDialog>
  );
}
