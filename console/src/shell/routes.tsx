import { CircleAlert, Compass } from "lucide-react";
import type { ComponentType, ReactNode } from "react";
import { createHashRouter, type RouteObject, useRouteError } from "react-router";
import { Button, LinkButton } from "../ui/Button";
import { Page } from "../ui/Layout";
import { Empty, Waiting } from "../ui/States";
import { Shell } from "./Shell";

function Nowhere(): ReactNode {
  return (
    <Page title="Not found">
      <Empty icon={Compass} title="There is no such page" action={<LinkButton to="/">Go to the overview</LinkButton>} />
    </Page>
  );
}

function Broken(): ReactNode {
  const failure = useRouteError();
  return (
    <Page title="Something went wrong">
      <Empty
        icon={CircleAlert}
        title="This page cannot be shown"
        action={<Button onClick={() => location.reload()}>Reload</Button>}
      >
        {failure instanceof Error ? failure.message : ""}
      </Empty>
    </Page>
  );
}

/** Each page's code is fetched when it is first opened. */
const page = (path: string, load: () => Promise<{ default: ComponentType }>): RouteObject => ({
  path,
  lazy: async () => ({ Component: (await load()).default }),
});

// Views live behind the `#`, since the paths before it belong to the API. No definition can be called `create`.
export const router = createHashRouter([
  {
    Component: Shell,
    HydrateFallback: Waiting,
    children: [
      {
        ErrorBoundary: Broken,
        children: [
          page("/", () => import("../pages/Overview")),
          page("jobs", () => import("../pages/jobs/JobList")),
          page("jobs/create", () => import("../pages/jobs/JobEditor")),
          page("jobs/:id/:tab?", () => import("../pages/jobs/JobPage")),
          page("policies", () => import("../pages/policies/PolicyList")),
          page("policies/:name", () => import("../pages/policies/PolicyPage")),
          page("alerts", () => import("../pages/alerts/AlertList")),
          page("alerts/:id", () => import("../pages/alerts/AlertPage")),
          page("silences", () => import("../pages/alerts/Silences")),
          page("explore", () => import("../pages/explore/Explore")),
          page("dashboards/:name?", () => import("../pages/explore/Dashboards")),
          page("lineage", () => import("../pages/lineage/LineagePage")),
          page("applications", () => import("../pages/setup/Applications")),
          page("sites", () => import("../pages/setup/Sites")),
          page("streams", () => import("../pages/setup/Streams")),
          page("publishers", () => import("../pages/setup/Publishers")),
          page("settings", () => import("../pages/setup/Settings")),
          { path: "*", Component: Nowhere },
        ],
      },
    ],
  },
]);
