import type { VNode } from "preact";

import { read, v1 } from "../../api/client";
import { useLive } from "../../api/live";
import { useOnce } from "../../api/once";
import type { NodeStub } from "../../api/types/cluster";
import type { Plugin } from "../../api/types/storage";
import { Badge } from "../../components/badge";
import { Facts, PageHeader, Section } from "../../components/page";
import { AllocationLink, NodeLink } from "../../components/references";
import { Loaded } from "../../components/states";
import { Table } from "../../components/table";
import { Ago } from "../../components/time";
import { Why } from "../../components/why";
import { links } from "../../lib/links";
import { VolumeTable } from "./list";
import { controllersOf, nodesOf, PluginBadge } from "./status";

async function loadNodeNames(): Promise<Map<string, string>> {
  return new Map((await read<NodeStub[]>(v1`nodes`)).map((node) => [node.ID, node.Name]));
}

function Instances({ plugin }: { plugin: Plugin }): VNode {
  const names = useOnce(loadNodeNames).data;
  const inRole = (role: string, instances: Plugin["Nodes"]) =>
    Object.entries(instances ?? {}).map(([nodeId, instance]) => ({ role, nodeId, ...instance }));
  const rows = [...inRole("controller", plugin.Controllers), ...inRole("node", plugin.Nodes)];
  return (
    <Table
      rows={rows.sort((one, other) => Number(one.Healthy) - Number(other.Healthy))}
      keyOf={(row) => row.role + row.nodeId}
      empty="No instance runs."
      columns={[
        { title: "Node", cell: (row) => <NodeLink id={row.nodeId} name={names?.get(row.nodeId)} /> },
        { title: "Role", cell: (row) => row.role },
        { title: "Health", cell: (row) => <Badge word={row.Healthy ? "healthy" : "unhealthy"} /> },
        { title: "Message", prose: true, cell: (row) => !row.Healthy && row.HealthDescription },
        {
          title: "Allocation",
          cell: (row) => (row.AllocID ? <AllocationLink id={row.AllocID} /> : "built in"),
          minor: true,
        },
        { title: "Changed", cell: (row) => <Ago time={row.UpdateTime} />, minor: true },
      ]}
    />
  );
}

export function PluginPage({ id }: { id: string }): VNode {
  const live = useLive<Plugin>(v1`plugin/csi/${id}`);
  return (
    <>
      <PageHeader
        title={id}
        trail={[["Storage", links.storage]]}
        badge={live.data && <PluginBadge plugin={live.data} />}
      />
      <Loaded live={live}>
        {(plugin) => (
          <>
            <Why kind="plugin" id={id} />
            <Facts
              facts={{
                Provider: plugin.Provider,
                Version: plugin.Version,
                Controllers: controllersOf(plugin),
                Nodes: nodesOf(plugin),
              }}
            />
            <Section title="Instances">
              <Instances plugin={plugin} />
            </Section>
            <Section title="Volumes">
              <VolumeTable pluginId={id} />
            </Section>
          </>
        )}
      </Loaded>
    </>
  );
}
