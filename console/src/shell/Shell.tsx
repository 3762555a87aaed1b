import {
  Bell,
  BellOff,
  Blocks,
  ChartLine,
  Gauge,
  GitFork,
  LayoutDashboard,
  LogOut,
  type LucideIcon,
  MapPin,
  Menu,
  Send,
  Settings,
  ShieldCheck,
  Waves,
  Workflow,
} from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { Link, NavLink, Outlet, ScrollRestoration, useLocation } from "react-router";
import { keepCredentials, refusals } from "../api/client";
import { useRoute } from "../api/queries";
import { type Access, AccessContext } from "../api/server";
import { useStore } from "../lib/hooks";
import { chooseTheme, theme, type Theme } from "../lib/theme";
import { Button } from "../ui/Button";
import { Segments } from "../ui/Fields";
import { Loaded } from "../ui/States";
import { Toasts } from "../ui/Toasts";
import logo from "./erne.svg";
import { SignIn } from "./SignIn";

const GROUPS: [string, [to: string, title: string, icon: LucideIcon][]][] = [
  [
    "",
    [
      ["/", "Overview", Gauge],
      ["/jobs", "Jobs", Workflow],
    ],
  ],
  [
    "Alerting",
    [
      ["/alerts", "Alerts", Bell],
      ["/policies", "Policies", ShieldCheck],
      ["/silences", "Silences", BellOff],
    ],
  ],
  [
    "Data",
    [
      ["/explore", "Explore", ChartLine],
      ["/dashboards", "Dashboards", LayoutDashboard],
      ["/lineage", "Lineage", GitFork],
    ],
  ],
  [
    "Setup",
    [
      ["/applications", "Applications", Blocks],
      ["/sites", "Sites", MapPin],
      ["/streams", "Streams", Waves],
      ["/publishers", "Publishers", Send],
      ["/settings", "Settings", Settings],
    ],
  ],
];

function signOut(): void {
  keepCredentials(null);
  location.reload();
}

function Sidebar({ access }: { access: Access }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  const chosen = useStore(theme);
  return (
    <header className={`sidebar ${isOpen ? "open" : ""}`}>
      <div className="row">
        <Link to="/" className="brand">
          <img src={logo} alt="" /> Erne
        </Link>
        {access.demo && (
          <span className="badge info" title="All data here is made up">
            Demo
          </span>
        )}
        <span className="grow" />
        <span className="menu-button">
          <Button look="quiet" icon={Menu} aria-label="Menu" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)} />
        </span>
      </div>
      <nav aria-label="Main">
        {GROUPS.map(([group, links]) => (
          <div key={group}>
            {group && <div className="nav-group">{group}</div>}
            {links.map(([to, title, Icon]) => (
              <NavLink key={to} to={to} onClick={() => setOpen(false)}>
                <Icon /> {title}
              </NavLink>
            ))}
          </div>
        ))}
      </nav>
      <div className="sidebar-foot">
        {access.locked && (
          <div className="row">
            <Button look="quiet" icon={LogOut} onClick={signOut}>
              Sign out
            </Button>
            {access.access === "read" && <span className="badge plain">Read only</span>}
          </div>
        )}
        <Segments
          label="Theme"
          value={chosen}
          onChange={(name) => chooseTheme(name as Theme)}
          choices={[
            ["system", "Auto"],
            ["light", "Light"],
            ["dark", "Dark"],
          ]}
        />
      </div>
    </header>
  );
}

function Frame({ access }: { access: Access }): ReactNode {
  const main = useRef<HTMLElement>(null);
  // The tabs of a page leave the focus where it is.
  const place = useLocation().pathname.split("/", 3).join("/");
  const former = useRef(place);
  useEffect(() => {
    if (former.current !== place) main.current?.focus({ preventScroll: true });
    former.current = place;
  }, [place]);
  return (
    <AccessContext value={access}>
      <button type="button" className="skip button" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <div className="frame">
        <Sidebar access={access} />
        <main ref={main} tabIndex={-1}>
          <Outlet key={place} />
        </main>
      </div>
      <Toasts />
      <ScrollRestoration />
    </AccessContext>
  );
}

export function Shell(): ReactNode {
  const access = useRoute<Access>("access");
  const { refetch } = access;
  useEffect(() => refusals.subscribe(() => void refetch()), [refetch]);
  const show = (known: Access) =>
    known.access === "none" ? <SignIn hasBasic={known.basic} /> : <Frame access={known} />;
  // Each page says for itself when the server has gone.
  return access.data ? show(access.data) : <Loaded from={access}>{show}</Loaded>;
}
