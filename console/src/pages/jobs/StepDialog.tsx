import { type ReactNode, useState } from "react";
import { type Plugin, type PluginOption, usableOptions } from "../../api/server";
import { isStructured, withBlock } from "../../editor/hocon";
import { sentence } from "../../lib/format";
import { useDraft } from "../../lib/hooks";
import { type Declared, DeclaredForm, type Values } from "../../ui/DeclaredForm";
import { FormDialog } from "../../ui/Dialog";
import { SelectField } from "../../ui/Fields";
import { Code, Prose } from "../../ui/Layout";

const INPUT: PluginOption = {
  name: "plugin_input",
  use: "optional",
  type: "list of string",
  doc: "The labels of what it reads. Without one, the step before it.",
};
const OUTPUT: PluginOption = {
  name: "plugin_output",
  use: "optional",
  type: "list of string",
  doc: "A label for its rows, by which later steps read them.",
};
const WIRING = { source: [OUTPUT], transform: [INPUT, OUTPUT], sink: [INPUT], env: [] };

function fieldOf(option: PluginOption): Declared {
  const form = isStructured(option)
    ? " It is written as in a job file."
    : option.type?.startsWith("list of")
      ? " Put commas between several."
      : "";
  return {
    name: option.name,
    doc: option.doc + form,
    required: option.use === "required",
    usual: option.default?.replace(/^"(.*)"$/, "$1"),
    choices: option.choices ?? (option.type === "boolean" ? ["true", "false"] : undefined),
    secret: option.secret ?? false,
    lines: isStructured(option) || option.name === "query" ? 2 : undefined,
  };
}

interface Props {
  role: Plugin["role"];
  plugins: Plugin[];
  job: string;
  onChange: (job: string) => void;
  onClose: () => void;
}

/** A form for one block, drawn from the declaration of its plugin. */
export function StepDialog({ role, plugins, job, onChange, onClose }: Props): ReactNode {
  const offered = plugins.filter((own) => own.role === role);
  const [name, setName] = useState(offered[0]?.name ?? "");
  const [typed, type] = useDraft<Partial<Record<string, Values>>>({});
  const values = typed[name] ?? {};
  const plugin = offered.find((own) => own.name === name);
  if (!plugin) return null;
  const options = [
    ...WIRING[role],
    ...usableOptions(plugin).filter((own) => !WIRING[role].some((other) => other.name === own.name)),
  ];
  const given = options.flatMap((option): [PluginOption, string][] => {
    const text = values[option.name];
    return text ? [[option, text]] : [];
  });
  return (
    <FormDialog
      title={`Add a ${role}`}
      verb="Add to the job"
      isWide
      isLocal
      onClose={onClose}
      act={() => Promise.resolve(onChange(withBlock(job, plugin, given)))}
    >
      <SelectField label={sentence(role)} value={name} choices={offered.map((own) => own.name)} onChange={setName} />
      <p className="muted">
        <Prose>{plugin.summary}</Prose>
      </p>
      <details>
        <summary>An example</summary>
        <Code label="An example">{plugin.example}</Code>
      </details>
      <DeclaredForm
        key={name}
        fields={options.map(fieldOf)}
        values={values}
        onChange={(own) => type({ [name]: own })}
      />
    </FormDialog>
  );
}
