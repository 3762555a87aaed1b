import { Blocks, Download, Play, RefreshCw, Settings2, Square, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { type Application, useApplications, useProviders, useSites } from "../../api/applications";
import { fetchJson } from "../../api/client";
import { path } from "../../lib/url";
import { Badge } from "../../ui/Badges";
import { ActionButton } from "../../ui/Button";
import { ConfirmButton, DialogButton } from "../../ui/Dialog";
import { Card, Page, Prose } from "../../ui/Layout";
import { Empty, Loaded } from "../../ui/States";
import { PagedTable } from "../../ui/Table";
import { ConfigureDialog, Dependencies, InstallDialog } from "./ApplicationDialog";

const isActive = ({ status }: Application) => ["STARTING", "RUNNING", "STOPPING"].includes(status);

function Actions({ application }: { application: Application }): ReactNode {
  const { appId, descriptor } = application;
  const order = (verb: string, method = "POST") => fetchJson(`rest/apps/${verb}`, { method, json: { appId } });
  return (
    <div className="row">
      {isActive(application) ? (
        <ActionButton
          icon={Square}
          aria-label={`Stop ${appId}`}
          done={`${appId} is stopping`}
          act={() => order("stop")}
        >
          Stop
        </ActionButton>
      ) : (
        descriptor?.executable && (
          <ActionButton
            icon={Play}
            aria-label={`Start ${appId}`}
            done={`${appId} is starting`}
            act={() => order("start")}
          >
            Start
          </ActionButton>
        )
      )}
      {descriptor && (
        <DialogButton
          icon={Settings2}
          aria-label={`Configure ${appId}`}
          dialog={(onClose) => <ConfigureDialog application={application} provider={descriptor} onClose={onClose} />}
        />
      )}
      <ConfirmButton
        icon={Trash2}
        aria-label={`Uninstall ${appId}`}
        title={`Uninstall ${appId}?`}
        verb="Uninstall"
        done={`${appId} is uninstalled`}
        act={() => order("uninstall", "DELETE")}
        consequence={`Its streams, policies and dashboards go with it. ${descriptor?.docs?.uninstall ?? ""}`}
      />
    </div>
  );
}

export default function Applications(): ReactNode {
  const installed = useApplications();
  const providers = useProviders();
  const sites = useSites().data?.map(({ siteId }) => siteId);
  const reload = (
    <ActionButton
      icon={RefreshCw}
      done="The descriptors are loaded again"
      act={() => fetchJson("rest/apps/providers/reload", { method: "PUT" })}
    >
      Reload descriptors
    </ActionButton>
  );
  return (
    <Page
      title="Applications"
      about="Each brings the job, the streams, the policies and the dashboards for one source of data."
      actions={reload}
    >
      <Card title="Installed" flush>
        <Loaded from={installed}>
          {(all) => (
            <PagedTable
              label="Installed applications"
              rows={all}
              keyOf={({ appId }) => appId}
              empty={
                <Empty icon={Blocks} title="None is installed">
                  Choose one below.
                </Empty>
              }
              columns={[
                {
                  title: "Application",
                  kind: "main",
                  cell: ({ appId, descriptor, version, failure }) => (
                    <>
                      <b>{descriptor?.name ?? appId}</b>
                      <small>
                        {appId} {version}
                      </small>
                      {failure && <small className="toned bad clamped">{failure}</small>}
                    </>
                  ),
                },
                { title: "Site", minor: true, cell: ({ siteId }) => siteId },
                {
                  title: "Status",
                  cell: (own) => (
                    <Badge>{own.failure ? "FAILED" : own.status === "INITIALIZED" ? "INSTALLED" : own.status}</Badge>
                  ),
                },
                {
                  title: "Job",
                  minor: true,
                  cell: (own) =>
                    own.descriptor?.executable &&
                    own.status !== "INITIALIZED" && <Link to={path`/jobs/${own.jobId}`}>Open its job</Link>,
                },
                { title: "Actions", kind: "actions", cell: (own) => <Actions application={own} /> },
              ]}
            />
          )}
        </Loaded>
      </Card>
      <h2>Available</h2>
      <Loaded from={providers}>
        {(all) => (
          <div className="tiles">
            {all.map((provider) => (
              <section key={provider.type} className="card card-body tile" aria-label={provider.name}>
                <h3>
                  {provider.name} <span className="muted">{provider.version}</span>
                </h3>
                <p className="muted grow">
                  <Prose>{provider.description ?? ""}</Prose>
                </p>
                <Dependencies provider={provider} />
                <DialogButton
                  icon={Download}
                  dialog={(onClose) =>
                    sites && (
                      <InstallDialog
                        provider={provider}
                        sites={sites}
                        installed={installed.data ?? []}
                        onClose={onClose}
                      />
                    )
                  }
                >
                  Install
                </DialogButton>
              </section>
            ))}
          </div>
        )}
      </Loaded>
    </Page>
  );
}
