import type { ReactNode } from "react";
import { type Chart, type Dashboard, saveDashboard, useDashboards } from "../../api/applications";
import { fetchJson } from "../../api/client";
import { useDraft } from "../../lib/hooks";
import { FormDialog } from "../../ui/Dialog";
import { TextField } from "../../ui/Fields";

export function SaveChart({ chart, onClose }: { chart: Omit<Chart, "title">; onClose: () => void }): ReactNode {
  const own = (useDashboards().data ?? []).filter(({ appId }) => !appId).map(({ name }) => name);
  const [{ name, title, unit }, change] = useDraft({ name: "", title: "", unit: "" });
  const save = async () => {
    // Someone else may have added a chart since the list was read.
    const { data: all } = await fetchJson<{ data: Dashboard[] }>("rest/dashboards");
    const dashboard = all.find((other) => other.name === name) ?? { name, charts: [] };
    return saveDashboard({ ...dashboard, charts: [...(dashboard.charts ?? []), { ...chart, title, unit }] });
  };
  return (
    <FormDialog title="Add to a dashboard" verb="Add" done={`The chart is on ${name}`} act={save} onClose={onClose}>
      <TextField
        label="Dashboard"
        hint="One of yours, or a new name."
        required
        suggestions={own}
        value={name}
        onChange={(text) => change({ name: text })}
      />
      <div className="form-grid">
        <TextField label="Title" required value={title} onChange={(text) => change({ title: text })} />
        <TextField label="Unit" placeholder="%, ms, B/s" value={unit} onChange={(text) => change({ unit: text })} />
      </div>
    </FormDialog>
  );
}
