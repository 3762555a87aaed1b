import { type ReactNode, useMemo } from "react";
import { count } from "../../lib/format";
import type { Range, Span } from "../../lib/time-range";
import { stateText, toneOf } from "../../ui/Badges";
import { Loaded } from "../../ui/States";
import { type Series, TimeChart } from "../../ui/TimeChart";
import { type AlertFilter, type Histogram, useHistogram } from "./counts";

interface Props {
  filter: AlertFilter;
  range: Range;
  onZoom?: (span: Span) => void;
}

function Bars({ histogram, onZoom }: { histogram: Histogram } & Pick<Props, "onZoom">): ReactNode {
  const { span, bucket, severities } = histogram;
  const series = useMemo(
    () =>
      severities.map(({ severity, counts }): Series => ({
        label: stateText(severity),
        note: count(counts.reduce((sum, own) => sum + own, 0)),
        color: `--${toneOf(severity)}-solid`,
        points: counts.map((own, index) => [span.start + index * bucket, own]),
      })),
    [severities, span, bucket],
  );
  if (series.length === 0) return null;
  return (
    <div className="card-body">
      <TimeChart
        label="Alerts over time, by severity"
        series={series}
        span={span}
        barWidth={bucket}
        height={140}
        onZoom={onZoom}
      />
    </div>
  );
}

export function Timeline({ filter, range, onZoom }: Props): ReactNode {
  return (
    <Loaded from={useHistogram(filter, range)}>{(histogram) => <Bars histogram={histogram} onZoom={onZoom} />}</Loaded>
  );
}
