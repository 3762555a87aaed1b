import { type ReactNode, useState } from "react";
import { Link } from "react-router";
import { type Policy, type Publishment, SEVERITIES, type Stream, takesAll } from "../../api/alerting";
import { isRow, textOf } from "../../lib/json";
import { stateText } from "../../ui/Badges";
import { Check, type Choice, ListField, SelectField, TextField } from "../../ui/Fields";
import { Card } from "../../ui/Layout";
import { useSiteIds } from "../filters";

interface Props {
  policy: Policy;
  onChange: (changes: Partial<Policy>) => void;
}

export function AboutFields({ policy, onChange, isNew }: Props & { isNew: boolean }): ReactNode {
  const { severity = "WARNING", category, subject, body } = policy.alertDefinition ?? {};
  const setAlert = (changes: Policy["alertDefinition"]) =>
    onChange({ alertDefinition: { ...policy.alertDefinition, ...changes } });
  return (
    <Card title="Its alerts">
      <div className="form-grid">
        {isNew && (
          <TextField label="Name" required maxLength={50} value={policy.name} onChange={(name) => onChange({ name })} />
        )}
        <SelectField
          label="Severity"
          value={severity}
          choices={SEVERITIES.map((own): Choice => [own, stateText(own)])}
          onChange={(own) => setAlert({ severity: own })}
        />
        <SelectField
          label="Site"
          value={policy.siteId ?? "default"}
          choices={useSiteIds()}
          onChange={(siteId) => onChange({ siteId })}
        />
        <TextField label="Category" value={category ?? ""} onChange={(text) => setAlert({ category: text })} />
      </div>
      <TextField
        label="Description"
        value={policy.description ?? ""}
        onChange={(description) => onChange({ description })}
      />
      <TextField
        label="Subject"
        hint="`$host` stands for that column of the output."
        value={subject ?? ""}
        onChange={(text) => setAlert({ subject: text })}
      />
      <TextField label="Body" lines={2} value={body ?? ""} onChange={(text) => setAlert({ body: text })} />
    </Card>
  );
}

/** What the types without a query take in its place. */
export function WatchFields({ policy, onChange, streams }: Props & { streams: Stream[] }): ReactNode {
  const { definition } = policy;
  const input = policy.inputStreams?.[0] ?? "";
  const properties = isRow(definition.properties) ? definition.properties : {};
  const columns = streams.find(({ streamId }) => streamId === input)?.columns.map(({ name }) => name) ?? [];
  const isNoData = definition.type === "nodataalert";
  return (
    <div className="card-body stack">
      <div className="form-grid">
        <SelectField
          label="Stream"
          value={input}
          choices={streams.map(({ streamId }) => streamId)}
          onChange={(own) => onChange({ inputStreams: [own] })}
        />
        {isNoData && (
          <SelectField
            label="Column"
            value={textOf(properties.nodataColumnName)}
            choices={columns}
            onChange={(own) =>
              onChange({ definition: { ...definition, properties: { ...properties, nodataColumnName: own } } })
            }
          />
        )}
      </div>
      <p className="muted">
        {isNoData ? (
          <>
            A period, and then <code>dynamic</code> for any value that falls silent, or <code>provided</code> and the
            values to expect.
          </>
        ) : (
          <>
            A number of columns, their names, their values, <code>daily_rule</code>, and the window of UTC in which such
            an event must come.
          </>
        )}
      </p>
    </div>
  );
}

interface DeliveryProps extends Props {
  /** The output streams of the draft, as far as they are known. */
  outputs: string[];
  publishments: Publishment[];
  chosen: string[];
  onChoose: (names: string[]) => void;
}

export function DeliveryFields({
  policy,
  onChange,
  outputs,
  publishments,
  chosen,
  onChoose,
}: DeliveryProps): ReactNode {
  const rules = policy.alertDeduplications ?? [];
  // An interval is empty for a moment while another is typed, and its columns must outlast that.
  const [ended, setEnded] = useState<typeof rules>([]);
  const streams = [...new Set([...outputs, ...rules.map(({ outputStreamId }) => outputStreamId)])];
  const repeats = streams.map((outputStreamId) => {
    const rule = rules.find((own) => own.outputStreamId === outputStreamId);
    const others = rules.filter((own) => own !== rule);
    // The server's own interval counts if a stored rule has none.
    const interval = rule ? (rule.dedupIntervalMin ?? "30") : "";
    const last = rule ?? ended.findLast((own) => own.outputStreamId === outputStreamId);
    const set = (dedupIntervalMin: string, dedupFields = last?.dedupFields) => {
      if (rule && !dedupIntervalMin) setEnded([...ended, rule]);
      const changed = { ...last, outputStreamId, dedupIntervalMin, dedupFields };
      onChange({ alertDeduplications: dedupIntervalMin ? [...others, changed] : others });
    };
    const of = streams.length > 1 ? ` of ${outputStreamId}` : "";
    return (
      <div key={outputStreamId} className="form-grid">
        <TextField
          label={`Hold back repeats${of} for`}
          hint="Minutes, or a period such as `PT90S`."
          value={interval}
          onChange={set}
        />
        <ListField
          label={`Repeats${of} agree in`}
          hint="Columns. Without any, all that are text."
          disabled={!rule}
          value={last?.dedupFields ?? []}
          onChange={(names) => set(interval, names)}
        />
      </div>
    );
  });
  return (
    <Card title="Delivery">
      <fieldset>
        <legend>Publishers</legend>
        {publishments.length === 0 && (
          <p className="muted">
            There are none, so its alerts only go to the history. <Link to="/publishers">Add a publisher</Link>
          </p>
        )}
        {publishments.map((own) => (
          <Check
            key={own.name}
            disabled={takesAll(own)}
            checked={takesAll(own) || chosen.includes(own.name)}
            onChange={(checked) =>
              onChoose(checked ? [...chosen, own.name] : chosen.filter((name) => name !== own.name))
            }
          >
            {own.name} {takesAll(own) && <span className="muted">takes all policies</span>}
          </Check>
        ))}
      </fieldset>
      {repeats}
    </Card>
  );
}
