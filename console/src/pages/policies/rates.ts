import { useState } from "react";

/** The counts of events that the server had at one time. */
interface Reading {
  time: number;
  events: Map<string, number>;
}

const WINDOW = 10_000;

/** Events a second for each name, from how its count has grown over the last few looks. It is unknown at the first. */
export function useRates(
  time: number,
  counts: readonly { name: string; events: number }[],
): (name: string) => number | undefined {
  const [readings, setReadings] = useState<Reading[]>([]);
  const latest = readings.at(-1);
  if (latest?.time !== time) {
    const recent = readings.filter((own) => own === latest || time - own.time <= WINDOW);
    setReadings([...recent, { time, events: new Map(counts.map(({ name, events }) => [name, events])) }]);
  }
  return (name) => {
    const now = latest?.events.get(name);
    const first = readings.find(({ events }) => (events.get(name) ?? Infinity) <= (now ?? -1));
    if (!latest || !first || now === undefined || first.time >= latest.time) return undefined;
    return ((now - (first.events.get(name) ?? 0)) * 1000) / (latest.time - first.time);
  };
}
