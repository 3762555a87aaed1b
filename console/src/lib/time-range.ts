import { DAY, HOUR, MINUTE } from "./format";

/** Either the name of a preset, which ends now, or two times in milliseconds with a `_` between them. */
export type Range = string;

export interface Span {
  start: number;
  end: number;
}

export const PRESETS = [
  { name: "15m", label: "Last 15 minutes", length: 15 * MINUTE },
  { name: "1h", label: "Last hour", length: HOUR },
  { name: "6h", label: "Last 6 hours", length: 6 * HOUR },
  { name: "24h", label: "Last 24 hours", length: DAY },
  { name: "7d", label: "Last 7 days", length: 7 * DAY },
  { name: "30d", label: "Last 30 days", length: 30 * DAY },
  { name: "1y", label: "Last year", length: 365 * DAY },
];

export const rangeOf = ({ start, end }: Span): Range => `${Math.floor(start)}_${Math.ceil(end)}`;

export const isFixed = (range: Range): boolean => /^\d{1,15}_\d{1,15}$/.test(range);

/** What a URL gives, if that is a range. */
export function rangeOr(given: string | undefined, usual: Range): Range {
  return given && (isFixed(given) || PRESETS.some(({ name }) => name === given)) ? given : usual;
}

/** Round minutes for one bucket, so that a chart has at most `most` of them. */
export function bucketMinutes(length: number, most = 120): number {
  const least = length / MINUTE / most;
  return [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720].find((size) => size >= least) ?? Math.ceil(least / 1440) * 1440;
}

/** A preset begins and ends with a bucket, so that the bars of a chart stand still from one look to the next. */
export function spanOf(range: Range): Span {
  const preset = PRESETS.find(({ name }) => name === range);
  if (!preset) {
    const [start = 0, end = 0] = range.split("_").map(Number);
    return { start, end };
  }
  const bucket = bucketMinutes(preset.length) * MINUTE;
  const end = (Math.floor(Date.now() / bucket) + 1) * bucket;
  return { start: end - preset.length, end };
}
