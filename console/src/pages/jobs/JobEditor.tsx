import { Cable, Eye, Play, Plus, Workflow } from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";
import { useNavigate } from "react-router";
import { fetchJson } from "../../api/client";
import { type Check, type JobFile, type Preview, submitJob } from "../../api/jobs";
import { type Action, useAction, useLoad, useRoute } from "../../api/queries";
import { useCanWrite, usePlugins } from "../../api/server";
import { Editor } from "../../editor/Editor";
import { completeJob, hocon, isInBraces, variablesIn } from "../../editor/hocon";
import { useSettled } from "../../lib/hooks";
import { path, useUrlState } from "../../lib/url";
import { Button } from "../../ui/Button";
import { DialogButton } from "../../ui/Dialog";
import { Card, Code, Page } from "../../ui/Layout";
import { Empty, Loaded, Notice, Waiting } from "../../ui/States";
import { SAVED, Unsaved } from "../../ui/Unsaved";
import { JobGraph } from "./JobGraph";
import { SampleTable } from "./SampleTable";
import { StepDialog } from "./StepDialog";

const STARTER = `env {
  job.name = "my-job"
  job.mode = BATCH
}

source {
  FakeSource {
    row.num = 100
    schema { fields { host = string, load = double } }
  }
}

sink {
  Console {}
}
`;

const PARENT = { to: "/jobs", title: "Jobs" };

async function check(text: string, connect: boolean, signal?: AbortSignal) {
  const found = await fetchJson<Check>("jobs/check", { text, signal, query: { format: "hocon", connect } });
  return { ...found, text, remarks: found.diagnostics };
}

function Previewed({ preview }: { preview: Action<void, Preview> }): ReactNode {
  if (preview.isPending) return <Waiting />;
  if (preview.error) return <Notice tone="bad">{preview.error.message}</Notice>;
  if (!preview.data)
    return (
      <Empty icon={Eye} title="No preview yet">
        It reads the first rows of each source through every step, and touches no sink.
      </Empty>
    );
  const { diagnostics, failure, outputs } = preview.data;
  return (
    <>
      {diagnostics
        .filter(({ severity }) => severity === "error")
        .map(({ message }, index) => (
          <Notice key={index} tone="bad">
            {message}
          </Notice>
        ))}
      {failure && <Notice tone="bad">{failure}</Notice>}
      {outputs.map((sample, index) => {
        const title = `${sample.block}${sample.label && ` gives ${sample.label}`}`;
        return (
          <div key={index}>
            <h3 className="band">{title}</h3>
            <SampleTable sample={sample} label={title} empty={<p className="card-body muted">No rows</p>} />
          </div>
        );
      })}
    </>
  );
}

