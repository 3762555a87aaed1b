import { SendHorizontal } from "lucide-react";
import { type ReactNode, useRef, useState } from "react";
import { METADATA, type Publishment, type PublishmentType, save, takesAll } from "../../api/alerting";
import { fetchJson } from "../../api/client";
import { useAction } from "../../api/queries";
import { useDraft } from "../../lib/hooks";
import { parseObject, textOf } from "../../lib/json";
import { Button } from "../../ui/Button";
import { DeclaredForm, type Values } from "../../ui/DeclaredForm";
import { FormDialog } from "../../ui/Dialog";
import { Check, ListField, SelectField, TextField } from "../../ui/Fields";
import { Prose } from "../../ui/Layout";
import { Notice } from "../../ui/States";

/** A publishment names its type, or Eagle's class for it. */
export function typeOf(publishment: Publishment, types: PublishmentType[]): PublishmentType | undefined {
  const simple = (name: string) => name.split(".").at(-1)?.toLowerCase();
  return types.find(({ name, type }) => [simple(name), simple(type)].includes(simple(publishment.type)));
}

function valueOf(name: string, text: string): unknown {
  return name === "headers" && text.trim().startsWith("{") ? parseObject(text, "The headers") : text;
}

interface Props {
  publishment?: Publishment;
  types: PublishmentType[];
  onClose: () => void;
}

export function PublisherDialog({ publishment, types, onClose }: Props): ReactNode {
  const [draft, change] = useDraft<Publishment>(
    publishment ?? { name: "", type: types[0]?.name ?? "", policyIds: ["*"] },
  );
  const stored = draft.properties ?? {};
  const [values, setValues] = useState<Values>(() =>
    Object.fromEntries(Object.entries(stored).map(([name, value]) => [name, textOf(value)])),
  );
  const type = typeOf(draft, types);
  const declared = (type?.fields ?? []).map(({ name, value, description, required }) => ({
    name,
    doc: description,
    required,
    usual: value,
  }));
  const others = Object.keys(stored)
    .filter((name) => !declared.some((field) => field.name === name))
    .map((name) => ({ name, required: false }));
  const whole = () => {
    // What was not touched goes back as it came, which keeps a masked secret.
    const properties = Object.entries(values).flatMap(([name, text]) =>
      text ? [[name, text === textOf(stored[name]) ? stored[name] : valueOf(name, text)] as const] : [],
    );
    return { ...draft, properties: Object.fromEntries(properties) };
  };
  const target = JSON.stringify([draft.type, values]);
  const test = useAction<string>(() =>
    fetchJson(`${METADATA}/publishments/test`, { json: { ...whole(), name: draft.name || "draft" } }),
  );
  const ofOtherTypes = useRef(new Map<string, [Partial<Publishment>, Values]>());
  const choose = (name: string) => {
    ofOtherTypes.current.set(type?.name ?? draft.type, [{ type: draft.type, properties: stored }, values]);
    const [members, typed] = ofOtherTypes.current.get(name) ?? [{ type: name, properties: {} }, {}];
    change(members);
    setValues(typed);
  };
  return (
    <FormDialog
      title={publishment ? `Edit ${publishment.name}` : "New publisher"}
      verb="Save"
      done="The publisher is saved"
      isWide
      act={() => save("publishments", draft.name, whole(), !publishment)}
      more={
        <Button icon={SendHorizontal} writes busy={test.isPending} onClick={() => test.mutate(target)}>
          Send a test
        </Button>
      }
      outcome={
        test.variables !== target ? null : test.error ? (
          <Notice tone="bad">{test.error.message}</Notice>
        ) : (
          test.isSuccess && <Notice tone="good">The test alert has arrived.</Notice>
        )
      }
      onClose={onClose}
    >
      <div className="form-grid">
        <TextField
          label="Name"
          required
          disabled={!!publishment}
          value={draft.name}
          onChange={(name) => change({ name })}
        />
        <SelectField
          label="Type"
          value={type?.name ?? draft.type}
          choices={types.map(({ name }) => name)}
          onChange={choose}
        />
      </div>
      <p className="muted">
        <Prose>{type?.description ?? ""}</Prose>
      </p>
      <DeclaredForm key={type?.name} fields={[...declared, ...others]} values={values} onChange={setValues} />
      <fieldset>
        <legend>Which alerts it gets</legend>
        <Check
          checked={takesAll(draft)}
          onChange={(all) =>
            change({ policyIds: all ? ["*"] : (publishment?.policyIds ?? []).filter((name) => name !== "*") })
          }
        >
          Those of all policies
        </Check>
        {!takesAll(draft) && (
          <ListField
            label="Policies"
            hint="Their names. The page of a policy can also choose its publishers."
            value={draft.policyIds ?? []}
            onChange={(policyIds) => change({ policyIds })}
          />
        )}
        <div className="form-grid">
          <TextField
            label="Hold back repeats for"
            hint="Minutes, or a period such as `PT90S`."
            value={draft.dedupIntervalMin ?? ""}
            onChange={(dedupIntervalMin) => change({ dedupIntervalMin })}
          />
          <ListField
            label="Repeats agree in"
            hint="Columns. Without any, all that are text."
            value={draft.dedupFields ?? []}
            onChange={(dedupFields) => change({ dedupFields })}
          />
        </div>
      </fieldset>
    </FormDialog>
  );
}
