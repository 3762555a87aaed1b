import { Braces, Save } from "lucide-react";
import { type ReactNode, useMemo, useRef, useState } from "react";
import { useNavigate } from "react-router";
import { METADATA, type Policy, type Publishment, store, type Stream, takesAll } from "../../api/alerting";
import { ensureAbsent, fetchJson } from "../../api/client";
import { useAction, useLoad } from "../../api/queries";
import { Editor } from "../../editor/Editor";
import { completeSiddhi, siddhi } from "../../editor/siddhi";
import { useSettled } from "../../lib/hooks";
import { isRow, without } from "../../lib/json";
import { path } from "../../lib/url";
import { Button } from "../../ui/Button";
import { DialogButton } from "../../ui/Dialog";
import { type Choice, SelectField } from "../../ui/Fields";
import { JsonDialog } from "../../ui/JsonDialog";
import { Card, Chips, Code, Facts, Page, type PageProps } from "../../ui/Layout";
import { Notice } from "../../ui/States";
import { SAVED, Unsaved } from "../../ui/Unsaved";
import { Backtest } from "./Backtest";
import { isQuery, judge, type Judged, starterPolicy, withQueryText } from "./draft";
import { AboutFields, DeliveryFields, WatchFields } from "./PolicyFields";

const TYPES: Choice[] = [
  ["siddhi", "SiddhiQL"],
  ["nodataalert", "No data"],
  ["absencealert", "Daily absence"],
];

function blankOfType(type: string, streams: Stream[]): Partial<Policy> {
  if (type === "siddhi")
    return { definition: starterPolicy(streams).definition, inputStreams: undefined, outputStreams: undefined };
  const stream = streams.find(({ streamId }) => streamId !== "ERNE_JOB_EVENTS") ?? streams[0];
  const column = stream?.columns[0]?.name ?? "";
  const definition =
    type === "nodataalert"
      ? { type, value: "PT1M,dynamic", properties: { nodataColumnName: column } }
      : { type, value: `1,${column},expected,daily_rule,14:00:00,15:00:00` };
  return { definition, inputStreams: [stream?.streamId ?? ""], outputStreams: ["alerts"] };
}

const contentOf = (policy: Policy) => JSON.stringify(without(policy, ["policyStatus"]));

function Plan({ plan }: { plan: NonNullable<Judged["plan"]> }): ReactNode {
  const listed = (verb: string, streams: typeof plan.outputStreams) =>
    Object.entries(streams).map(([id, columns]): [string, ReactNode] => [
      `${verb} ${id}`,
      <Chips key={id} pairs={columns.map(({ name, type }) => [type.toLowerCase(), name])} />,
    ]);
  return (
    <div className="card-body stack ruled">
      <Facts facts={[...listed("Reads", plan.inputStreams), ...listed("Gives", plan.outputStreams)]} />
      {plan.executionPlanDesc && (
        <details>
          <summary>How it will run</summary>
          <Code label="The plan">{plan.executionPlanDesc}</Code>
        </details>
      )}
    </div>
  );
}

interface Props extends Pick<PageProps, "badge" | "about" | "actions"> {
  initial: Policy;
  isNew: boolean;
  /** The stored policy that it is, or is a copy of. */
  origin?: string;
  streams: Stream[];
  publishments: Publishment[];
  /** Stands above the editor. */
  children?: ReactNode;
}

