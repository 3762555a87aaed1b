import { Database, Workflow } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { withQuery } from "../../lib/url";
import { Badge } from "../../ui/Badges";
import { Graph, type GraphNode } from "../../ui/Graph";
import type { Member, Network } from "./network";

export const lineageLink = (node?: string, column?: string): string => withQuery("/lineage", { node, column });

/** The end of a path says most. */
export const titleOf = ({ job, dataset }: Member): string =>
  job?.name || job?.jobId || (dataset?.name.split("/").findLast(Boolean) ?? "/");

const MOST_COLUMNS = 6;

interface Props {
  network: Network;
  shown: Member[];
  selected?: string;
  /** What belongs to the selection, and for a dataset which of its columns do. The rest fades. */
  related?: Map<string, string[]>;
}

export function LineageGraph({ network, shown, selected, related }: Props): ReactNode {
  const nodes = shown.map((member): GraphNode => {
    const { id, job, dataset } = member;
    const columns = related?.get(id) ?? [];
    const lines =
      columns.length > MOST_COLUMNS
        ? [...columns.slice(0, MOST_COLUMNS - 1), `and ${columns.length - MOST_COLUMNS + 1} more`]
        : columns;
    const content = (
      <Link
        to={lineageLink(id === selected ? undefined : id)}
        preventScrollReset
        className={`node ${job ? "doing" : ""} ${related && !related.has(id) ? "faded" : ""}`}
        aria-current={id === selected}
        title={dataset && `${dataset.namespace} ${dataset.name}`}
      >
        <span className="node-title">
          {job ? <Workflow /> : <Database />} <b>{titleOf(member)}</b>
        </span>
        <small className="node-about">{job ? <Badge quiet>{job.status}</Badge> : <bdi>{dataset.namespace}</bdi>}</small>
        {lines.map((name) => (
          <span key={name} className="node-column">
            {name}
          </span>
        ))}
      </Link>
    );
    return { id, width: 176, height: 56 + lines.length * 20, content };
  });
  const ids = new Set(shown.map(({ id }) => id));
  const edges = network.links
    .filter(({ from, to }) => ids.has(from) && ids.has(to))
    .map((link) => ({
      ...link,
      look: !related ? "" : related.has(link.from) && related.has(link.to) ? "traced" : "faded",
    }));
  return <Graph label="Datasets and jobs" nodes={nodes} edges={edges} leastHeight={240} />;
}
