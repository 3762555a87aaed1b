import { BellOff, Pause, Play } from "lucide-react";
import type { ReactNode } from "react";
import { type Alert, METADATA, SEVERITIES } from "../../api/alerting";
import { fetchJson } from "../../api/client";
import { useLoad } from "../../api/queries";
import { counted } from "../../lib/format";
import { isFixed, rangeOf, rangeOr, spanOf } from "../../lib/time-range";
import { type Parameters, useUrlState } from "../../lib/url";
import { stateText } from "../../ui/Badges";
import { Button, LinkButton } from "../../ui/Button";
import { type Choice, SelectField } from "../../ui/Fields";
import { Card, Page } from "../../ui/Layout";
import { RangePicker } from "../../ui/RangePicker";
import { Empty, Loaded } from "../../ui/States";
import { PAGE_ROWS, Pager } from "../../ui/Table";
import { PolicyFilter, SiteFilter } from "../filters";
import { AlertTable } from "./AlertTable";
import { Timeline } from "./Timeline";

export default function AlertList(): ReactNode {
  const [{ policyId = "", siteId = "", severity = "", after, range: given }, change] = useUrlState();
  const range = rangeOr(given, "24h");
  const filter = { policyId, siteId, severity: severity.toUpperCase() };
  const isLive = !isFixed(range) && !after;
  const alerts = useLoad(
    ["alerts", filter, range, after],
    (signal) => {
      const { start, end } = spanOf(range);
      // One more than a page tells whether there is another.
      return fetchJson<Alert[]>(`${METADATA}/alerts`, {
        signal,
        query: { ...filter, after, startTime: start, endTime: end, size: PAGE_ROWS + 1 },
      });
    },
    { every: isLive && 2000, smooth: true },
  );
  const narrow = (changes: Parameters, replace = false) => change({ ...changes, after: null }, replace);
  const isFiltered = policyId || siteId || severity;
  const empty = (
    <Empty
      icon={BellOff}
      title={isFiltered ? "No alert matches" : "No alerts in this time"}
      action={
        isFiltered ? (
          <LinkButton to="/alerts">Clear the filters</LinkButton>
        ) : (
          <LinkButton to="/policies">See the policies</LinkButton>
        )
      }
    />
  );
  const pause = isLive ? (
    <Button icon={Pause} onClick={() => change({ range: rangeOf({ start: spanOf(range).start, end: Date.now() }) })}>
      Pause
    </Button>
  ) : (
    <Button icon={Play} onClick={() => narrow({ range: isFixed(range) ? null : range })}>
      Go live
    </Button>
  );
  return (
    <Page title="Alerts" badge={isLive && <span className="badge good live">Live</span>} actions={pause}>
      <div className="row">
        <RangePicker range={range} onChange={(own) => narrow({ range: own })} />
        <SelectField
          bare
          label="Severity"
          value={filter.severity}
          choices={[["", "Any severity"], ...SEVERITIES.map((own): Choice => [own, stateText(own)])]}
          onChange={(own) => narrow({ severity: own })}
        />
        <SiteFilter value={siteId} onChange={(own) => narrow({ siteId: own })} />
        <PolicyFilter value={policyId} onChange={(own) => narrow({ policyId: own }, true)} />
      </div>
      <Card flush>
        <Timeline filter={filter} range={range} onZoom={(span) => narrow({ range: rangeOf(span) })} />
        <Loaded from={alerts}>
          {(found) => {
            const page = found.slice(0, PAGE_ROWS);
            return (
              <>
                <AlertTable alerts={page} empty={empty} />
                {(after || page.length > 0) && (
                  <Pager
                    summary={`${counted(page.length, after ? "older alert" : "alert")}, newest first`}
                    words={["Newest", "Older"]}
                    onBack={!!after && (() => narrow({}))}
                    onNext={found.length > PAGE_ROWS && (() => change({ after: page.at(-1)?.alertId }))}
                  />
                )}
              </>
            );
          }}
        </Loaded>
      </Card>
    </Page>
  );
}
