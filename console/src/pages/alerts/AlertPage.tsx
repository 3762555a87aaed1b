import { BellOff, ShieldCheck } from "lucide-react";
import type { ReactNode } from "react";
import { Link, useParams } from "react-router";
import { type Alert, METADATA, type StreamEvent } from "../../api/alerting";
import { useRoute } from "../../api/queries";
import { Editor } from "../../editor/Editor";
import { siddhi } from "../../editor/siddhi";
import { dateTime } from "../../lib/format";
import { isRow, textOf } from "../../lib/json";
import { path, withQuery } from "../../lib/url";
import { Ago, Badge, When } from "../../ui/Badges";
import { LinkButton } from "../../ui/Button";
import { DialogButton } from "../../ui/Dialog";
import { Card, Facts, Page } from "../../ui/Layout";
import { Empty, Loaded } from "../../ui/States";
import { DataTable, Datum, Table } from "../../ui/Table";
import { subjectOf } from "./AlertTable";
import { SilenceDialog } from "./SilenceDialog";

const MEANINGS: Partial<Record<string, string>> = {
  queued: "It waits for its turn.",
  duplicate: "One like it was sent a short while before.",
  silenced: "A silence covered it.",
  unknown: "The queue has dropped it, or was deleted.",
};

function Events({ alert }: { alert: Alert }): ReactNode {
  const events = (Array.isArray(alert.events) ? alert.events : []).filter(
    (event): event is StreamEvent => isRow(event) && isRow(event.data),
  );
  return (
    <Card title="The events behind it" flush>
      <DataTable
        label="Events"
        rows={events.map(({ data }) => data)}
        bounded
        empty={<Empty title="No event is recorded">An alert on a silence or a timer has none.</Empty>}
        leading={[
          {
            title: "Time",
            cell: (_row, index) =>
              typeof events[index]?.timestamp === "number" && <When time={events[index].timestamp} />,
          },
          { title: "Stream", cell: (_row, index) => textOf(events[index]?.stream) },
        ]}
      />
    </Card>
  );
}

function Deliveries({ alert }: { alert: Alert }): ReactNode {
  return (
    <Card title="Delivery" flush>
      <Table
        label="Deliveries"
        rows={Object.entries(alert.deliveries ?? {})}
        empty={
          <Empty title="It went to no publisher" action={<LinkButton to="/publishers">Set up publishers</LinkButton>} />
        }
        columns={[
          {
            title: "Publisher",
            kind: "main",
            cell: ([name, { status, error }]) => (
              <>
                <Link to="/publishers">{name}</Link>
                <small className="lines">{error ?? MEANINGS[status]}</small>
              </>
            ),
          },
          { title: "Status", cell: ([, { status }]) => <Badge>{status}</Badge> },
          { title: "When", kind: "number", cell: ([, { time }]) => <Ago time={time} /> },
        ]}
      />
    </Card>
  );
}

function Details({ alert }: { alert: Alert }): ReactNode {
  const { policyId, eventTime } = alert;
  const query = textOf(alert.policyValue).trim();
  return (
    <>
      <div className="columns even">
        <Card title="What happened">
          {textOf(alert.alertBody) && <p className="lines">{textOf(alert.alertBody)}</p>}
          <Facts
            facts={[
              [
                "Policy",
                <Link key="policy" to={withQuery("/alerts", { policyId })} title="Its other alerts">
                  {policyId}
                </Link>,
              ],
              ["Site", textOf(alert.siteId)],
              ["Category", textOf(alert.category)],
              ["Event time", typeof eventTime === "number" && <When time={eventTime} />],
              ["Id", <code key="id">{alert.alertId}</code>],
            ]}
          />
        </Card>
        <div className="stack">
          <Card title="Its columns">
            <Facts
              facts={Object.entries(isRow(alert.alertData) ? alert.alertData : {}).map(([name, value]) => [
                name,
                <Datum key="value" value={value} />,
              ])}
            />
          </Card>
          <Deliveries alert={alert} />
        </div>
      </div>
      <Events alert={alert} />
      {query && (
        <Card title="The policy, as it was then" flush>
          <Editor label="Query" size="small" language={siddhi} value={query} />
        </Card>
      )}
    </>
  );
}

export default function AlertPage(): ReactNode {
  const { id = "" } = useParams();
  const asked = useRoute<Alert>(METADATA + path`/alerts/${id}`, undefined, { every: 3000 });
  const alert = asked.data;
  const actions = alert && (
    <>
      <LinkButton icon={ShieldCheck} to={path`/policies/${alert.policyId}`}>
        Open the policy
      </LinkButton>
      <DialogButton
        look="primary"
        icon={BellOff}
        dialog={(onClose) => <SilenceDialog policyId={alert.policyId} columns={alert.alertData} onClose={onClose} />}
      >
        Silence
      </DialogButton>
    </>
  );
  return (
    <Page
      title={alert ? subjectOf(alert) : "Alert"}
      parent={{ to: "/alerts", title: "Alerts" }}
      badge={alert && <Badge>{textOf(alert.severity)}</Badge>}
      about={
        alert && (
          <>
            Raised <Ago time={alert.alertTimestamp} />, at {dateTime(alert.alertTimestamp)}
          </>
        )
      }
      actions={actions}
    >
      <Loaded from={asked}>{(found) => <Details alert={found} />}</Loaded>
    </Page>
  );
}
