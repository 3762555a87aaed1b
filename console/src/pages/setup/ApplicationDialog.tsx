import { type ReactNode, useState } from "react";
import type { Application, Provider } from "../../api/applications";
import { fetchJson } from "../../api/client";
import { textOf } from "../../lib/json";
import { path } from "../../lib/url";
import { DeclaredForm, type Values } from "../../ui/DeclaredForm";
import { FormDialog } from "../../ui/Dialog";
import { Check, SelectField } from "../../ui/Fields";
import { Prose } from "../../ui/Layout";
import { Notice } from "../../ui/States";

const fieldsOf = ({ configuration }: Provider) =>
  configuration.properties.map(({ name, displayName, description, required, value }) => ({
    name,
    label: displayName || name,
    doc: description,
    required,
    usual: value,
  }));

/** With `beside`, what is installed on the site, it also tells which of them are there. */
export function Dependencies({ provider, beside }: { provider: Provider; beside?: Application[] }): ReactNode {
  return provider.dependencies?.map(({ type, version, required }) => {
    const found = beside?.find(({ appType }) => appType === type);
    return (
      <div key={type} className="row">
        <small className="muted">{required ? "Needs" : "Can use"}</small>
        <span className="chip">
          {type} {version}
        </span>
        {beside && (
          <span className={`badge ${found ? "good" : required ? "bad" : "plain"}`}>
            {found ? `${found.version} is installed` : "Not on this site"}
          </span>
        )}
      </div>
    );
  });
}

interface InstallProps {
  provider: Provider;
  sites: string[];
  installed: Application[];
  onClose: () => void;
}

export function InstallDialog({ provider, sites, installed, onClose }: InstallProps): ReactNode {
  const isOn = (site: string) => installed.some(({ siteId, appType }) => siteId === site && appType === provider.type);
  const [siteId, setSite] = useState(sites.find((site) => !isOn(site)) ?? sites[0] ?? "default");
  const [values, setValues] = useState<Values>({});
  const [starts, setStarts] = useState(true);
  const install = async () => {
    if (sites.length === 0) await fetchJson("rest/sites", { json: { siteId } });
    const configuration = Object.fromEntries(Object.entries(values).filter(([, value]) => value));
    const reply = await fetchJson<{ data: Application }>("rest/apps/install", {
      json: { siteId, appType: provider.type, configuration },
    });
    if (!starts || !provider.executable) return;
    // It is installed either way, so a failure here is a remark, and no reason to install again.
    return fetchJson("rest/apps/start", { json: { appId: reply.data.appId } }).then(
      () => undefined,
      (failure: Error) => ({ message: `It did not start: ${failure.message}` }),
    );
  };
  return (
    <FormDialog
      title={`Install ${provider.name}`}
      verb="Install"
      done={`${provider.name} is installed`}
      isWide
      act={install}
      onClose={onClose}
    >
      {provider.docs?.install && (
        <Notice tone="info">
          <Prose>{provider.docs.install}</Prose>
        </Notice>
      )}
      <SelectField
        label="Site"
        hint={sites.length === 0 ? "There is no site yet, so this one is created." : undefined}
        value={siteId}
        choices={sites}
        onChange={setSite}
      />
      <Dependencies provider={provider} beside={installed.filter((own) => own.siteId === siteId)} />
      <DeclaredForm fields={fieldsOf(provider)} values={values} onChange={setValues} />
      {provider.executable && (
        <Check checked={starts} onChange={setStarts}>
          Start it at once
        </Check>
      )}
    </FormDialog>
  );
}

export function ConfigureDialog({
  application,
  provider,
  onClose,
}: {
  application: Application;
  provider: Provider;
  onClose: () => void;
}): ReactNode {
  const fields = fieldsOf(provider);
  const [values, setValues] = useState<Values>(() =>
    Object.fromEntries(fields.map(({ name }) => [name, textOf(application.configuration[name])])),
  );
  // An empty field shows the default, and so means it.
  const configuration = Object.fromEntries(fields.map(({ name, usual }) => [name, values[name] || (usual ?? "")]));
  return (
    <FormDialog
      title={`Configure ${application.appId}`}
      verb="Save"
      done="The settings are saved"
      isWide
      act={() => fetchJson(path`rest/apps/${application.appId}`, { json: { configuration } })}
      onClose={onClose}
    >
      <p className="muted">Its policies change at once, and its job at the next start.</p>
      <DeclaredForm fields={fields} values={values} onChange={setValues} />
    </FormDialog>
  );
}
