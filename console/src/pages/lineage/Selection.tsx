import type { ReactNode } from "react";
import { Link } from "react-router";
import type { Dataset } from "../../api/lineage";
import { NONE, sentence } from "../../lib/format";
import { path } from "../../lib/url";
import { Card } from "../../ui/Layout";
import { Empty } from "../../ui/States";
import { PagedTable } from "../../ui/Table";
import { lineageLink, titleOf } from "./LineageGraph";
import {
  columnId,
  datasetId,
  type Derivation,
  type Direction,
  type Member,
  type Network,
  reach,
  walk,
} from "./network";

function ColumnLink({ network, dataset, field }: { network: Network } & Derivation["source"]): ReactNode {
  const owner = network.members.get(dataset);
  return (
    <Link to={lineageLink(dataset, field)} preventScrollReset>
      {owner && titleOf(owner)}.{field}
    </Link>
  );
}

export function MemberTable({
  label,
  members,
  empty,
}: {
  label: string;
  members: Member[];
  empty: ReactNode;
}): ReactNode {
  return (
    <PagedTable
      label={label}
      rows={members}
      empty={empty}
      bounded
      columns={[
        { title: "Kind", cell: ({ job }) => (job ? "Job" : "Dataset") },
        {
          title: "Name",
          kind: "main",
          cell: (own) => (
            <>
              <Link to={lineageLink(own.id)} preventScrollReset>
                {titleOf(own)}
              </Link>
              {own.dataset && (
                <small>
                  {own.dataset.namespace} {own.dataset.name}
                </small>
              )}
            </>
          ),
        },
      ]}
    />
  );
}

interface SideProps {
  network: Network;
  member: Member;
  column?: string;
  direction: Direction;
}

function Side({ network, member, column, direction }: SideProps): ReactNode {
  const title = `${sentence(direction)} of ${column ?? titleOf(member)}`;
  const empty = (
    <Empty
      title={
        direction === "upstream" ? "It comes from nothing that is known here" : "No job of this server goes on from it"
      }
    />
  );
  return (
    <Card title={title} flush>
      {column === undefined ? (
        <MemberTable
          label={title}
          empty={empty}
          members={reach(network, member.id, direction).flatMap((id) => network.members.get(id) ?? [])}
        />
      ) : (
        <PagedTable
          label={title}
          rows={walk(network.derivations, [columnId(member.id, column)], direction)}
          empty={empty}
          bounded
          columns={[
            {
              title: "From and to",
              kind: "main",
              cell: ({ source, target }) => (
                <>
                  <ColumnLink network={network} {...source} /> → <ColumnLink network={network} {...target} />
                </>
              ),
            },
            {
              title: "How",
              cell: ({ influence, job }) => (
                <>
                  {sentence(influence)}
                  <small>in {network.members.get(job)?.job?.name}</small>
                </>
              ),
            },
          ]}
        />
      )}
    </Card>
  );
}

function Columns({ network, dataset, chosen }: { network: Network; dataset: Dataset; chosen?: string }): ReactNode {
  const id = datasetId(dataset);
  const linked = (origins: (Derivation["source"] & { influence: string })[]) => (
    <span className="chips">
      {[...new Map(origins.map((own) => [JSON.stringify(own), own]))].map(([key, { influence, ...column }]) => (
        <span key={key} className="chip">
          <ColumnLink network={network} {...column} />{" "}
          {influence !== "IDENTITY" && <span className="muted">{sentence(influence).toLowerCase()}</span>}
        </span>
      ))}
    </span>
  );
  const origins = Map.groupBy(network.derivations, ({ to }) => to);
  const deciding = [...network.members.values()]
    .flatMap(({ job }) => job?.flows ?? [])
    .filter(({ output }) => datasetId(output) === id)
    .flatMap(({ rows }) =>
      rows.map((own) => ({ dataset: datasetId(own), field: own.field, influence: own.influence })),
    );
  return (
    <Card title="Columns" flush actions={<span className="muted">Choose one to trace it</span>}>
      <PagedTable
        label="Columns"
        rows={dataset.fields}
        empty={<Empty title="Its columns are not known" />}
        columns={[
          {
            title: "Column",
            cell: ({ name }) => (
              <Link
                to={lineageLink(id, name === chosen ? undefined : name)}
                preventScrollReset
                aria-current={name === chosen}
              >
                {name}
              </Link>
            ),
          },
          { title: "Type", minor: true, cell: ({ type }) => <span className="muted">{type}</span> },
          {
            title: "Made from",
            kind: "main",
            cell: ({ name }) => {
              const own = origins.get(columnId(id, name));
              return own ? linked(own.map(({ source, influence }) => ({ ...source, influence }))) : NONE;
            },
          },
        ]}
      />
      {deciding.length > 0 && (
        <div className="card-body row ruled">
          <span className="muted">Its rows depend on</span> {linked(deciding)}
        </div>
      )}
    </Card>
  );
}

export function Selection({ network, member, column }: Omit<SideProps, "direction">): ReactNode {
  const { job, dataset } = member;
  return (
    <>
      <div className="row">
        <h2>{titleOf(member)}</h2>
        {job ? (
          <Link to={path`/jobs/${job.jobId}`}>Open the job</Link>
        ) : (
          <code className="muted">
            {dataset.namespace} {dataset.name}
          </code>
        )}
      </div>
      <div className="columns even">
        <Side network={network} member={member} column={column} direction="upstream" />
        <Side network={network} member={member} column={column} direction="downstream" />
      </div>
      {dataset && <Columns network={network} dataset={dataset} chosen={column} />}
    </>
  );
}
