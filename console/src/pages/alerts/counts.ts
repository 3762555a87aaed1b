import { SEVERITIES } from "../../api/alerting";
import { askEntities, filterOf, type Group } from "../../api/entities";
import { type Loading, useLoad } from "../../api/queries";
import { MINUTE } from "../../lib/format";
import { bucketMinutes, isFixed, type Range, type Span, spanOf } from "../../lib/time-range";

export type AlertFilter = Partial<Record<"policyId" | "siteId" | "severity", string>>;

export interface Firing {
  policy: string;
  severity: string;
  alerts: number;
}

/** The worst comes first. */
export const severityRank = (severity: string): number =>
  SEVERITIES.includes(severity) ? SEVERITIES.indexOf(severity) : SEVERITIES.length;

export function useFiring(): Loading<Firing[]> {
  return useLoad(
    ["firing"],
    async (signal) => {
      const { start, end } = spanOf("15m");
      const { obj } = await askEntities<Group>(
        "ErneAlert[]<@policyId, @severity>{count}",
        { startTime: start, endTime: end },
        signal,
      );
      return obj.map(({ key: [policy = "", severity = ""], value }) => ({
        policy,
        severity,
        alerts: Number(value[0]),
      }));
    },
    { every: 3000 },
  );
}

export interface Histogram {
  span: Span;
  bucket: number;
  severities: { severity: string; counts: number[] }[];
}

/** The server counts, so that a million alerts are still a few hundred numbers here. */
export function useHistogram(filter: AlertFilter, range: Range): Loading<Histogram> {
  return useLoad(
    ["histogram", filter, range],
    async (signal) => {
      const span = spanOf(range);
      const minutes = bucketMinutes(span.end - span.start);
      const parameters = { startTime: span.start, endTime: span.end, timeSeries: true, intervalmin: minutes };
      const { obj } = await askEntities<Group>(`ErneAlert[${filterOf(filter)}]<@severity>{count}`, parameters, signal);
      const severities = obj.map(({ key: [severity = ""], value }) => ({ severity, counts: value[0] as number[] }));
      severities.sort((one, other) => severityRank(one.severity) - severityRank(other.severity));
      return { span, bucket: minutes * MINUTE, severities };
    },
    { every: !isFixed(range) && 5000, smooth: true },
  );
}
