import type { Row } from "../lib/json";
import { type Parameters, withQuery } from "../lib/url";
import { fetchJson } from "./client";
import { type Loading, useLoad } from "./queries";

export interface EntityType {
  service: string;
  timeSeries?: boolean;
  partition?: string[];
  tags?: string[] | null;
  fields?: Record<string, string>;
}

/** The names of the keys and values of groups, and the steps of their series. */
export interface Grouping {
  results?: number;
  keyNames?: string[];
  valueNames?: string[];
  seriesStart?: number;
  seriesInterval?: number;
}

export interface Group {
  key: string[];
  value: unknown[];
}

export interface Answer<Element = Row> {
  meta: Grouping & {
    elapsedms: number;
    nextRowkey?: string;
    cutShort?: boolean;
    union?: Grouping[];
    join?: Grouping[];
  };
  obj: Element[];
}

export function useEntityTypes(): Loading<EntityType[]> {
  return useLoad(
    ["entity-types"],
    async (signal) => (await fetchJson<Answer<EntityType>>("rest/entity-types", { signal })).obj,
  );
}

/** A query in either grammar. In a union or a join, `parameters` go to each part that has no such one itself. */
function routeOf(query: string, parameters: Parameters): string {
  const inParameters = /^\s*(?:\/rest)?\/?(\w+\?[^]*)$/.exec(query)?.[1]?.trim();
  if (!inParameters) return withQuery("rest/entities", { query, ...parameters });
  const parts = inParameters.split(/(?=[+^]\/\w+\?)/).map((part) => {
    const has = (name: string) => new RegExp(`[?&]${name}=`).test(part);
    // An aggregation has no pages.
    const more = Object.entries(parameters).filter(([name]) => !has(name) && !(name === "pageSize" && has("function")));
    const encoded = part.replace(/(?!^[+^])[^?&=%/]/gu, encodeURIComponent);
    return encoded + withQuery("", Object.fromEntries(more)).replace("?", "&");
  });
  return `rest/${parts.join("")}`;
}

export function askEntities<Element = Row>(
  query: string,
  parameters: Parameters,
  signal?: AbortSignal,
): Promise<Answer<Element>> {
  return fetchJson(routeOf(query, parameters), { signal });
}

/** A filter of the bracket grammar, in which each value stays one string. Empty values are left out. */
export function filterOf(tags: Partial<Record<string, string>>): string {
  return Object.entries(tags)
    .filter(([, value]) => value)
    .map(([name, value]) => `@${name} = ${JSON.stringify(value)}`)
    .join(" AND ");
}
