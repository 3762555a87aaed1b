import { Plus, SearchX, ShieldCheck } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { type PolicyPage, usePolicies } from "../../api/alerting";
import { bytes, count, NONE, rate } from "../../lib/format";
import { type Parameters, path, useUrlState, withQuery } from "../../lib/url";
import { Ago, Badge } from "../../ui/Badges";
import { LinkButton } from "../../ui/Button";
import { type Choice, SearchField, Segments, SelectField } from "../../ui/Fields";
import { Card, Page } from "../../ui/Layout";
import { Empty, Loaded } from "../../ui/States";
import { NumberedPager, PAGE_ROWS, pageNumber, Table } from "../../ui/Table";
import { SiteFilter } from "../filters";
import { PolicySwitch } from "./PolicySwitch";
import { useRates } from "./rates";

const ORDERS: Choice[] = [
  ["", "By name"],
  ["lastAlertTime", "Latest alert first"],
  ["alerts", "Most alerts first"],
  ["events", "Most events first"],
  ["stateBytes", "Largest state first"],
];

function PolicyTable({ page, empty }: { page: PolicyPage; empty: ReactNode }): ReactNode {
  const rateOf = useRates(page.time, page.data);
  return (
    <Table
      label="Policies"
      rows={page.data}
      keyOf={({ name }) => name}
      empty={empty}
      columns={[
        { title: "On", cell: ({ name, enabled }) => <PolicySwitch name={name} enabled={enabled} /> },
        {
          title: "Policy",
          kind: "main",
          cell: ({ name, description, inputStreams, warning }) => (
            <>
              <Link to={path`/policies/${name}`}>{name}</Link>
              <small className={`clamped ${warning ? "toned warning" : ""}`}>
                {warning ?? (description || `Reads ${inputStreams.join(", ")}`)}
              </small>
            </>
          ),
        },
        { title: "Severity", minor: true, cell: ({ severity }) => <Badge>{severity}</Badge> },
        { title: "Site", minor: true, cell: ({ siteId }) => siteId },
        {
          title: "Events",
          kind: "number",
          minor: true,
          cell: ({ name, events, running }) => {
            const perSecond = running ? rateOf(name) : undefined;
            return (
              <>
                {count(events)}
                <small>{perSecond === undefined ? NONE : rate(perSecond)}</small>
              </>
            );
          },
        },
        {
          title: "Alerts",
          note: "with repeats",
          kind: "number",
          cell: ({ name, alerts, lastAlertTime }) => (
            <>
              {alerts > 0 ? <Link to={withQuery("/alerts", { policyId: name })}>{count(alerts)}</Link> : 0}
              <small>
                <Ago time={lastAlertTime} />
              </small>
            </>
          ),
        },
        { title: "State", kind: "number", minor: true, cell: ({ stateBytes }) => bytes(stateBytes) },
      ]}
    />
  );
}

export default function PolicyList(): ReactNode {
  const [{ text = "", siteId = "", status = "", sort = "", page: pageText }, change] = useUrlState();
  const page = pageNumber(pageText);
  const policies = usePolicies({ text, siteId, status, sort, page, rows: PAGE_ROWS });
  const narrow = (changes: Parameters, replace = false) => change({ ...changes, page: null }, replace);
  const counts = policies.data?.counts;
  const titled = (title: string, amount: number | undefined) =>
    amount === undefined ? title : `${title} ${count(amount)}`;
  const create = (
    <LinkButton to="/policies/create" look="primary" icon={Plus} writes>
      New policy
    </LinkButton>
  );
  const empty =
    text || siteId || status || page > 1 ? (
      <Empty icon={SearchX} title="No policy matches" />
    ) : (
      <Empty icon={ShieldCheck} title="No policies yet">
        A policy is a query over streams. Each row that it gives is an alert.
      </Empty>
    );
  return (
    <Page title="Policies" actions={create}>
      <div className="row">
        <Segments
          label="Status"
          value={status}
          onChange={(own) => narrow({ status: own })}
          choices={[
            ["", "All"],
            ["enabled", titled("Enabled", counts?.enabled)],
            ["disabled", titled("Disabled", counts && counts.all - counts.enabled)],
            ["troubled", titled("Troubled", counts?.troubled)],
          ]}
        />
        <SearchField label="Search policies" value={text} onChange={(own) => narrow({ text: own }, true)} />
        <SiteFilter value={siteId} onChange={(own) => narrow({ siteId: own })} />
        <SelectField bare label="Order" value={sort} choices={ORDERS} onChange={(own) => narrow({ sort: own })} />
      </div>
      <Card flush>
        <Loaded from={policies}>
          {(found) => (
            <>
              <PolicyTable page={found} empty={empty} />
              <NumberedPager page={page} total={found.total} onPage={(next) => change({ page: next })} />
            </>
          )}
        </Loaded>
      </Card>
    </Page>
  );
}