function Draft({ origin, restored }: { origin?: JobFile; restored?: string }): ReactNode {
  const initial = origin?.text ?? STARTER;
  const navigate = useNavigate();
  const [text, setText] = useState(initial);
  const settled = useSettled(text);
  const plugins = usePlugins().data;
  const complete = useMemo(() => completeJob(plugins ?? []), [plugins]);
  const checked = useLoad(["check", settled], (signal) => check(settled, false, signal), {
    smooth: true,
    enabled: settled.trim() !== "",
  });
  const connected = useAction(() => check(text, true));
  const preview = useAction(() => fetchJson<Preview>("jobs/preview", { text, query: { format: "hocon" } }));
  const hasMasks = !!origin?.masked && text.includes("****");
  // They would take their defaults, or nothing, and so send rows elsewhere.
  const lost = variablesIn(text).filter((name) => origin?.variables.includes(name));
  const isJson = isInBraces(text);
  const submit = useAction(
    async () => {
      const { jobId } = await submitJob(text, restored);
      await navigate(path`/jobs/${jobId}`, { state: SAVED });
    },
    restored ? "The job is restored" : "The job is submitted",
  );
  const hasConnected = connected.data?.text === text;
  const verdict = hasConnected ? connected.data : checked.data;
  const failure = submit.error ?? connected.error ?? (text.trim() ? checked.error : null);
  const adders = (["source", "transform", "sink"] as const).map((role) => (
    <DialogButton
      key={role}
      icon={Plus}
      aria-label={`Add a ${role}`}
      dialog={(onClose) => (
        <StepDialog role={role} plugins={plugins ?? []} job={text} onChange={setText} onClose={onClose} />
      )}
    >
      {role}
    </DialogButton>
  ));
  return (
    <Page
      title={restored ? `Restore job ${restored}` : "New job"}
      parent={PARENT}
      about="A SeaTunnel job file, in HOCON or JSON. It is checked as you type, and Ctrl+Space completes names."
      actions={
        <>
          <Button icon={Cable} busy={connected.isPending} onClick={() => connected.mutate()}>
            Test connections
          </Button>
          <Button icon={Eye} busy={preview.isPending} onClick={() => preview.mutate()}>
            Preview
          </Button>
          <Button
            look="primary"
            icon={Play}
            disabled={hasMasks || lost.length > 0 || !text.trim()}
            busy={submit.isPending}
            onClick={() => submit.mutate()}
          >
            {restored ? "Restore" : "Submit"}
          </Button>
        </>
      }
    >
      <Unsaved when={text !== initial} />
      {hasMasks && (
        <Notice tone="warning">The server gives out no secrets. Type them again where the asterisks are.</Notice>
      )}
      {lost.length > 0 && (
        <Notice tone="warning">
          That job was given values for {lost.join(", ")}, which do not carry over. Write them in place of the
          variables.
        </Notice>
      )}
      {failure && <Notice tone="bad">{failure.message}</Notice>}
      {hasConnected && verdict?.ok && <Notice tone="good">Every source and sink can be reached.</Notice>}
      <div className="columns">
        <Card
          title="Job file"
          actions={isJson ? <span className="muted">The forms add steps only to HOCON</span> : plugins && adders}
          flush
        >
          <Editor
            label="Job file"
            size="large"
            language={hocon}
            value={text}
            onChange={setText}
            complete={complete}
            verdict={verdict}
          />
        </Card>
        <div className="stack">
          <Card
            title="Plan"
            flush
            actions={
              verdict && (
                <span className={`badge ${verdict.ok ? "good" : "bad"}`}>
                  {verdict.ok ? "No mistakes" : "Has mistakes"}
                </span>
              )
            }
          >
            {verdict?.steps.length ? (
              <>
                <JobGraph steps={verdict.steps} phase="planned" />
                <details className="card-body">
                  <summary>How it will run</summary>
                  <Code label="The plan">{verdict.plan}</Code>
                </details>
              </>
            ) : checked.isLoading ? (
              <Waiting />
            ) : (
              <Empty icon={Workflow} title="No plan yet">
                {verdict?.ok
                  ? "Test the connections, to learn the columns of its sources."
                  : "It appears once the job has no mistakes."}
              </Empty>
            )}
          </Card>
          <Card title="Preview" flush>
            <Previewed preview={preview} />
          </Card>
        </div>
      </div>
    </Page>
  );
}

export default function JobEditor(): ReactNode {
  const [{ copy, restore }] = useUrlState();
  const origin = restore ?? copy;
  const canWrite = useCanWrite();
  const file = useRoute<JobFile>(path`jobs/${origin ?? ""}/file`, undefined, {
    enabled: canWrite && !!origin,
    once: true,
  });
  if (!canWrite)
    return (
      <Page title="New job" parent={PARENT}>
        <Empty title="Your token allows only reading" />
      </Page>
    );
  if (!origin) return <Draft />;
  if (file.data) return <Draft key={origin} origin={file.data} restored={restore} />;
  return (
    <Page title="New job" parent={PARENT}>
      <Loaded from={file}>{() => null}</Loaded>
    </Page>
  );
}
