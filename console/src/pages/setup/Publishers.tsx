import { Plus, Send, SendHorizontal } from "lucide-react";
import type { ReactNode } from "react";
import {
  METADATA,
  type Publishment,
  type QueueStatus,
  remove,
  takesAll,
  usePublishments,
  usePublishmentTypes,
  useStatuses,
} from "../../api/alerting";
import { fetchJson } from "../../api/client";
import { count, counted, NONE } from "../../lib/format";
import { textOf } from "../../lib/json";
import { path } from "../../lib/url";
import { Ago, Badge } from "../../ui/Badges";
import { ActionButton } from "../../ui/Button";
import { DialogButton } from "../../ui/Dialog";
import { Card, Page } from "../../ui/Layout";
import { Empty, Loaded } from "../../ui/States";
import { PagedTable, type TableColumn } from "../../ui/Table";
import { PublisherDialog, typeOf } from "./PublisherDialog";
import { RowActions } from "./RowActions";

function audienceOf(publishment: Publishment): string {
  const severities = textOf(publishment.properties?.severitys)
    .toLowerCase()
    .replaceAll(/\s*,\s*/g, ", ");
  const policies = takesAll(publishment)
    ? "all policies"
    : counted(publishment.policyIds?.length ?? 0, "policy", "policies");
  return severities ? `${policies}: ${severities}` : policies;
}

export default function Publishers(): ReactNode {
  const types = usePublishmentTypes().data;
  const queues = useStatuses().data?.publishments;
  const editor = (publishment?: Publishment) => (onClose: () => void) =>
    types && <PublisherDialog publishment={publishment} types={types} onClose={onClose} />;
  const figure = (title: string, of: (queue: QueueStatus) => ReactNode): TableColumn<Publishment> => ({
    title,
    kind: "number",
    minor: true,
    cell: ({ name }) => (queues?.[name] ? of(queues[name]) : NONE),
  });
  const actions = (own: Publishment) => (
    <RowActions
      name={own.name}
      editor={editor(own)}
      onDelete={() => remove("publishments", own.name)}
      consequence="The alerts that wait for it are not sent. They stay in the history."
    >
      <ActionButton
        icon={SendHorizontal}
        aria-label={`Send a test to ${own.name}`}
        done="The test alert has arrived"
        act={() => fetchJson(METADATA + path`/publishments/${own.name}/test`, { method: "POST" })}
      />
    </RowActions>
  );
  return (
    <Page
      title="Publishers"
      about="Where alerts go. Each has a queue of its own, and tries until an alert has arrived."
      actions={
        <DialogButton look="primary" icon={Plus} dialog={editor()}>
          New publisher
        </DialogButton>
      }
    >
      <Card flush>
        <Loaded from={usePublishments()}>
          {(all) => (
            <PagedTable
              label="Publishers"
              rows={all}
              keyOf={({ name }) => name}
              empty={
                <Empty icon={Send} title="No publishers yet">
                  Until there is one, alerts only go to the history. Add mail, Slack, a webhook, Alertmanager, Kafka or
                  a file.
                </Empty>
              }
              columns={[
                {
                  title: "Publisher",
                  kind: "main",
                  cell: (own) => (
                    <>
                      <b>{own.name}</b>
                      <small>
                        {typeOf(own, types ?? [])?.name ?? own.type}, for {audienceOf(own)}
                      </small>
                      {queues?.[own.name]?.failing && (
                        <small className="toned bad clamped">{queues[own.name]?.lastError}</small>
                      )}
                    </>
                  ),
                },
                {
                  title: "Status",
                  cell: ({ name }) => queues?.[name] && <Badge>{queues[name].failing ? "FAILING" : "WORKING"}</Badge>,
                },
                figure("Delivered", (queue) => (
                  <>
                    {count(queue.delivered)}
                    <small>
                      <Ago time={queue.lastDeliveryTime} />
                    </small>
                  </>
                )),
                figure("Waiting", (queue) => count(queue.waiting)),
                figure("Refused", (queue) => count(queue.refused)),
                figure("Dropped", (queue) => count(queue.dropped)),
                { title: "Actions", kind: "actions", cell: actions },
              ]}
            />
          )}
        </Loaded>
      </Card>
    </Page>
  );
}
