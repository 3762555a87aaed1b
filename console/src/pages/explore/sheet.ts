/** An answer of any shape as rows: entities, buckets of them, joined rows, groups, and groups with series. */

import type { Answer, Group, Grouping } from "../../api/entities";
import { isRow, namesIn, type Row, without } from "../../lib/json";

export interface Sheet {
  columns: string[];
  rows: Row[];
}

/** A bucket may be called `tags` too, and then holds objects or lists. */
function isEntity(node: unknown): node is Row & { tags: Row } {
  return isRow(node) && isRow(node.tags) && Object.values(node.tags).every((value) => typeof value === "string");
}

/** A name that is taken gets a number, so that no value is lost. */
function rowOf(cells: [string, unknown][]): Row {
  const named = new Map<string, unknown>();
  for (const [index, [name, value]] of cells.entries())
    named.set(named.has(name) ? `${name} ${index + 1}` : name, value);
  return Object.fromEntries(named);
}

function cellsOf(entity: Row & { tags: Row }, part = ""): [string, unknown][] {
  const fields = Object.entries(without(entity, ["timestamp", "tags", "exp", "encodedRowkey", "prefix"]));
  const time = "timestamp" in entity ? { timestamp: entity.timestamp } : {};
  const unwrapped = fields.map(([name, value]): [string, unknown] => [
    name,
    name === "value" && Array.isArray(value) && value.length === 1 ? value[0] : value,
  ]);
  const cells = [
    ...Object.entries(time),
    ...Object.entries(entity.tags),
    ...unwrapped,
    ...Object.entries(isRow(entity.exp) ? entity.exp : {}),
  ];
  return cells.map(([name, value]) => [part + name, value]);
}

function entityRows(node: unknown, buckets: [string, unknown][], withPrefix: boolean): Row[] {
  if (isEntity(node))
    return [
      rowOf([...buckets, ...(withPrefix ? [["prefix", node.prefix] as [string, unknown]] : []), ...cellsOf(node)]),
    ];
  if (!Array.isArray(node))
    return Object.entries(node ?? {}).flatMap(([key, inner]) =>
      entityRows(inner, [...buckets, [`bucket ${buckets.length + 1}`, key]], withPrefix),
    );
  if (buckets.length > 0) return node.flatMap((inner) => entityRows(inner, buckets, withPrefix));
  return [rowOf(node.filter(isEntity).flatMap((part, index) => cellsOf(part, `${index + 1}.`)))];
}

/** The functions of a group, each with its name and, if it is a series, its points. */
export function valuesOf(
  parts: Grouping[],
  group: Group,
): { name: string; value: unknown; points?: [number, unknown][] }[] {
  return parts
    .flatMap(({ valueNames = [], seriesStart = 0, seriesInterval = 0 }) =>
      valueNames.map((name) => ({ name, seriesStart, seriesInterval })),
    )
    .map(({ name, seriesStart, seriesInterval }, index) => {
      const value = group.value[index];
      return {
        name,
        value,
        points: Array.isArray(value) ? value.map((own, step) => [seriesStart + step * seriesInterval, own]) : undefined,
      };
    });
}

/** Each group with the parts of the query that it comes from. Nothing, if the answer has entities. */
export function groupsOf({ meta, obj }: Answer): { group: Group; parts: Grouping[]; union?: number }[] | undefined {
  if (!meta.valueNames) return undefined;
  const owners = meta.union?.flatMap((part, index) =>
    Array.from({ length: part.results ?? 0 }, () => ({ parts: [part], union: index + 1 })),
  );
  return obj.map((group, index) => ({
    group: group as unknown as Group,
    ...(owners?.[index] ?? { parts: meta.join ?? [meta] }),
  }));
}

function groupRows(group: Group, parts: Grouping[], union?: number): Row[] {
  const keys = (parts[0]?.keyNames ?? []).map((name, index): [string, unknown] => [name, group.key[index]]);
  if (union) keys.unshift(["part", union]);
  const values = valuesOf(parts, group).map(({ name, value, points }) => ({
    name,
    value,
    byTime: points && new Map(points),
  }));
  const times = [...new Set(values.flatMap(({ byTime }) => [...(byTime?.keys() ?? [])]))].sort(
    (one, other) => one - other,
  );
  const cellsAt = (time: number) =>
    values.map(({ name, value, byTime }): [string, unknown] => [name, byTime ? byTime.get(time) : value]);
  return times.length === 0
    ? [rowOf([...keys, ...cellsAt(0)])]
    : times.map((time) => rowOf([...keys, ["timestamp", time], ...cellsAt(time)]));
}

export function sheetOf(answer: Answer): Sheet {
  // It only says something where it tells rows apart.
  const withPrefix = new Set(answer.obj.map((element) => element.prefix)).size > 1;
  const rows =
    groupsOf(answer)?.flatMap(({ group, parts, union }) => groupRows(group, parts, union)) ??
    answer.obj.flatMap((element) => entityRows(element, [], withPrefix));
  return { columns: namesIn(rows), rows };
}
