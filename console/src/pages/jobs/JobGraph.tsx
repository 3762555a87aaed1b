import { ArrowDownToLine, ArrowUpFromLine, Shuffle } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";
import type { Step } from "../../api/jobs";
import { compact, dateTime, NONE, percent, rate } from "../../lib/format";
import { pressureTone } from "../../ui/Badges";
import { Graph, type GraphEdge } from "../../ui/Graph";
import { lagText } from "./JobTable";

const ICONS = { source: ArrowUpFromLine, transform: Shuffle, sink: ArrowDownToLine };

/** A plan has no figures, and a job that has ended only its counts. */
type Phase = "planned" | "live" | "ended";

export const stepName = (step: Step): string => `${step.number}. ${step.plugin}`;

function figuresOf(step: Step, phase: Phase): [string, string][] {
  const flow = (into: string, out: string) =>
    step.role === "source" ? out : step.role === "sink" ? into : `${into} → ${out}`;
  if (phase === "planned") return [];
  if (phase === "ended") return [["Rows", flow(compact(step.rowsIn), compact(step.rowsOut))]];
  return [
    ["Rate", flow(step.role === "sink" ? rate(step.rateIn) : compact(step.rateIn), rate(step.rateOut))],
    ["Backpressure", percent(step.backpressure)],
    ["Watermark", step.watermark === null ? NONE : dateTime(step.watermark).slice(-8)],
    ["Lag", lagText(step)],
  ];
}

interface Props {
  steps: Step[];
  phase: Phase;
  selected?: number;
  linkOf?: (step: Step) => string;
}

export function JobGraph({ steps, phase, selected, linkOf }: Props): ReactNode {
  const nodes = steps.map((step) => {
    const Icon = ICONS[step.role];
    const figures = figuresOf(step, phase);
    const inside = (
      <>
        <span className="node-title">
          <Icon /> <b>{stepName(step)}</b>
          {step.rejected > 0 && (
            <span className="badge warning" title="Rejected rows">
              {compact(step.rejected)}
              <span className="unseen"> rejected</span>
            </span>
          )}
        </span>
        <small className="node-about" title={step.title}>
          <bdi>{step.title || step.role}</bdi>
        </small>
        {figures.map(([name, value]) => (
          <span key={name} className="node-figure">
            <span>{name}</span> {value}
          </span>
        ))}
      </>
    );
    const className = `node ${phase === "live" ? `pressed ${pressureTone(step.backpressure)}` : ""}`;
    const content = linkOf ? (
      <Link to={linkOf(step)} preventScrollReset className={className} aria-current={step.number === selected}>
        {inside}
      </Link>
    ) : (
      <div className={className}>{inside}</div>
    );
    return { id: String(step.number), width: 176, height: 56 + figures.length * 18, content };
  });
  const edges = steps.flatMap((step) =>
    step.inputs.map((input): GraphEdge => {
      const producer = steps.find(({ number }) => number === input.step);
      const output = producer?.outputs[input.output];
      const isMoving = phase === "live" && step.rateIn > 0 && (producer?.rateOut ?? 0) > 0;
      const label = output && output.label.length > 20 ? `${output.label.slice(0, 19)}…` : output?.label;
      return {
        from: String(input.step),
        to: String(step.number),
        label,
        look: output?.deadLetters ? "aside" : isMoving ? "moving" : "",
      };
    }),
  );
  return (
    <Graph label="The steps of the job" nodes={nodes} edges={edges} leastHeight={phase === "planned" ? 160 : 200} />
  );
}
