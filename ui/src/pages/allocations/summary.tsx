import type { VNode } from "preact";

import { v1 } from "../../api/client";
import { useLive } from "../../api/live";
import type { Allocation, AllocationStats, TaskEvent } from "../../api/types/allocations";
import { Badge } from "../../components/badge";
import { Graph, useSamples } from "../../components/graph";
import { Facts, Section } from "../../components/page";
import { AllocationLink, NodeLink } from "../../components/references";
import { Notice } from "../../components/states";
import { Table } from "../../components/table";
import { Ago } from "../../components/time";
import { Why } from "../../components/why";
import { bytes, countOf, mebibyte, megahertz } from "../../lib/format";
import { taskNames } from "./task-choice";

function Graphs({ alloc }: { alloc: Allocation }): VNode {
  const live = useLive<AllocationStats>(v1`client/allocation/${alloc.ID}/stats`);
  const samples = useSamples(live.data);
  const tasks = Object.entries(alloc.AllocatedResources.Tasks).filter(
    ([name]) => alloc.TaskStates?.[name]?.State === "running",
  );
  const cpuOf = (name: string) => (stats: AllocationStats) =>
    stats.Tasks?.[name]?.ResourceUsage.CpuStats.TotalTicks ?? 0;
  // cgroup v2 has no RSS.
  const memoryOf = (name: string) => (stats: AllocationStats) => {
    const memory = stats.Tasks?.[name]?.ResourceUsage.MemoryStats;
    return memory ? memory.RSS || memory.Usage : 0;
  };
  if (live.error) return <Notice tone="warn">Its use of CPU and memory cannot be read: {live.error.message}</Notice>;
  return (
    <div class="pair">
      {tasks.flatMap(([name, { Cpu, Memory }]) => [
        <Graph
          key={`cpu ${name}`}
          title={`CPU of ${name}`}
          samples={samples}
          measure={cpuOf(name)}
          limit={Cpu.CpuShares}
          format={megahertz}
        />,
        <Graph
          key={`memory ${name}`}
          title={`Memory of ${name}`}
          samples={samples}
          measure={memoryOf(name)}
          limit={Memory.MemoryMB * mebibyte}
          format={bytes}
        />,
      ])}
    </div>
  );
}

function isBadNews(event: TaskEvent): boolean {
  return event.FailsTask || event.ExitCode !== 0 || /Fail|Unhealthy/.test(event.Type);
}

function Task({ alloc, name }: { alloc: Allocation; name: string }): VNode {
  const state = alloc.TaskStates?.[name];
  const aside = (
    <>
      {state && state.Restarts > 0 && <small>{countOf(state.Restarts, "restart")}</small>}
      <Badge word={state?.Failed ? "failed" : (state?.State ?? "pending")} />
    </>
  );
  return (
    <Section title={`Task ${name}`} aside={aside}>
      <Table
        rows={[...(state?.Events ?? []).entries()].reverse()}
        keyOf={([place]) => place}
        empty="Its node has reported nothing yet."
        columns={[
          { title: "When", cell: ([, event]) => <Ago time={event.Time} /> },
          { title: "Event", cell: ([, event]) => <span class={isBadNews(event) ? "text-bad" : ""}>{event.Type}</span> },
          { title: "Message", prose: true, cell: ([, event]) => <span class="verbatim">{event.DisplayMessage}</span> },
        ]}
      />
    </Section>
  );
}

export function AllocationSummary({ alloc }: { alloc: Allocation }): VNode {
  const ports = alloc.AllocatedResources.Shared.Ports?.map((port) => `${port.Label} ${port.HostIP}:${port.Value}`);
  return (
    <>
      <Why kind="allocation" id={alloc.ID} namespace={alloc.Namespace} />
      <Facts
        facts={{
          ID: <code>{alloc.ID}</code>,
          Node: <NodeLink id={alloc.NodeID} name={alloc.NodeName} />,
          Namespace: alloc.Namespace,
          "Job version": alloc.Job.Version,
          Ports: ports?.join(", "),
          Replaces: alloc.PreviousAllocation && <AllocationLink id={alloc.PreviousAllocation} />,
          "Replaced by": alloc.NextAllocation && <AllocationLink id={alloc.NextAllocation} />,
          "Why it was stopped": alloc.DesiredStatus !== "run" && alloc.DesiredDescription,
          Created: <Ago time={alloc.CreateTime} />,
        }}
      />
      {alloc.ClientStatus === "running" && <Graphs alloc={alloc} />}
      {taskNames(alloc).map((name) => (
        <Task key={name} alloc={alloc} name={name} />
      ))}
    </>
  );
}
