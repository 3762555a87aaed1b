import { type Judgement, METADATA, type Policy, type Stream } from "../../api/alerting";
import { fetchJson, type Remark } from "../../api/client";
import { without } from "../../lib/json";

export const isQuery = ({ definition }: Policy): boolean => (definition.type ?? "siddhi").toLowerCase() === "siddhi";

/** A threshold on one of the server's own streams, to begin with. */
export function starterPolicy(streams: Stream[]): Policy {
  const numberOf = ({ columns }: Stream) =>
    columns.find(({ name, type }) => /^(?:double|float)$/i.test(type) && /^\w+$/.test(name))?.name;
  const usable = streams.filter((own) => numberOf(own) && /^\w+$/.test(own.streamId));
  const stream = usable.find((own) => !own.streamSource) ?? usable[0];
  const value = stream
    ? `from ${stream.streamId}[${numberOf(stream)} > 90]\nselect *\ninsert into alerts;\n`
    : "from ERNE_JOB_EVENTS[jobStatus == 'FAILED']\nselect jobName, errorMessage\ninsert into alerts;\n";
  return {
    name: "",
    siteId: "default",
    definition: { type: "siddhi", value },
    alertDefinition: { severity: "WARNING" },
  };
}

const STREAM_LISTS = ["inputStreams", "outputStreams"];

/**
 * The server has filled in the streams of the stored query, and those must not hold another query to them. An output
 * that the new query still writes may be a choice, and so stays.
 */
export function withQueryText(policy: Policy, stored: Policy, value: string): Policy {
  if (!isQuery(policy)) return { ...policy, definition: { ...policy.definition, value } };
  const outputs = stored.outputStreams ?? [];
  const written = [...value.matchAll(/\binto\s+(\w+)/gi)].map(([, name]) => name);
  const isUnchanged = value === stored.definition.value;
  return {
    ...policy,
    definition: isUnchanged ? stored.definition : { ...without(policy.definition, STREAM_LISTS), value },
    inputStreams: isUnchanged ? stored.inputStreams : undefined,
    outputStreams:
      isUnchanged ||
      policy.stateDefinition ||
      outputs.every((name) => written.includes(name) && readsAlike(name, stored.definition.value, value))
        ? stored.outputStreams
        : undefined,
  };
}

/** Whether both queries mention the stream equally often. One that a new query reads has become a step on the way. */
function readsAlike(stream: string, one: string, other: string): boolean {
  const mentions = (text: string) => text.match(/\w+/g)?.filter((word) => word === stream).length;
  return mentions(one) === mentions(other);
}

export interface Judged {
  text: string;
  remarks: Remark[];
  ok: boolean;
  plan: Judgement["policyExecutionPlan"];
}

export async function judge(policy: Policy, signal: AbortSignal): Promise<Judged> {
  const found = await fetchJson<Judgement>(`${METADATA}/policies/validate`, { json: policy, signal });
  // The page shows the policy and the place already.
  const remarks = found.diagnostics.map((own) => ({
    ...own,
    message: own.message.replace(/^the policy .*?: (?:at [^ ]+(?: \d+, column \d+)?: )?/, ""),
  }));
  return { text: policy.definition.value, remarks, ok: found.success, plan: found.policyExecutionPlan };
}
