import { ChartLine, Copy, LayoutDashboard, Trash2, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link, useNavigate, useParams } from "react-router";
import { type Chart, type Dashboard, saveDashboard, useDashboards } from "../../api/applications";
import { ensureAbsent, fetchJson } from "../../api/client";
import { useLoad } from "../../api/queries";
import { counted } from "../../lib/format";
import { isFixed, type Range, rangeOf, rangeOr } from "../../lib/time-range";
import { path, useUrlState, withQuery } from "../../lib/url";
import { LinkButton } from "../../ui/Button";
import { ConfirmButton, DialogButton, FormDialog } from "../../ui/Dialog";
import { TextField } from "../../ui/Fields";
import { Card, Page } from "../../ui/Layout";
import { RangePicker } from "../../ui/RangePicker";
import { Empty, Loaded } from "../../ui/States";
import { AnswerChart, AnswerTable, NOTHING } from "./AnswerView";
import { ask, isGrouped } from "./question";

const PARENT = { to: "/dashboards", title: "Dashboards" };
const MOST_ENTITIES = 500;

interface PanelProps {
  chart: Chart;
  range: Range;
  onRange: (range: Range) => void;
  onRemove?: () => Promise<unknown>;
}

function Panel({ chart, range, onRange, onRemove }: PanelProps): ReactNode {
  const { title, query, metricName, type, unit } = chart;
  const answer = useLoad(
    ["chart", chart, range],
    (signal) => ask({ ...chart, range }, { pageSize: isGrouped(query) ? null : MOST_ENTITIES }, signal),
    { every: !isFixed(range) && 15_000, smooth: true },
  );
  const actions = (
    <>
      <Link
        to={withQuery("/explore", { query, metricName, type, range, step: chart.intervalmin })}
        aria-label={`Explore ${title}`}
      >
        Explore
      </Link>
      {onRemove && (
        <ConfirmButton
          look="quiet"
          icon={X}
          aria-label={`Remove ${title}`}
          title={`Remove ${title}?`}
          verb="Remove the chart"
          act={onRemove}
          consequence="It leaves this dashboard. Its data stays."
        />
      )}
    </>
  );
  return (
    <Card title={title} actions={actions} flush>
      <Loaded from={answer}>
        {(found) => (
          <>
            {found.obj.length === 0 ? (
              NOTHING
            ) : type === "table" ? (
              <AnswerTable label={title} answer={found} unit={unit} bounded />
            ) : (
              <AnswerChart label={title} answer={found} unit={unit} onZoom={(span) => onRange(rangeOf(span))} />
            )}
            {(found.meta.nextRowkey ?? found.meta.cutShort) && (
              <p className="pager muted">These are only the newest rows.</p>
            )}
          </>
        )}
      </Loaded>
    </Card>
  );
}

function CopyDialog({ dashboard, onClose }: { dashboard: Dashboard; onClose: () => void }): ReactNode {
  const navigate = useNavigate();
  const [name, setName] = useState("");
  const copy = async () => {
    await ensureAbsent(path`rest/dashboards/${name}`, `a dashboard ${name}`);
    await saveDashboard({ name, description: dashboard.description, charts: dashboard.charts });
    await navigate(path`/dashboards/${name}`);
  };
  return (
    <FormDialog
      title={`Copy ${dashboard.name}`}
      verb="Save the copy"
      done="The copy is saved"
      act={copy}
      onClose={onClose}
    >
      <TextField label="Name" required value={name} onChange={setName} />
    </FormDialog>
  );
}

function Board({ dashboard }: { dashboard: Dashboard }): ReactNode {
  const navigate = useNavigate();
  const [{ range: given }, change] = useUrlState();
  const range = rangeOr(given, "6h");
  const { name, appId } = dashboard;
  const charts = dashboard.charts ?? [];
  const forget = async () => {
    await fetchJson(path`rest/dashboards/${name}`, { method: "DELETE" });
    await navigate(PARENT.to);
  };
  const actions = (
    <>
      <RangePicker range={range} onChange={(own) => change({ range: own })} />
      <DialogButton icon={Copy} dialog={(onClose) => <CopyDialog dashboard={dashboard} onClose={onClose} />}>
        Copy
      </DialogButton>
      {!appId && (
        <ConfirmButton
          icon={Trash2}
          title={`Delete ${name}?`}
          verb="Delete the dashboard"
          done="The dashboard is deleted"
          act={forget}
          consequence="Its charts go with it. Their data stays."
        >
          Delete
        </ConfirmButton>
      )}
    </>
  );
  return (
    <Page
      title={name}
      parent={PARENT}
      about={dashboard.description}
      badge={appId && <span className="badge plain">From {appId}</span>}
      actions={actions}
    >
      {charts.length === 0 && (
        <Empty
          icon={ChartLine}
          title="It has no charts"
          action={<LinkButton to="/explore">Add one from Explore</LinkButton>}
        />
      )}
      <div className="columns even">
        {charts.map((chart, index) => (
          <Panel
            key={`${index} ${chart.title}`}
            chart={chart}
            range={range}
            onRange={(own) => change({ range: own })}
            onRemove={appId ? undefined : () => saveDashboard({ ...dashboard, charts: charts.toSpliced(index, 1) })}
          />
        ))}
      </div>
    </Page>
  );
}

function Gallery({ dashboards }: { dashboards: Dashboard[] }): ReactNode {
  if (dashboards.length === 0)
    return (
      <Card>
        <Empty
          icon={LayoutDashboard}
          title="No dashboards yet"
          action={<LinkButton to="/explore">Go to Explore</LinkButton>}
        >
          Applications bring their own, and any query can be saved to one.
        </Empty>
      </Card>
    );
  return (
    <div className="tiles">
      {dashboards.map(({ name, description, appId, charts }) => (
        <Link key={name} className="card card-body tile" to={path`/dashboards/${name}`}>
          <LayoutDashboard className="tile-icon" />
          <h2>{name}</h2>
          <p className="muted grow">{description}</p>
          <small className="muted">
            {counted(charts?.length ?? 0, "chart")}
            {appId && `, from ${appId}`}
          </small>
        </Link>
      ))}
    </div>
  );
}

export default function Dashboards(): ReactNode {
  const { name } = useParams();
  const all = useDashboards();
  const chosen = all.data?.find((own) => own.name === name);
  if (chosen) return <Board dashboard={chosen} />;
  const missing = <Empty icon={LayoutDashboard} title="There is no such dashboard" />;
  return (
    <Page title={name ?? PARENT.title} parent={name ? PARENT : undefined}>
      <Loaded from={all}>{(found) => (name ? !all.isFetching && missing : <Gallery dashboards={found} />)}</Loaded>
    </Page>
  );
}
