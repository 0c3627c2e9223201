import type { ComponentChildren, VNode } from "preact";
import { useMemo } from "preact/hooks";

import { v1 } from "../../api/client";
import { type Live, useLive } from "../../api/live";
import type { NodeStub, NodeUsage } from "../../api/types/cluster";
import { fullnessTone, Meter, StackedBar } from "../../components/meter";
import { Empty } from "../../components/states";
import { countOf, mebibytes, megahertz, percent, sum } from "../../lib/format";
import { links } from "../../lib/links";

interface Amount {
  used: number;
  total: number;
}

export interface Load {
  node: NodeStub;
  allocations: number;
  cpu: Amount;
  memory: Amount;
}

export function loadOf(node: NodeStub, usage: NodeUsage | undefined): Load {
  const { NodeResources: all, ReservedResources: reserved } = node;
  return {
    node,
    allocations: usage?.Allocations ?? 0,
    cpu: { used: usage?.CPU ?? 0, total: all.Cpu.CpuShares - reserved.Cpu.CpuShares },
    memory: { used: usage?.MemoryMB ?? 0, total: all.Memory.MemoryMB - reserved.Memory.MemoryMB },
  };
}

const byName = new Intl.Collator(undefined, { numeric: true });

/** Every node with what it has given out, by name. */
export function useLoads(): Live<Load[]> {
  const nodes = useLive<NodeStub[]>(v1`nodes?resources=true`);
  const usage = useLive<NodeUsage[]>(v1`nodes/usage`);
  const data = useMemo(() => {
    if (!nodes.data || !usage.data) return undefined;
    const usageById = new Map(usage.data.map((one) => [one.NodeID, one]));
    return nodes.data
      .map((node) => loadOf(node, usageById.get(node.ID)))
      .sort((one, other) => byName.compare(one.node.Name, other.node.Name));
  }, [nodes.data, usage.data]);
  return { data, error: nodes.error ?? usage.error };
}

export function nodeState(node: NodeStub): string {
  if (node.Status !== "ready") return node.Status;
  if (node.Drain) return "draining";
  return node.SchedulingEligibility === "eligible" ? "ready" : "ineligible";
}

function Figure({ title, value, children }: { title: string; value: string; children: ComponentChildren }): VNode {
  return (
    <div class="figure card">
      <small>{title}</small>
      <strong>{value}</strong>
      {children}
    </div>
  );
}

function Tile({ load: { node, cpu, memory, allocations } }: { load: Load }): VNode {
  const [cpuShare, memoryShare] = [percent(cpu.used, cpu.total), percent(memory.used, memory.total)];
  const title = `${node.Name}: ${nodeState(node)}, ${countOf(allocations, "allocation")}, CPU ${cpuShare}%, memory ${memoryShare}%`;
  return (
    <a class={`tile ${nodeState(node)}`} href={links.node(node.ID)} title={title} aria-label={title}>
      <span class="tanks">
        {[cpuShare, memoryShare].map((share, place) => (
          <span key={place} class={fullnessTone(share)} style={{ height: `${Math.min(share, 100)}%` }} />
        ))}
      </span>
      <small>{node.Name}</small>
    </a>
  );
}

const mostNamedTiles = 60;

export function Capacity({ loads }: { loads: Load[] }): VNode {
  if (loads.length === 0) return <Empty>No node has joined yet. Start an agent with a client block.</Empty>;
  const up = loads.filter(({ node }) => node.Status === "ready");
  const ready = up.filter(({ node }) => nodeState(node) === "ready");
  const totalOf = (kind: "cpu" | "memory") => ({
    used: sum(up, (load) => load[kind].used),
    total: sum(up, (load) => load[kind].total),
  });
  const [cpu, memory] = [totalOf("cpu"), totalOf("memory")];
  return (
    <>
      <div class="figures">
        <Figure title="Nodes" value={loads.length.toLocaleString()}>
          <StackedBar
            shares={[
              { label: "ready", count: ready.length, tone: "good" },
              { label: "closed to new work", count: up.length - ready.length, tone: "warn" },
              { label: "not up", count: loads.length - up.length, tone: "bad" },
            ]}
          />
        </Figure>
        <Figure title="Allocations" value={sum(loads, (load) => load.allocations).toLocaleString()}>
          <small>running or starting</small>
        </Figure>
        <Figure title="CPU given out" value={`${percent(cpu.used, cpu.total)}%`}>
          <Meter {...cpu} format={megahertz} />
        </Figure>
        <Figure title="Memory given out" value={`${percent(memory.used, memory.total)}%`}>
          <Meter {...memory} format={mebibytes} />
        </Figure>
      </div>
      <div class="panel card">
        <div class={loads.length > mostNamedTiles ? "tiles dense" : "tiles"}>
          {loads.map((load) => (
            <Tile key={load.node.ID} load={load} />
          ))}
        </div>
        <small>Each node fills as it gives out its CPU, on the left, and its memory, on the right.</small>
      </div>
    </>
  );
}
