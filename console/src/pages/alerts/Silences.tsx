import { BellOff, Plus } from "lucide-react";
import type { ReactNode } from "react";
import { remove, type Silence, useSilences } from "../../api/alerting";
import { useNow } from "../../lib/hooks";
import { Ago, Badge } from "../../ui/Badges";
import { ActionButton } from "../../ui/Button";
import { DialogButton } from "../../ui/Dialog";
import { Card, Chips, Page } from "../../ui/Layout";
import { Empty, Loaded } from "../../ui/States";
import { PagedTable } from "../../ui/Table";
import { SilenceDialog } from "./SilenceDialog";

function conditionsOf({ policyId: policy, siteId: site, severity, category, match }: Silence): [string, unknown][] {
  return [
    ...Object.entries({ policy, site, severity, category }).filter(([, value]) => value),
    ...Object.entries(match ?? {}),
  ];
}

export default function Silences(): ReactNode {
  const silences = useSilences();
  const now = useNow();
  // The clock here ticks in whole seconds, and may be a little behind the server's.
  const stateOf = ({ startTime, endTime }: Silence) =>
    endTime <= now ? "ENDED" : startTime > now + 5000 ? "PLANNED" : "ACTIVE";
  const create = (
    <DialogButton look="primary" icon={Plus} dialog={(onClose) => <SilenceDialog onClose={onClose} />}>
      New silence
    </DialogButton>
  );
  return (
    <Page title="Silences" about="A silenced alert is kept in the history, and sent to nobody." actions={create}>
      <Card flush>
        <Loaded from={silences}>
          {(all) => (
            <PagedTable
              label="Silences"
              rows={all.toSorted((one, other) => other.endTime - one.endTime)}
              keyOf={({ id }) => id}
              empty={
                <Empty icon={BellOff} title="Nothing is silenced">
                  Silence an alert from its page, or plan ahead for maintenance here.
                </Empty>
              }
              columns={[
                { title: "Status", cell: (own) => <Badge>{stateOf(own)}</Badge> },
                {
                  title: "Alerts",
                  kind: "main",
                  cell: (own) => (
                    <>
                      <Chips pairs={conditionsOf(own)} />
                      <small>{own.comment}</small>
                    </>
                  ),
                },
                { title: "Start", kind: "number", minor: true, cell: (own) => <Ago time={own.startTime} /> },
                { title: "End", kind: "number", cell: (own) => <Ago time={own.endTime} /> },
                {
                  title: "Actions",
                  kind: "actions",
                  cell: (own) => (
                    <ActionButton done="The silence is gone" act={() => remove("silences", own.id)}>
                      {stateOf(own) === "ACTIVE" ? "End now" : "Remove"}
                    </ActionButton>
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
