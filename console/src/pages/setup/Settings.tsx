import { SearchX } from "lucide-react";
import { Fragment, type ReactNode } from "react";
import { type Setting, useSettings } from "../../api/server";
import { duration } from "../../lib/format";
import { useUrlState } from "../../lib/url";
import { SearchField, Segments } from "../../ui/Fields";
import { Card, Page, Prose } from "../../ui/Layout";
import { Empty, Loaded } from "../../ui/States";
import { Table } from "../../ui/Table";

const GROUPS: [title: string, names: RegExp][] = [
  ["Server", /^(?:server|seatunnel\.engine\.http)\./],
  ["Alerts and applications", /^(?:alerts|application)\./],
  ["Entity store", /^store\./],
  ["Lineage", /lineage/],
  ["Jobs and events", /^/],
];

function Value({ setting }: { setting: Setting }): ReactNode {
  if (setting.value !== null)
    return (
      <>
        <code className="set">{setting.value}</code>
        {setting.secret && <small>A secret, which is never shown</small>}
      </>
    );
  return setting.default === null ? (
    <span className="muted">Not set</span>
  ) : (
    <>
      <code>{setting.default}</code>
      <small>The default{setting.type === "duration" && `: ${duration(Number(setting.default))}`}</small>
    </>
  );
}

function Groups({ settings }: { settings: Setting[] }): ReactNode {
  if (settings.length === 0)
    return (
      <Card>
        <Empty icon={SearchX} title="No setting matches" />
      </Card>
    );
  const grouped = Map.groupBy(settings, ({ name }) => GROUPS.find(([, names]) => names.test(name))?.[0]);
  return GROUPS.filter(([title]) => grouped.has(title)).map(([title]) => (
    <Card key={title} title={title} flush>
      <Table
        label={title}
        rows={grouped.get(title) ?? []}
        columns={[
          {
            title: "Setting",
            kind: "main",
            cell: ({ name, doc }) => (
              <>
                <b className="mono">
                  {name.split(/(?<=\.)/).map((part, index) => (
                    <Fragment key={index}>
                      {part}
                      <wbr />
                    </Fragment>
                  ))}
                </b>
                <small>
                  <Prose>{doc}</Prose>
                </small>
              </>
            ),
          },
          { title: "Value", kind: "side", cell: (setting) => <Value setting={setting} /> },
        ]}
      />
    </Card>
  ));
}

export default function Settings(): ReactNode {
  const [{ text = "", show = "" }, change] = useUrlState();
  const asked = useSettings();
  const fits = ({ name, doc, value }: Setting) =>
    `${name} ${doc}`.toLowerCase().includes(text.toLowerCase()) && (!show || value !== null);
  const about = asked.data && (
    <>
      Erne {asked.data.version}. To change one, edit{" "}
      {asked.data.file ? (
        <code>{asked.data.file}</code>
      ) : (
        <>
          a file that <code>--settings</code> names
        </>
      )}{" "}
      and restart the server.
    </>
  );
  return (
    <Page title="Settings" about={about}>
      <div className="row">
        <Segments
          label="Which settings"
          value={show}
          choices={[
            ["", "All"],
            ["set", "Set here"],
          ]}
          onChange={(own) => change({ show: own })}
        />
        <SearchField label="Search settings" value={text} onChange={(own) => change({ text: own }, true)} />
      </div>
      <Loaded from={asked}>{({ settings }) => <Groups settings={settings.filter(fits)} />}</Loaded>
    </Page>
  );
}
