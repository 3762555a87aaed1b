import { type ReactNode, useState } from "react";
import { SEVERITIES, store } from "../../api/alerting";
import { useDraft, useSettled } from "../../lib/hooks";
import { type Row, textOf } from "../../lib/json";
import { stateText } from "../../ui/Badges";
import { FormDialog } from "../../ui/Dialog";
import { Check, type Choice, SelectField, TextField } from "../../ui/Fields";
import { usePolicyNames, useSiteIds } from "../filters";

const DURATIONS: Choice[] = [
  ["PT30M", "30 minutes"],
  ["PT2H", "2 hours"],
  ["PT8H", "8 hours"],
  ["P1D", "A day"],
  ["P7D", "A week"],
];

interface Props {
  policyId?: string;
  /** The columns of an alert, by which the silence can be narrowed. */
  columns?: Row;
  onClose: () => void;
}

export function SilenceDialog({ policyId = "", columns = {}, onClose }: Props): ReactNode {
  const [draft, change] = useDraft({ policyId, siteId: "", severity: "", duration: "PT2H", comment: "" });
  const offered = Object.entries(columns).filter(([, value]) => typeof value === "string");
  const [chosen, choose] = useDraft<Partial<Record<string, boolean>>>({ host: true });
  const match = Object.fromEntries(offered.filter(([name]) => chosen[name] === true));
  const [start, setStart] = useState("");
  const act = () => {
    if (!draft.policyId && !draft.siteId && !draft.severity && Object.keys(match).length === 0)
      throw new Error("Choose a policy, a site or a severity. The policy * silences all alerts.");
    return store("silences", { ...draft, match, ...(start && { startTime: new Date(start).getTime() }) });
  };
  return (
    <FormDialog
      title="Silence alerts"
      verb="Silence"
      done={start ? "The silence is planned" : "The silence is in force"}
      act={act}
      onClose={onClose}
    >
      <p className="muted">Alerts that fit all of this go to the history, and to no publisher.</p>
      <div className="form-grid">
        <TextField
          label="Policy"
          hint="`*` stands for all."
          suggestions={usePolicyNames(useSettled(draft.policyId))}
          value={draft.policyId}
          onChange={(text) => change({ policyId: text })}
        />
        <SelectField
          label="For"
          value={draft.duration}
          choices={DURATIONS}
          onChange={(duration) => change({ duration })}
        />
        <SelectField
          label="Site"
          value={draft.siteId}
          choices={[["", "Any"], ...useSiteIds()]}
          onChange={(siteId) => change({ siteId })}
        />
        <SelectField
          label="Severity"
          value={draft.severity}
          choices={[["", "Any"], ...SEVERITIES.map((own): Choice => [own, stateText(own)])]}
          onChange={(severity) => change({ severity })}
        />
      </div>
      {offered.length > 0 && (
        <fieldset>
          <legend>Only where</legend>
          {offered.map(([name, value]) => (
            <Check key={name} checked={chosen[name] === true} onChange={(checked) => choose({ [name]: checked })}>
              <span className="clamped">
                {name} is <code>{textOf(value)}</code>
              </span>
            </Check>
          ))}
        </fieldset>
      )}
      <TextField
        label="Start"
        type="datetime-local"
        hint="Without one, it starts now."
        value={start}
        onChange={setStart}
      />
      <TextField label="Reason" value={draft.comment} onChange={(comment) => change({ comment })} />
    </FormDialog>
  );
}
