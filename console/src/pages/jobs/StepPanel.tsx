import { Pipette } from "lucide-react";
import { type ReactNode, useState } from "react";
import { fetchJson } from "../../api/client";
import { isLive, type Job, type Sample, type Step } from "../../api/jobs";
import { useLoad } from "../../api/queries";
import { count, counted, NONE } from "../../lib/format";
import { path } from "../../lib/url";
import { When } from "../../ui/Badges";
import { Button } from "../../ui/Button";
import { Check, type Choice, SelectField } from "../../ui/Fields";
import { Card, Chips, Facts } from "../../ui/Layout";
import { Empty, Loaded } from "../../ui/States";
import { stepName } from "./JobGraph";
import { lagText } from "./JobTable";
import { SampleTable } from "./SampleTable";

const SAMPLE_SECONDS = 3;

function LiveRows({ job, step }: { job: Job; step: Step }): ReactNode {
  const choices: Choice[] = step.outputs.map(({ label, table }, index) => [
    String(index),
    `Rows out: ${label || table}`,
  ]);
  if (step.role === "sink") choices.unshift(["", "Rows in"]);
  const [output, setOutput] = useState(step.role === "sink" ? "" : "0");
  const [follows, setFollows] = useState(false);
  const query = { step: step.number, output, rows: 20, wait: SAMPLE_SECONDS };
  const sample = useLoad(
    ["sample", job.jobId, query],
    (signal) => fetchJson<Sample>(path`jobs/${job.jobId}/sample`, { query, signal }),
    {
      every: follows && 1000,
      waits: true,
    },
  );
  const actions = (
    <>
      {choices.length > 1 && <SelectField bare label="Output" value={output} choices={choices} onChange={setOutput} />}
      <Check checked={follows} onChange={setFollows}>
        Follow
      </Check>
      <Button icon={Pipette} busy={sample.isFetching && !follows} onClick={() => void sample.refetch()}>
        Sample again
      </Button>
    </>
  );
  return (
    <Card title={`Live rows at ${stepName(step)}`} actions={actions} flush>
      <Loaded from={sample}>
        {(found) => (
          <SampleTable
            label="Live rows"
            sample={found}
            empty={<Empty title={`No row came by in ${SAMPLE_SECONDS} seconds`} />}
          />
        )}
      </Loaded>
    </Card>
  );
}

export function StepPanel({ job, step }: { job: Job; step: Step }): ReactNode {
  return (
    <>
      {isLive(job) && <LiveRows key={step.number} job={job} step={step} />}
      <Card title={stepName(step)}>
        <Facts
          facts={[
            ["Block", <code key="id">{step.id}</code>],
            [step.role === "source" ? "Reads" : step.role === "sink" ? "Writes" : "Gives", step.title],
            ["Parallelism", step.parallelism],
            ["Rows in", step.role !== "source" && count(step.rowsIn)],
            ["Rows out", step.role !== "sink" && count(step.rowsOut)],
            ["Filtered", step.filtered > 0 && count(step.filtered)],
            ["Rejected", step.rejected > 0 && count(step.rejected)],
            ["Waiting before it", isLive(job) && step.role !== "source" && counted(step.queued, "batch", "batches")],
            ["Watermark", step.watermark !== null && <When time={step.watermark} />],
            ["Lag", isLive(job) && lagText(step) !== NONE && lagText(step)],
            ...Object.entries(step.dropped).map(([fate, rows]): [string, string] => [`Rows that ${fate}`, count(rows)]),
            ...step.outputs.map(({ label, table, columns }): [string, ReactNode] => [
              `Columns of ${label || table}`,
              <Chips key="columns" pairs={columns.map(({ name, type }) => [type, name])} />,
            ]),
          ]}
        />
      </Card>
    </>
  );
}
