import { MapPin, Plus } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { type Site, useApplications, useSites } from "../../api/applications";
import { fetchJson } from "../../api/client";
import { NONE } from "../../lib/format";
import { useDraft } from "../../lib/hooks";
import { path, withQuery } from "../../lib/url";
import { DialogButton, FormDialog } from "../../ui/Dialog";
import { TextField } from "../../ui/Fields";
import { Card, Page } from "../../ui/Layout";
import { Empty, Loaded } from "../../ui/States";
import { PagedTable } from "../../ui/Table";
import { RowActions } from "./RowActions";

function SiteDialog({ site, onClose }: { site?: Site; onClose: () => void }): ReactNode {
  const [draft, change] = useDraft({
    siteId: site?.siteId ?? "",
    siteName: site?.siteName ?? "",
    description: site?.description ?? "",
  });
  const save = () =>
    fetchJson("rest/sites", {
      method: site ? "PUT" : "POST",
      json: { ...draft, siteName: draft.siteName || draft.siteId },
    });
  return (
    <FormDialog
      title={site ? `Edit ${site.siteId}` : "New site"}
      verb="Save"
      done="The site is saved"
      act={save}
      onClose={onClose}
    >
      <TextField
        label="Id"
        hint="Letters, digits, `_`, `.` and `-`."
        required
        disabled={!!site}
        value={draft.siteId}
        onChange={(siteId) => change({ siteId })}
      />
      <TextField label="Name" value={draft.siteName} onChange={(siteName) => change({ siteName })} />
      <TextField label="Description" value={draft.description} onChange={(description) => change({ description })} />
    </FormDialog>
  );
}

export default function Sites(): ReactNode {
  const applications = useApplications().data ?? [];
  const namesOn = (siteId: string) =>
    applications.filter((own) => own.siteId === siteId).map((own) => own.descriptor?.name ?? own.appType);
  const create = (
    <DialogButton look="primary" icon={Plus} dialog={(onClose) => <SiteDialog onClose={onClose} />}>
      New site
    </DialogButton>
  );
  return (
    <Page
      title="Sites"
      about="A site stands for one cluster. Applications, policies and alerts each belong to one."
      actions={create}
    >
      <Card flush>
        <Loaded from={useSites()}>
          {(sites) => (
            <PagedTable
              label="Sites"
              rows={sites}
              keyOf={({ siteId }) => siteId}
              empty={
                <Empty icon={MapPin} title="No sites yet">
                  With a single cluster you need none: installing an application creates the first.
                </Empty>
              }
              columns={[
                { title: "Id", cell: ({ siteId }) => <code>{siteId}</code> },
                {
                  title: "Site",
                  kind: "main",
                  cell: ({ siteName, description }) => (
                    <>
                      <b>{siteName}</b>
                      <small>{description}</small>
                    </>
                  ),
                },
                {
                  title: "Applications",
                  minor: true,
                  cell: ({ siteId }) => <span className="listed">{namesOn(siteId).join("\n") || NONE}</span>,
                },
                {
                  title: "See",
                  minor: true,
                  cell: ({ siteId }) => (
                    <span className="row unbroken">
                      <Link to={withQuery("/policies", { siteId })}>Policies</Link>
                      <Link to={withQuery("/alerts", { siteId })}>Alerts</Link>
                    </span>
                  ),
                },
                {
                  title: "Actions",
                  kind: "actions",
                  cell: (site) => (
                    <RowActions
                      name={site.siteId}
                      editor={(onClose) => <SiteDialog site={site} onClose={onClose} />}
                      onDelete={() => fetchJson(path`rest/sites/${site.siteId}`, { method: "DELETE" })}
                      consequence="It must have no applications. Policies and alerts that name it stay."
                    />
                  ),
                },
              ]}
            />
          )}
        </Loaded>
      </Card>
    </Page>
  );
}
