import { useLocation, useNavigate } from "react-router";

type Value = string | number | boolean | null | undefined;
export type Parameters = Record<string, Value | readonly string[]>;

/** A template for paths, in which each value stays one segment. */
export function path(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent));
}

/** Empty values are left out, and an array repeats its name. */
export function withQuery(target: string, parameters: Parameters = {}): string {
  const pairs = Object.entries(parameters).flatMap(([name, given]) =>
    [given]
      .flat()
      .filter((value) => value !== undefined && value !== null && value !== "")
      .map((value) => `${encodeURIComponent(name)}=${encodeURIComponent(String(value))}`),
  );
  return pairs.length > 0 ? `${target}?${pairs.join("&")}` : target;
}

/** The state of a view, kept in its URL. With `replace`, a change makes no new entry in the history. */
export function useUrlState(): [Partial<Record<string, string>>, (changes: Parameters, replace?: boolean) => void] {
  const { pathname, search } = useLocation();
  const navigate = useNavigate();
  const change = (changes: Parameters, replace = false) => {
    // The address is ahead of the last render when two changes follow each other quickly.
    const latest = Object.fromEntries(new URLSearchParams(location.hash.split("?")[1]));
    void navigate(withQuery(pathname, { ...latest, ...changes }), { replace, preventScrollReset: true });
  };
  return [Object.fromEntries(new URLSearchParams(search)), change];
}