export function PolicyEditor({
  initial,
  isNew,
  origin,
  streams,
  publishments,
  actions,
  children,
  ...head
}: Props): ReactNode {
  const navigate = useNavigate();
  const [saved, setSaved] = useState(initial);
  const [policy, setPolicy] = useState(initial);
  const change = (changes: Partial<Policy>) => setPolicy((before) => ({ ...before, ...changes }));
  const attached = publishments.filter((own) => origin && own.policyIds?.includes(origin)).map(({ name }) => name);
  const [chosen, choose] = useState(isNew && attached.length > 0 ? attached : undefined);
  const lastSeen = useRef(initial);
  const ofOtherTypes = useRef(new Map<string, Partial<Policy>>());
  const type = policy.definition.type ?? "siddhi";
  const changeType = (next: string) => {
    const { definition, inputStreams, outputStreams } = policy;
    ofOtherTypes.current.set(type, { definition, inputStreams, outputStreams });
    change(ofOtherTypes.current.get(next) ?? blankOfType(next, streams));
  };
  const settled = useSettled(policy);
  const judged = useLoad(["judge", settled], (signal) => judge(settled, signal), { smooth: true });
  const complete = useMemo(() => completeSiddhi(streams), [streams]);
  const save = useAction(async () => {
    const route = METADATA + path`/policies/${policy.name}`;
    if (!policy.name.trim()) throw new Error("Give the policy a name.");
    if (isNew && saved.name !== policy.name) await ensureAbsent(route, `a policy ${policy.name}`);
    const current = isNew ? lastSeen.current : await fetchJson<Policy>(route);
    const isOvertaken = contentOf(current) !== contentOf(lastSeen.current);
    lastSeen.current = current;
    if (isOvertaken)
      throw new Error(
        "Someone has changed this policy since you opened it. Reload to see that, or save again to replace it.",
      );
    // The switch works at once, and so may be ahead of this draft.
    const reply = await store("policies", { ...policy, policyStatus: (isNew ? policy : current).policyStatus });
    lastSeen.current = await fetchJson<Policy>(route);
    setSaved(policy);
    if (chosen)
      await fetchJson(`${route}/publishments`, {
        json: [...chosen, ...publishments.filter(takesAll).map(({ name }) => name)],
      });
    choose(undefined);
    if (isNew) await navigate(path`/policies/${policy.name}`, { state: SAVED });
    return reply;
  }, "The policy is saved");
  const isChanged = chosen !== undefined || JSON.stringify(policy) !== JSON.stringify(saved);
  const takeJson = (edited: unknown) => {
    if (!isRow(edited) || !isRow(edited.definition) || typeof edited.definition.value !== "string")
      throw new Error("A policy is an object that has definition.value.");
    if (!isNew && edited.name !== initial.name) throw new Error("A policy keeps its name. Copy it to get another.");
    setPolicy({ name: "", ...edited } as Policy);
  };
  const verdict = judged.data;
  const failure = save.error ?? judged.error;
  const tools = (
    <>
      {verdict && (
        <span className={`badge ${verdict.ok ? "good" : "bad"}`}>{verdict.ok ? "No mistakes" : "Has mistakes"}</span>
      )}
      <SelectField bare label="Type" value={type} choices={TYPES} onChange={changeType} />
      <DialogButton
        icon={Braces}
        writes={false}
        dialog={(onClose) => (
          <JsonDialog
            title="The whole policy"
            value={isNew ? policy : without(policy, ["policyStatus"])}
            onChange={takeJson}
            onClose={onClose}
          />
        )}
      >
        JSON
      </DialogButton>
    </>
  );
  return (
    <Page
      title={isNew ? "New policy" : initial.name}
      parent={{ to: "/policies", title: "Policies" }}
      {...head}
      actions={
        <>
          {actions}
          <Button
            look="primary"
            icon={Save}
            writes
            disabled={!isNew && !isChanged}
            busy={save.isPending}
            onClick={() => save.mutate()}
          >
            Save
          </Button>
        </>
      }
    >
      <Unsaved when={isChanged} />
      {failure && <Notice tone="bad">{failure.message}</Notice>}
      {children}
      <div className="columns uneven">
        <div className="stack">
          <Card title="Definition" actions={tools} flush>
            {!isQuery(policy) && <WatchFields policy={policy} onChange={change} streams={streams} />}
            <Editor
              label="Definition"
              size={isQuery(policy) ? "medium" : "small"}
              language={siddhi}
              value={policy.definition.value}
              onChange={(text) => setPolicy((before) => withQueryText(before, saved, text))}
              complete={isQuery(policy) ? complete : undefined}
              verdict={verdict}
            />
            {verdict?.plan && <Plan plan={verdict.plan} />}
          </Card>
          <Backtest policy={policy} />
        </div>
        <div className="stack">
          <AboutFields policy={policy} onChange={change} isNew={isNew} />
          <DeliveryFields
            policy={policy}
            onChange={change}
            outputs={Object.keys(verdict?.plan?.outputStreams ?? {})}
            publishments={publishments}
            chosen={chosen ?? attached}
            onChoose={choose}
          />
        </div>
      </div>
    </Page>
  );
}
