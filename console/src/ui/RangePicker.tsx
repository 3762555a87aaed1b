import { type ReactNode, useState } from "react";
import { dateTime } from "../lib/format";
import { isFixed, PRESETS, type Range, rangeOf, type Span, spanOf } from "../lib/time-range";
import { SelectField, TextField } from "./Fields";

function Bounds({ span, onChange }: { span: Span; onChange: (range: Range) => void }): ReactNode {
  // A time that is half typed may lie on the wrong side of the other.
  const [typed, setTyped] = useState<{ over: Range; side: keyof Span; text: string }>();
  const field = (side: keyof Span, label: string) => {
    const isTyped = typed?.side === side && typed.over === rangeOf(span);
    const change = (text: string) => {
      const wanted = { ...span, [side]: new Date(text).getTime() };
      const isUsable = wanted.start >= 0 && wanted.start < wanted.end;
      setTyped(isUsable ? undefined : { over: rangeOf(span), side, text });
      if (isUsable) onChange(rangeOf(wanted));
    };
    const value = isTyped ? typed.text : dateTime(span[side]).replace(" ", "T");
    return (
      <TextField
        bare
        type="datetime-local"
        step={1}
        label={label}
        value={value}
        aria-invalid={isTyped}
        onChange={change}
      />
    );
  };
  return (
    <>
      {field("start", "From")}
      {field("end", "Until")}
    </>
  );
}

export function RangePicker({ range, onChange }: { range: Range; onChange: (range: Range) => void }): ReactNode {
  return (
    <>
      <SelectField
        bare
        label="Time range"
        value={isFixed(range) ? "fixed" : range}
        choices={[...PRESETS.map(({ name, label }): [string, string] => [name, label]), ["fixed", "From and until"]]}
        onChange={(name) => onChange(name === "fixed" ? rangeOf(spanOf(range)) : name)}
      />
      {isFixed(range) && <Bounds span={spanOf(range)} onChange={onChange} />}
    </>
  );
}
