import type { VNode } from "preact";

import { PageHeader } from "../components/page";
import { Empty } from "../components/states";
import { links } from "../lib/links";
import { AllocationPage } from "../pages/allocations/allocation";
import { AllocationsPage } from "../pages/allocations/list";
import { NewJobPage } from "../pages/editor/pages";
import { DeploymentPage, DeploymentsPage } from "../pages/jobs/deployments";
import { JobPage } from "../pages/jobs/job";
import { JobsPage } from "../pages/jobs/list";
import { NodesPage } from "../pages/nodes/list";
import { NodePage } from "../pages/nodes/node";
import { OverviewPage } from "../pages/overview";
import { ServersPage } from "../pages/servers";
import { ServicePage, ServicesPage } from "../pages/services";
import { StoragePage } from "../pages/storage/list";
import { PluginPage } from "../pages/storage/plugin";
import { VolumePage } from "../pages/storage/volume";
import { TokenPage } from "../pages/token";
import { VariablesPage } from "../pages/variables/list";
import { NewVariablePage, VariablePage } from "../pages/variables/variable";

interface Parts {
  id: string;
  namespace: string;
  tab: string;
}

const id = "(?<id>[^/@]+)";
const namespace = "(?:@(?<namespace>[^/]+))?";
const tab = "(?:/(?<tab>[a-z]+))?";

// Patterns for the path after /ui/. The first that fits counts.
const routes: [string, (parts: Parts) => VNode][] = [
  ["", () => <OverviewPage />],
  ["jobs", () => <JobsPage />],
  ["jobs/run", () => <NewJobPage />],
  [`jobs/${id}${namespace}${tab}`, (parts) => <JobPage {...parts} />],
  ["deployments", () => <DeploymentsPage />],
  [`deployments/${id}`, (parts) => <DeploymentPage {...parts} />],
  ["allocations", () => <AllocationsPage />],
  [`allocations/${id}${tab}`, (parts) => <AllocationPage {...parts} />],
  ["storage", () => <StoragePage />],
  [`storage/volumes/csi/${id}${namespace}`, (parts) => <VolumePage {...parts} />],
  [`storage/plugins/${id}`, (parts) => <PluginPage {...parts} />],
  ["clients", () => <NodesPage />],
  [`clients/${id}${tab}`, (parts) => <NodePage {...parts} />],
  ["services", () => <ServicesPage />],
  [`services/${id}${namespace}`, (parts) => <ServicePage {...parts} />],
  ["variables", () => <VariablesPage />],
  ["variables/new", () => <NewVariablePage />],
  [`variables/var/(?<id>[^@]+)${namespace}`, (parts) => <VariablePage {...parts} />],
  ["servers", () => <ServersPage />],
  ["settings/tokens", () => <TokenPage />],
];

export function Page({ path }: { path: string }): VNode {
  for (const [pattern, page] of routes) {
    const match = new RegExp(`^/ui/?${pattern}/?$`).exec(path);
    if (!match) continue;
    const part = (name: string) => decodeURIComponent(match.groups?.[name] ?? "");
    return page({ id: part("id"), namespace: part("namespace") || "default", tab: part("tab") });
  }
  return (
    <>
      <PageHeader title="Not found" />
      <Empty>
        There is no such page. <a href={links.overview}>Go to the overview</a>
      </Empty>
    </>
  );
}
