/** The lineage of all jobs as one graph, and what can be reached in it. */

import type { Dataset, DatasetName, JobLineage } from "../../api/lineage";

export type Member = { id: string } & (
  { dataset: Dataset; job?: undefined } | { job: JobLineage; dataset?: undefined }
);

export interface Link {
  from: string;
  to: string;
}

/** A column that a job makes from another. Its ends are the ids of columns. */
export interface Derivation extends Link {
  source: { dataset: string; field: string };
  target: { dataset: string; field: string };
  job: string;
  influence: string;
}

export interface Network {
  members: Map<string, Member>;
  links: Link[];
  /** From an input straight to each output that it feeds, which a job with several flows would blur. */
  feeds: (Link & { job: string })[];
  derivations: Derivation[];
}

export const datasetId = ({ namespace, name }: DatasetName): string => `${namespace.replaceAll(" ", "%20")} ${name}`;
export const columnId = (dataset: string, field: string): string => JSON.stringify([dataset, field]);

export function networkOf(jobs: JobLineage[]): Network {
  const members = new Map<string, Member>();
  const links = new Map<string, Link>();
  const network: Network = { members, links: [], feeds: [], derivations: [] };
  const link = (from: string, to: string) => links.set(JSON.stringify([from, to]), { from, to });
  const add = (dataset: Dataset) => {
    const id = datasetId(dataset);
    // A reader may know other columns of it than its writer.
    const fields = [...(members.get(id)?.dataset?.fields ?? []), ...dataset.fields];
    members.set(id, {
      id,
      dataset: { ...dataset, fields: [...new Map(fields.map((field) => [field.name, field])).values()] },
    });
    return id;
  };
  for (const job of jobs.filter(({ flows }) => flows.length > 0)) {
    members.set(job.jobId, { id: job.jobId, job });
    for (const { output, inputs, columns } of job.flows) {
      const to = add(output);
      link(job.jobId, to);
      for (const from of inputs.map(add)) {
        link(from, job.jobId);
        network.feeds.push({ from, to, job: job.jobId });
      }
      for (const [field, origins] of Object.entries(columns)) {
        for (const origin of origins) {
          const source = { dataset: datasetId(origin), field: origin.field };
          const ends = { from: columnId(source.dataset, source.field), to: columnId(to, field) };
          network.derivations.push({
            ...ends,
            source,
            target: { dataset: to, field },
            job: job.jobId,
            influence: origin.influence,
          });
        }
      }
    }
  }
  return { ...network, links: [...links.values()] };
}

export type Direction = "upstream" | "downstream";

/** The links that lead to or from `starts` over any number of steps, with the nearest first. */
export function walk<L extends Link>(links: L[], starts: string[], direction: Direction): L[] {
  const [near, far] = direction === "downstream" ? (["from", "to"] as const) : (["to", "from"] as const);
  const byEnd = Map.groupBy(links, (link) => link[near]);
  const seen = new Set(starts);
  const found: L[] = [];
  // A set is also iterated over what is added to it meanwhile.
  for (const id of seen) {
    for (const link of byEnd.get(id) ?? []) {
      found.push(link);
      seen.add(link[far]);
    }
  }
  return found;
}

/** The datasets and jobs on one side of a member, with the nearest first. */
export function reach({ members, links, feeds }: Network, id: string, direction: Direction): string[] {
  const [near, far] = direction === "downstream" ? (["from", "to"] as const) : (["to", "from"] as const);
  const beside = (own: string) => links.filter((link) => link[near] === own).map((link) => link[far]);
  const first = members.get(id)?.job ? beside(id) : [id];
  const further = walk(feeds, first, direction).flatMap((feed) => [feed.job, feed[far]]);
  // A job that reads no dataset is in no feed.
  const writers =
    direction === "upstream" ? [...first, ...further].filter((own) => members.get(own)?.dataset).flatMap(beside) : [];
  return [...new Set([...first, ...further, ...writers])].filter((own) => own !== id);
}
