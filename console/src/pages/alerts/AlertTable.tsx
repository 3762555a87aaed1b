import type { ReactNode } from "react";
import { Link } from "react-router";
import type { Alert } from "../../api/alerting";
import { NONE } from "../../lib/format";
import { textOf } from "../../lib/json";
import { path } from "../../lib/url";
import { Ago, Badge } from "../../ui/Badges";
import { Table } from "../../ui/Table";

/** What needs a person comes first. */
const DELIVERY_STATES = ["refused", "retrying", "unknown", "queued", "delivered", "silenced", "duplicate"];

export const subjectOf = (alert: Alert): string =>
  textOf(alert.alertSubject).trim() || alert.policyId || "(no subject)";

function deliveryOf({ deliveries = {} }: Alert): ReactNode {
  const state = DELIVERY_STATES.find((own) => Object.values(deliveries).some(({ status }) => status === own));
  return state ? <Badge quiet>{state}</Badge> : NONE;
}

export function AlertTable({ alerts, empty }: { alerts: Alert[]; empty: ReactNode }): ReactNode {
  return (
    <Table
      label="Alerts"
      rows={alerts}
      // Clients choose the ids of their own alerts, and may repeat them.
      keyOf={(alert) =>
        JSON.stringify([alert.alertId, alert.alertTimestamp, alert.policyId, alert.siteId, alert.severity])
      }
      empty={empty}
      columns={[
        { title: "Severity", cell: (alert) => <Badge>{textOf(alert.severity)}</Badge> },
        {
          title: "Alert",
          kind: "main",
          cell: (alert) => (
            <>
              <Link className="clamped" to={path`/alerts/${alert.alertId}`}>
                {subjectOf(alert)}
              </Link>
              <small>{alert.policyId}</small>
            </>
          ),
        },
        { title: "Site", minor: true, cell: (alert) => textOf(alert.siteId) },
        { title: "Delivery", minor: true, cell: deliveryOf },
        { title: "Raised", kind: "number", cell: (alert) => <Ago time={alert.alertTimestamp} /> },
      ]}
    />
  );
}
