import { type ReactNode, useMemo, useState } from "react";
import { groupColumns, numberColumns, type Point, seriesOf } from "../lib/series";
import type { Span } from "../lib/time-range";
import { SelectField } from "./Fields";
import { TimeChart } from "./TimeChart";

interface Props {
  label: string;
  points: Point[];
  marks?: number[];
  span?: Span;
  unit?: string | null;
}

/** Draws one numeric column of rows that have a time. */
export function PointChart({ points, ...chart }: Props): ReactNode {
  const [chosen, choose] = useState("");
  const columns = useMemo(() => numberColumns(points), [points]);
  const column = columns.includes(chosen) ? chosen : columns[0];
  const { groups, isMixed } = useMemo(() => groupColumns(points), [points]);
  const series = useMemo(
    () => (column === undefined ? [] : seriesOf(points, column, groups)),
    [points, column, groups],
  );
  if (column === undefined && !chart.marks?.length) return <p className="muted">There are no numbers to draw.</p>;
  return (
    <>
      {column !== undefined && columns.length > 1 && (
        <div className="row">
          <span className="muted">Draw</span>
          <SelectField bare label="Column to draw" value={column} choices={columns} onChange={choose} />
        </div>
      )}
      <TimeChart series={series} height={220} hasDots={isMixed} {...chart} />
    </>
  );
}
