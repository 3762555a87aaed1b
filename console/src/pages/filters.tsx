import type { ReactNode } from "react";
import { usePolicies } from "../api/alerting";
import { useSites } from "../api/applications";
import { SearchField, SelectField } from "../ui/Fields";

interface Props {
  value: string;
  onChange: (value: string) => void;
}

/** A policy has the site `default` unless it names one, whether or not anyone has created that. */
export function useSiteIds(): string[] {
  return [...new Set([...(useSites().data ?? []).map(({ siteId }) => siteId), "default"])];
}

/** A few of the policies that have this text, however many the server has. */
export function usePolicyNames(text: string): string[] {
  return usePolicies({ text, rows: 20 }, false).data?.data.map(({ name }) => name) ?? [];
}

export function SiteFilter(bound: Props): ReactNode {
  return <SelectField bare label="Site" choices={[["", "Any site"], ...useSiteIds()]} {...bound} />;
}

export function PolicyFilter(bound: Props): ReactNode {
  return <SearchField label="Name of a policy" suggestions={usePolicyNames(bound.value)} {...bound} />;
}
