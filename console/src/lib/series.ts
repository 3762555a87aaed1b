import { MOST_SERIES, type Series } from "../ui/TimeChart";
import { isNumber, namesIn, type Row, textOf } from "./json";

export interface Point {
  time: number;
  data: Row;
}

/** A column that leaves fewer rows than this to a line is an id of some kind. */
const LEAST_ROWS_OF_A_LINE = 3;
const FEW_LINES = 12;

/** The columns that can be drawn. Times and ids are numbers too, and so come last. */
export function numberColumns(points: Point[]): string[] {
  const rows = points.map(({ data }) => data);
  const isDull = (name: string) => Number(/timestamp|time$|(?:^|_)id$/i.test(name));
  return namesIn(rows)
    .filter((name) => rows.some((row) => isNumber(row[name])))
    .sort((one, other) => isDull(one) - isDull(other));
}

/** The columns of text that tell lines apart, as a host or a metric does, and whether a line still mixes rows that differ in others. */
export function groupColumns(points: Point[]): { groups: string[]; isMixed: boolean } {
  const rows = points.map(({ data }) => data);
  const groupsBy = (names: string[]) => new Set(rows.map((row) => JSON.stringify(names.map((name) => row[name])))).size;
  const texts = namesIn(rows).filter((name) => rows.some((row) => typeof row[name] === "string"));
  const most = Math.max(FEW_LINES, rows.length / LEAST_ROWS_OF_A_LINE);
  const groups = texts.reduce<string[]>((chosen, name) => {
    const lines = groupsBy([...chosen, name]);
    return lines > groupsBy(chosen) && lines <= most ? [...chosen, name] : chosen;
  }, []);
  return { groups, isMixed: groupsBy(texts) > groupsBy(groups) };
}

export function seriesOf(points: Point[], column: string, groups: string[]): Series[] {
  const drawn = points.filter(({ data }) => isNumber(data[column])).sort((one, other) => one.time - other.time);
  const lines = Map.groupBy(drawn, ({ data }) => groups.map((name) => textOf(data[name])).join(" ") || column);
  const all = [...lines].map(([label, own]) => {
    const values = own.map(({ data }) => Number(data[column]));
    const spread = Math.max(...values) - Math.min(...values);
    return { label, spread, points: own.map(({ time }, index): Series["points"][0] => [time, values[index] ?? null]) };
  });
  // The last ones are left out, so those are to be the flattest.
  return all.sort(
    (one, other) => (all.length > MOST_SERIES && other.spread - one.spread) || one.label.localeCompare(other.label),
  );
}
