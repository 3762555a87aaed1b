import { BellOff, Copy, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { useNavigate, useParams } from "react-router";
import {
  METADATA,
  type Policy,
  type PolicyStatus,
  type Publishment,
  remove,
  type Stream,
  usePublishments,
  useStreams,
} from "../../api/alerting";
import { useRoute } from "../../api/queries";
import { bytes, count, counted, NONE, rate } from "../../lib/format";
import { path, useUrlState, withQuery } from "../../lib/url";
import { Ago } from "../../ui/Badges";
import { LinkButton } from "../../ui/Button";
import { ConfirmButton, DialogButton } from "../../ui/Dialog";
import { Page, Stat } from "../../ui/Layout";
import { Loaded, Notice } from "../../ui/States";
import { SAVED } from "../../ui/Unsaved";
import { SilenceDialog } from "../alerts/SilenceDialog";
import { starterPolicy } from "./draft";
import { PolicyEditor } from "./PolicyEditor";
import { PolicySwitch } from "./PolicySwitch";
import { useRates } from "./rates";

function Figures({ name }: { name: string }): ReactNode {
  const asked = useRoute<PolicyStatus>(METADATA + path`/policies/${name}/status`, undefined, { every: 2000 });
  const perSecond = useRates(asked.dataUpdatedAt, asked.data ? [{ name, events: asked.data.events }] : [])(name);
  return (
    <Loaded from={asked}>
      {({ events, alerts, lastAlertTime, duplicates, silenced, stateBytes, dropped, warning }) => (
        <>
          {warning && <Notice tone="warning">{warning}</Notice>}
          {Object.entries(dropped).map(([fate, amount]) => (
            <Notice key={fate} tone="warning">
              {counted(amount, "event")} {fate}.
            </Notice>
          ))}
          <div className="stats">
            <Stat label="Events" note={perSecond === undefined ? NONE : rate(perSecond)}>
              {count(events)}
            </Stat>
            <Stat
              label="Alerts, with repeats"
              to={withQuery("/alerts", { policyId: name })}
              note={
                lastAlertTime && (
                  <>
                    the last one <Ago time={lastAlertTime} />
                  </>
                )
              }
            >
              {count(alerts)}
            </Stat>
            <Stat label="Held back" note={`${count(duplicates)} as repeats, ${count(silenced)} silenced`}>
              {count(duplicates + silenced)}
            </Stat>
            <Stat label="State" note="in windows and open matches">
              {bytes(stateBytes)}
            </Stat>
          </div>
        </>
      )}
    </Loaded>
  );
}

interface Surroundings {
  streams: Stream[];
  publishments: Publishment[];
}

function Stored({ initial, ...around }: Surroundings & { initial: Policy }): ReactNode {
  const navigate = useNavigate();
  const { name } = initial;
  const current = useRoute<Policy>(METADATA + path`/policies/${name}`).data ?? initial;
  const enabled = current.policyStatus !== "DISABLED";
  const forget = async () => {
    await remove("policies", name);
    await navigate("/policies", { state: SAVED });
  };
  const actions = (
    <>
      <LinkButton icon={Copy} writes to={withQuery("/policies/create", { copy: name })}>
        Copy
      </LinkButton>
      <DialogButton icon={BellOff} dialog={(onClose) => <SilenceDialog policyId={name} onClose={onClose} />}>
        Silence
      </DialogButton>
      <ConfirmButton
        icon={Trash2}
        title={`Delete ${name}?`}
        verb="Delete the policy"
        done="The policy is deleted"
        act={forget}
        consequence="It stops at once, and its state is lost. Its alerts stay in the history."
      >
        Delete
      </ConfirmButton>
    </>
  );
  const badge = (
    <span className="row muted">
      <PolicySwitch name={name} enabled={enabled} /> {enabled ? "Enabled" : "Disabled"}
    </span>
  );
  return (
    <PolicyEditor
      initial={initial}
      isNew={false}
      origin={name}
      badge={badge}
      about={current.description}
      actions={actions}
      {...around}
    >
      <Figures name={name} />
    </PolicyEditor>
  );
}

export default function PolicyPage(): ReactNode {
  const { name = "" } = useParams();
  const [{ copy }] = useUrlState();
  const isNew = name === "create";
  const origin = isNew ? copy : name;
  const stored = useRoute<Policy>(METADATA + path`/policies/${origin ?? ""}`, undefined, {
    enabled: !!origin,
    once: true,
  });
  const streams = useStreams();
  const publishments = usePublishments();
  if (!streams.data || !publishments.data || (origin && !stored.data)) {
    const missing = !streams.data ? streams : !publishments.data ? publishments : stored;
    return (
      <Page title={isNew ? "New policy" : name} parent={{ to: "/policies", title: "Policies" }}>
        <Loaded<unknown> from={missing}>{() => null}</Loaded>
      </Page>
    );
  }
  const around = { streams: streams.data, publishments: publishments.data };
  if (!isNew && stored.data) return <Stored initial={stored.data} {...around} />;
  const initial = stored.data ? { ...stored.data, name: "" } : starterPolicy(streams.data);
  return (
    <PolicyEditor
      key={origin}
      initial={initial}
      isNew
      origin={origin}
      about="It is checked as you type, and Ctrl+Space completes streams and attributes."
      {...around}
    />
  );
}
