import { CircleAlert, CircleCheck, Inbox, Info, type LucideIcon, RefreshCw, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { Loading } from "../api/queries";
import { Button } from "./Button";

export const TONE_ICONS = { good: CircleCheck, info: Info, warning: TriangleAlert, bad: CircleAlert };

export function Notice({ tone, children }: { tone: keyof typeof TONE_ICONS; children: ReactNode }): ReactNode {
  const Icon = TONE_ICONS[tone];
  return (
    <div className={`notice ${tone}`} role={tone === "bad" ? "alert" : undefined}>
      <Icon />
      <div className="lines grow">{children}</div>
    </div>
  );
}

interface EmptyProps {
  title: string;
  icon?: LucideIcon;
  action?: ReactNode;
  children?: ReactNode;
}

export function Empty({ title, icon: Icon = Inbox, action, children }: EmptyProps): ReactNode {
  return (
    <div className="empty">
      <Icon />
      <strong>{title}</strong>
      {children && <p className="lines">{children}</p>}
      {action}
    </div>
  );
}

export function Waiting(): ReactNode {
  return (
    <div className="waiting" role="status" aria-label="Loading">
      <i />
      <i />
      <i />
    </div>
  );
}

/** Shows what was loaded, or that it is on its way, or why not. Figures that have gone stale say so. */
export function Loaded<T>({ from, children }: { from: Loading<T>; children: (data: T) => ReactNode }): ReactNode {
  if (from.data !== undefined)
    return (
      <>
        {from.error && <Notice tone="warning">This is not up to date: {from.error.message}</Notice>}
        {children(from.data)}
      </>
    );
  if (!from.error) return <Waiting />;
  const again = (
    <Button icon={RefreshCw} onClick={() => void from.refetch()}>
      Try again
    </Button>
  );
  return (
    <div role="alert">
      <Empty icon={CircleAlert} title="This could not be loaded" action={again}>
        {from.error.message}
      </Empty>
    </div>
  );
}
