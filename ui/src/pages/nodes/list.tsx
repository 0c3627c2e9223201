import type { VNode } from "preact";

import { Badge } from "../../components/badge";
import { contains, TextFilter } from "../../components/filters";
import { Meter } from "../../components/meter";
import { PageHeader } from "../../components/page";
import { NodeLink } from "../../components/references";
import { Loaded } from "../../components/states";
import { type Column, Table } from "../../components/table";
import { mebibytes, megahertz } from "../../lib/format";
import { useParameter } from "../../lib/location";
import { Capacity, type Load, nodeState, useLoads } from "./capacity";

const columns: Column<Load>[] = [
  { title: "Node", cell: ({ node }) => <NodeLink id={node.ID} name={node.Name} /> },
  { title: "Status", cell: ({ node }) => <Badge word={nodeState(node)} /> },
  { title: "Allocations", cell: (load) => load.allocations.toLocaleString() },
  { title: "CPU", cell: (load) => <Meter {...load.cpu} format={megahertz} />, minor: true },
  { title: "Memory", cell: (load) => <Meter {...load.memory} format={mebibytes} />, minor: true },
  { title: "Datacenter", cell: ({ node }) => node.Datacenter, minor: true },
  { title: "Pool", cell: ({ node }) => node.NodePool, minor: true },
];

export function NodesPage(): VNode {
  const live = useLoads();
  const [text] = useParameter("q");
  const matches = ({ node }: Load) =>
    [node.Name, node.ID, node.Datacenter, node.NodePool, node.NodeClass, nodeState(node)].some((field) =>
      contains(field, text),
    );
  return (
    <>
      <PageHeader title="Nodes">
        <TextFilter label="Filter nodes" />
      </PageHeader>
      <Loaded live={live}>
        {(loads) => {
          const shown = loads.filter(matches);
          return (
            <>
              {(shown.length > 0 || loads.length === 0) && <Capacity loads={shown} />}
              {loads.length > 0 && (
                <Table rows={shown} columns={columns} keyOf={({ node }) => node.ID} empty="No node matches." />
              )}
            </>
          );
        }}
      </Loaded>
    </>
  );
}
