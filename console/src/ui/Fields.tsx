import { Search } from "lucide-react";
import { type InputHTMLAttributes, type ReactNode, useEffect, useEffectEvent, useId, useState } from "react";
import { commaList } from "../lib/format";
import { Prose } from "./Layout";

interface Labelled {
  label: string;
  hint?: string | null;
  required?: boolean;
  /** In a row of filters, the label is only for screen readers. */
  bare?: boolean;
}

interface Bound extends Labelled {
  value: string;
  onChange: (value: string) => void;
}

type Wiring = { id: string; required?: boolean; "aria-describedby"?: string };

function Field({
  label,
  hint,
  required,
  bare,
  children,
}: Labelled & { children: (wiring: Wiring) => ReactNode }): ReactNode {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id} className={bare ? "unseen" : required ? "required" : ""}>
        {label}
      </label>
      {children({ id, required, "aria-describedby": hint ? `${id}-hint` : undefined })}
      {hint && (
        <small id={`${id}-hint`}>
          <Prose>{hint}</Prose>
        </small>
      )}
    </div>
  );
}

type TextProps = Bound &
  Omit<InputHTMLAttributes<HTMLInputElement>, "value" | "onChange"> & { lines?: number; suggestions?: string[] };

export function TextField({
  label,
  hint,
  required,
  bare,
  value,
  onChange,
  lines,
  suggestions,
  ...rest
}: TextProps): ReactNode {
  const bound = {
    value,
    spellCheck: false,
    onChange: (event: { target: { value: string } }) => onChange(event.target.value),
  };
  return (
    <Field {...{ label, hint, required, bare }}>
      {(wiring) =>
        lines ? (
          <textarea rows={lines} placeholder={rest.placeholder} className={rest.className} {...wiring} {...bound} />
        ) : (
          <>
            <input autoComplete="off" list={suggestions && `${wiring.id}-list`} {...rest} {...wiring} {...bound} />
            {suggestions && (
              <datalist id={`${wiring.id}-list`}>
                {suggestions.map((suggestion) => (
                  <option key={suggestion} value={suggestion} />
                ))}
              </datalist>
            )}
          </>
        )
      }
    </Field>
  );
}

export type Choice = string | [value: string, label: string];

export function SelectField({
  value,
  onChange,
  choices,
  disabled,
  ...labelled
}: Bound & { choices: readonly Choice[]; disabled?: boolean }): ReactNode {
  const pairs = choices.map((choice) => (typeof choice === "string" ? [choice, choice] : choice));
  // A value from a URL or a stored definition must show as what it is.
  if (!pairs.some(([own]) => own === value)) pairs.push([value, value]);
  return (
    <Field {...labelled}>
      {(wiring) => (
        <select {...wiring} value={value} disabled={disabled} onChange={(event) => onChange(event.target.value)}>
          {pairs.map(([own, label]) => (
            <option key={own} value={own}>
              {label}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

interface CheckProps {
  checked: boolean;
  onChange: (checked: boolean) => void;
  disabled?: boolean;
  children: ReactNode;
}

export function Check({ checked, onChange, disabled, children }: CheckProps): ReactNode {
  return (
    <label className="check">
      <input
        type="checkbox"
        checked={checked}
        disabled={disabled}
        onChange={(event) => onChange(event.target.checked)}
      />
      <span>{children}</span>
    </label>
  );
}

/** It reports its text at a pause in typing. */
export function SearchField({ label, value, onChange, suggestions }: Bound & { suggestions?: string[] }): ReactNode {
  const [typed, setTyped] = useState<string | null>(null);
  if (typed === value) setTyped(null);
  const report = useEffectEvent(onChange);
  useEffect(() => {
    if (typed === null) return;
    const timer = setTimeout(() => report(typed), 200);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <div className="search">
      <Search />
      <TextField
        bare
        type="search"
        label={label}
        placeholder={label}
        suggestions={suggestions}
        value={typed ?? value}
        onChange={setTyped}
      />
    </div>
  );
}

interface SegmentsProps extends Bound {
  choices: [value: string, label: string][];
}

export function Segments({ label, value, onChange, choices }: SegmentsProps): ReactNode {
  return (
    <div className="segments" role="group" aria-label={label}>
      {choices.map(([own, words]) => (
        <button key={own} type="button" aria-pressed={own === value} onClick={() => onChange(own)}>
          {words}
        </button>
      ))}
    </div>
  );
}

type ListProps = Omit<TextProps, "value" | "onChange"> & { value: string[]; onChange: (items: string[]) => void };

/** Several names, with commas between them. */
export function ListField({ value, onChange, ...rest }: ListProps): ReactNode {
  const [typed, setTyped] = useState("");
  const change = (text: string) => {
    setTyped(text);
    onChange(commaList(text));
  };
  return (
    <TextField
      {...rest}
      value={commaList(typed).join() === value.join() ? typed : value.join(", ")}
      onChange={change}
    />
  );
}
