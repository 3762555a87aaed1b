import type { ReactNode } from "react";
import type { Sample } from "../../api/jobs";
import { Prose } from "../../ui/Layout";
import { Notice } from "../../ui/States";
import { DataTable } from "../../ui/Table";

export function SampleTable({ sample, label, empty }: { sample: Sample; label: string; empty: ReactNode }): ReactNode {
  const hasChanges = sample.kinds.some((kind) => kind !== "INSERT");
  return (
    <>
      {sample.notes.map((note) => (
        <Notice key={note} tone="info">
          <Prose>{note}</Prose>
        </Notice>
      ))}
      <DataTable
        label={label}
        rows={sample.rows}
        columns={sample.columns}
        leading={hasChanges ? [{ title: "Change", cell: (_row, index) => sample.kinds[index] }] : []}
        empty={empty}
        bounded
      />
    </>
  );
}
