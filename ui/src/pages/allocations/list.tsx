import type { VNode } from "preact";

import { v1, withQuery } from "../../api/client";
import { allOf, anyContains, equals } from "../../api/filter";
import type { AllocationStub } from "../../api/types/allocations";
import { Badge } from "../../components/badge";
import { Choice, TextFilter } from "../../components/filters";
import { PageHeader, Section } from "../../components/page";
import { PagedTable } from "../../components/paged-table";
import { AllocationLink, NodeLink } from "../../components/references";
import type { Column } from "../../components/table";
import { Ago } from "../../components/time";
import { sum } from "../../lib/format";
import { links } from "../../lib/links";
import { useParameter } from "../../lib/location";
import { useNamespace } from "../../lib/namespace";

export function isAlive(alloc: AllocationStub): boolean {
  return alloc.ClientStatus === "running" || alloc.ClientStatus === "pending";
}

export function AllocationBadges({ alloc }: { alloc: AllocationStub }): VNode {
  const isLeaving = isAlive(alloc) && alloc.DesiredStatus !== "run";
  return (
    <span class="tags">
      <Badge word={isLeaving ? "stopping" : alloc.ClientStatus} />
      {isAlive(alloc) && alloc.DeploymentStatus?.Canary && <Badge word="canary" />}
      {isAlive(alloc) && alloc.DeploymentStatus?.Healthy === false && <Badge word="unhealthy" />}
    </span>
  );
}

const columns: Column<AllocationStub>[] = [
  { title: "ID", cell: (alloc) => <AllocationLink id={alloc.ID} />, minor: true },
  {
    title: "Name",
    cell: (alloc) => <a href={links.allocation(alloc.ID)}>{alloc.Name}</a>,
  },
  { title: "Status", cell: (alloc) => <AllocationBadges alloc={alloc} /> },
  { title: "Node", cell: (alloc) => <NodeLink id={alloc.NodeID} name={alloc.NodeName} />, minor: true },
  { title: "Version", cell: (alloc) => alloc.JobVersion ?? alloc.Job?.Version, minor: true },
  {
    title: "Restarts",
    cell: (alloc) => sum(Object.values(alloc.TaskStates ?? {}), (task) => task.Restarts),
    minor: true,
  },
  { title: "Created", cell: (alloc) => <Ago time={alloc.CreateTime} />, minor: true },
];

function Filters(): VNode {
  return (
    <>
      <TextFilter label="Filter allocations" />
      <Choice
        parameter="status"
        label="Status"
        any="Any status"
        options={["running", "pending", "failed", "lost", "unknown", "complete"]}
      />
    </>
  );
}

function AllocationTable({ target }: { target: string }): VNode {
  const [text] = useParameter("q");
  const [status] = useParameter("status");
  const filter = allOf(anyContains(["Name", "ID", "NodeName"], text), equals("ClientStatus", status));
  return (
    <PagedTable
      target={withQuery(target, { filter, reverse: true })}
      columns={columns}
      keyOf={(alloc) => alloc.ID}
      empty={filter ? "No allocation matches." : "No allocations."}
    />
  );
}

export function AllocationSection({ target }: { target: string }): VNode {
  return (
    <Section title="Allocations" aside={<Filters />}>
      <AllocationTable target={target} />
    </Section>
  );
}

export function AllocationsPage(): VNode {
  return (
    <>
      <PageHeader title="Allocations">
        <Filters />
      </PageHeader>
      <AllocationTable target={withQuery(v1`allocations`, { namespace: useNamespace() })} />
    </>
  );
}
