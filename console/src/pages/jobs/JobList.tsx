import { Plus, SearchX, Workflow } from "lucide-react";
import type { ReactNode } from "react";
import { countOf, LIVE_STATES, useJobs } from "../../api/jobs";
import { count } from "../../lib/format";
import { useUrlState } from "../../lib/url";
import { LinkButton } from "../../ui/Button";
import { SearchField, Segments } from "../../ui/Fields";
import { Card, Page } from "../../ui/Layout";
import { Empty, Loaded } from "../../ui/States";
import { NumberedPager, PAGE_ROWS, pageNumber } from "../../ui/Table";
import { JobTable } from "./JobTable";

const VIEWS: [name: string, title: string, states: string[]][] = [
  ["live", "Running", LIVE_STATES],
  ["failed", "Failed", ["FAILED"]],
  ["finished", "Finished", ["FINISHED"]],
  ["stopped", "Stopped", ["CANCELED", "SAVEPOINT_DONE"]],
];

export default function JobList(): ReactNode {
  const [{ show = "", name = "", page: pageText }, change] = useUrlState();
  const page = pageNumber(pageText);
  const jobs = useJobs({ status: VIEWS.find(([own]) => own === show)?.[2], name, page, rows: PAGE_ROWS });
  const create = (
    <LinkButton to="/jobs/create" look="primary" icon={Plus} writes>
      New job
    </LinkButton>
  );
  const empty =
    show || name || page > 1 ? (
      <Empty icon={SearchX} title="No job matches" />
    ) : (
      <Empty icon={Workflow} title="No jobs yet">
        A job moves rows from sources to sinks. Write one here, or submit a file with erne run --server.
      </Empty>
    );
  const views = VIEWS.map(([own, title, states]): [string, string] => [
    own,
    jobs.data ? `${title} ${count(countOf(jobs.data, states))}` : title,
  ]);
  return (
    <Page title="Jobs" actions={create}>
      <div className="row">
        <Segments
          label="Status"
          value={show}
          choices={[["", "All"], ...views]}
          onChange={(own) => change({ show: own, page: null })}
        />
        <SearchField
          label="Search by name"
          value={name}
          onChange={(text) => change({ name: text, page: null }, true)}
        />
      </div>
      <Card flush>
        <Loaded from={jobs}>
          {({ data, total }) => (
            <>
              <JobTable jobs={data} empty={empty} />
              <NumberedPager page={page} total={total} onPage={(next) => change({ page: next })} />
            </>
          )}
        </Loaded>
      </Card>
    </Page>
  );
}
