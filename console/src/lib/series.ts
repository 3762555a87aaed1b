import type { Series } from "../ui/TimeChart";
import { isNumber, namesIn, type Row, textOf } from "./json";

export interface Point {
  time: number;
  data: Row;
}

/** Beyond what a chart draws, since lines that mix two measures would say nothing. */
const MOST_GROUPS = 40;

/** The columns that can be drawn. Times and ids are numbers too, and so come last. */
export function numberColumns(points: Point[]): string[] {
  const rows = points.map(({ data }) => data);
  const isDull = (name: string) => Number(/timestamp|time$|(?:^|_)id$/i.test(name));
  return namesIn(rows)
    .filter((name) => rows.some((row) => isNumber(row[name])))
    .sort((one, other) => isDull(one) - isDull(other));
}

/** The columns of text that tell a few lines apart, as a host or a metric does. */
export function groupColumns(points: Point[]): string[] {
  const rows = points.map(({ data }) => data);
  const groupsBy = (names: string[]) => new Set(rows.map((row) => JSON.stringify(names.map((name) => row[name])))).size;
  const texts = namesIn(rows).filter((name) => rows.some((row) => typeof row[name] === "string"));
  return texts.reduce<string[]>((chosen, name) => {
    const groups = groupsBy([...chosen, name]);
    return groups > groupsBy(chosen) && groups <= MOST_GROUPS ? [...chosen, name] : chosen;
  }, []);
}

export function seriesOf(points: Point[], column: string, groups: string[]): Series[] {
  const drawn = points.filter(({ data }) => isNumber(data[column])).sort((one, other) => one.time - other.time);
  const lines = Map.groupBy(drawn, ({ data }) => groups.map((name) => textOf(data[name])).join(" ") || column);
  return [...lines]
    .sort(([one], [other]) => one.localeCompare(other))
    .map(([label, own]) => ({ label, points: own.map(({ time, data }) => [time, Number(data[column])]) }));
}
