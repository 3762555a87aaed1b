import { type ReactNode, useState } from "react";
import { SelectField, TextField } from "./Fields";

/** An option of a plugin, a setting of an application, or a property of a publisher. */
export interface Declared {
  name: string;
  label?: string;
  doc?: string | null;
  required: boolean;
  usual?: string | null;
  choices?: string[];
  secret?: boolean;
  lines?: number;
}

export type Values = Partial<Record<string, string>>;

interface Props {
  fields: Declared[];
  values: Values;
  onChange: (values: Values) => void;
}

const SECRET_NAME = /password|secret|token/i;
const MOST_AT_FIRST = 6;

export function DeclaredForm({ fields, values, onChange }: Props): ReactNode {
  const [initial] = useState(values);
  const isMain = (field: Declared, index: number) => field.required || initial[field.name] || index < MOST_AT_FIRST;
  const show = ({ name, label = name, doc, required, usual, choices, secret, lines }: Declared) => {
    const bound = {
      label,
      hint: doc,
      required: required && !usual,
      value: values[name] ?? "",
      onChange: (value: string) => onChange({ ...values, [name]: value }),
    };
    const type = (secret ?? SECRET_NAME.test(name)) ? "password" : "text";
    return choices ? (
      <SelectField key={name} {...bound} choices={[["", usual ? `Default: ${usual}` : "Not set"], ...choices]} />
    ) : (
      <TextField
        key={name}
        {...bound}
        placeholder={usual ?? ""}
        type={type}
        lines={lines}
        className={lines ? "mono" : ""}
      />
    );
  };
  const others = fields.filter((field, index) => !isMain(field, index));
  return (
    <>
      <div className="form-grid">{fields.filter(isMain).map(show)}</div>
      {others.length > 0 && (
        <details>
          <summary>More options ({others.length})</summary>
          <div className="form-grid">{others.map(show)}</div>
        </details>
      )}
    </>
  );
}
