import { ChevronRight } from "lucide-react";
import { type ReactNode, useEffect, useId } from "react";
import { Link, NavLink } from "react-router";
import { count } from "../lib/format";
import { textOf } from "../lib/json";

export interface PageProps {
  title: string;
  parent?: { to: string; title: string };
  badge?: ReactNode;
  about?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, parent, badge, about, actions, children }: PageProps): ReactNode {
  useEffect(() => {
    document.title = `${title} · Erne`;
  }, [title]);
  return (
    <div className="page">
      <div className="page-head">
        <div className="grow">
          <div className="row">
            {parent && (
              <span className="crumb">
                <Link to={parent.to}>{parent.title}</Link>
                <ChevronRight />
              </span>
            )}
            <h1>{title}</h1>
            {badge}
          </div>
          {about && <p className="muted">{about}</p>}
        </div>
        {actions && <div className="row">{actions}</div>}
      </div>
      {children}
    </div>
  );
}

interface CardProps {
  title?: string;
  actions?: ReactNode;
  /** Without padding, for a table or a graph. */
  flush?: boolean;
  children: ReactNode;
}

export function Card({ title, actions, flush, children }: CardProps): ReactNode {
  const id = useId();
  return (
    <section className="card" aria-labelledby={title && id}>
      {title && (
        <div className="card-head">
          <h2 id={id}>{title}</h2>
          <div className="row">{actions}</div>
        </div>
      )}
      <div className={flush ? "card-flush" : "card-body stack"}>{children}</div>
    </section>
  );
}

export interface Tab {
  to: string;
  title: string;
  amount?: number;
}

export function Tabs({ label, tabs }: { label: string; tabs: Tab[] }): ReactNode {
  return (
    <nav className="tabs" aria-label={label}>
      {tabs.map(({ to, title, amount }) => (
        <NavLink key={to} to={to} end preventScrollReset>
          {title}
          {amount ? <span className="amount">{count(amount)}</span> : null}
        </NavLink>
      ))}
    </nav>
  );
}

interface StatProps {
  label: string;
  note?: ReactNode;
  tone?: "bad" | "warning" | false;
  to?: string;
  children: ReactNode;
}

/** One large figure. Several stand in a `stats`. */
export function Stat({ label, note, tone, to, children }: StatProps): ReactNode {
  const inside = (
    <>
      <span className="stat-label">{label}</span>
      <span className={`stat-value ${tone || ""}`}>{children}</span>
      <span className="stat-note">{note}</span>
    </>
  );
  return to ? (
    <Link className="stat" to={to}>
      {inside}
    </Link>
  ) : (
    <div className="stat">{inside}</div>
  );
}

/** Names with their values. Those without a value are left out. */
export function Facts({ facts }: { facts: [string, ReactNode][] }): ReactNode {
  return (
    <dl className="facts">
      {facts
        .filter(([, value]) => Boolean(value) || value === 0)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

/** Names, each with a value. */
export function Chips({ pairs }: { pairs: [string, unknown][] }): ReactNode {
  return (
    <span className="chips">
      {pairs.map(([name, value], index) => (
        <span key={index} className="chip">
          <span className="muted">{name}</span> {textOf(value)}
        </span>
      ))}
    </span>
  );
}

export function Code({ label, children }: { label: string; children: string }): ReactNode {
  return (
    <pre className="code" tabIndex={0} role="group" aria-label={label}>
      {children}
    </pre>
  );
}

/** Descriptions and messages have `code` between backticks. One without a partner stays as it is. */
export function Prose({ children }: { children: string }): ReactNode {
  return children.split(/`([^`]+)`/).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));
}
