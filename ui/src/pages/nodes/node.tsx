import type { VNode } from "preact";

import { v1, withQuery } from "../../api/client";
import { useLive } from "../../api/live";
import type { HostStats, Node, NodeUsage } from "../../api/types/cluster";
import { Badge } from "../../components/badge";
import { Graph, useSamples } from "../../components/graph";
import { Meter } from "../../components/meter";
import { Facts, PageHeader, Section, Tabs } from "../../components/page";
import { Loaded, Notice } from "../../components/states";
import { Pairs, Table } from "../../components/table";
import { Ago } from "../../components/time";
import { Why } from "../../components/why";
import { bytes, mebibytes, megahertz, shortId } from "../../lib/format";
import { links } from "../../lib/links";
import { AllocationSection } from "../allocations/list";
import { NodeActions } from "./actions";
import { loadOf, nodeState } from "./capacity";

function Graphs({ node }: { node: Node }): VNode {
  const live = useLive<HostStats>(withQuery(v1`client/stats`, { node_id: node.ID }));
  const samples = useSamples(live.data);
  if (live.error) return <Notice tone="warn">Its use of CPU and memory cannot be read: {live.error.message}</Notice>;
  return (
    <div class="pair">
      <Graph
        title="CPU in use"
        samples={samples}
        measure={(stats) => stats.CPUTicksConsumed}
        limit={node.NodeResources.Cpu.CpuShares}
        format={megahertz}
      />
      <Graph
        title="Memory in use"
        samples={samples}
        measure={(stats) => stats.Memory.Used}
        limit={live.data?.Memory.Total ?? 0}
        format={bytes}
      />
    </div>
  );
}

function Summary({ node }: { node: Node }): VNode {
  const usage = useLive<NodeUsage[]>(v1`nodes/usage`).data?.find((one) => one.NodeID === node.ID);
  const { cpu, memory } = loadOf(node, usage);
  const drain = node.DrainStrategy;
  return (
    <>
      <Why kind="node" id={node.ID} />
      <Facts
        facts={{
          Address: <code>{node.HTTPAddr}</code>,
          Datacenter: node.Datacenter,
          Pool: node.NodePool,
          Class: node.NodeClass,
          "Drain deadline": drain && drain.Deadline > 0 && <Ago time={drain.ForceDeadline} />,
          "CPU given out": usage && <Meter {...cpu} format={megahertz} />,
          "Memory given out": usage && <Meter {...memory} format={mebibytes} />,
        }}
      />
      {node.Status === "ready" && <Graphs node={node} />}
      <AllocationSection target={v1`node/${node.ID}/allocations`} />
    </>
  );
}

function Events({ node }: { node: Node }): VNode {
  return (
    <Table
      rows={[...(node.Events ?? []).entries()].reverse()}
      keyOf={([place]) => place}
      empty="No events."
      columns={[
        { title: "When", cell: ([, event]) => <Ago time={event.Timestamp} /> },
        { title: "Subsystem", cell: ([, event]) => event.Subsystem, minor: true },
        { title: "Message", prose: true, cell: ([, event]) => <span class="verbatim">{event.Message}</span> },
      ]}
    />
  );
}

function Details({ node }: { node: Node }): VNode {
  return (
    <>
      <Section title="Drivers">
        <Table
          rows={Object.entries(node.Drivers ?? {})}
          keyOf={([name]) => name}
          empty="No drivers."
          columns={[
            { title: "Driver", cell: ([name]) => name },
            {
              title: "Health",
              cell: ([, { Detected, Healthy }]) => (
                <Badge word={Detected ? (Healthy ? "healthy" : "unhealthy") : "absent"} />
              ),
            },
            { title: "Message", prose: true, cell: ([, driver]) => driver.HealthDescription },
          ]}
        />
      </Section>
      <Section title="Meta">
        <Pairs pairs={node.Meta} empty="None." />
      </Section>
      <Section title="Attributes">
        <Pairs pairs={{ "node.unique.id": node.ID, ...node.Attributes }} empty="None." />
      </Section>
    </>
  );
}

export function NodePage({ id, tab }: { id: string; tab: string }): VNode {
  const live = useLive<Node>(v1`node/${id}`);
  const node = live.data;
  const Tab = tab === "events" ? Events : tab === "details" ? Details : Summary;
  return (
    <>
      <PageHeader
        title={node?.Name ?? shortId(id)}
        trail={[["Nodes", links.nodes]]}
        badge={node && <Badge word={nodeState(node)} />}
      >
        {node && <NodeActions node={node} />}
      </PageHeader>
      <Tabs
        base={links.node(id)}
        tabs={[
          ["Summary", ""],
          ["Events", "/events"],
          ["Details", "/details"],
        ]}
      />
      <Loaded live={live}>{(loaded) => <Tab node={loaded} />}</Loaded>
    </>
  );
}
