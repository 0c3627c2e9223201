import type { VNode } from "preact";

import { v1, withQuery } from "../../api/client";
import { equals } from "../../api/filter";
import { useLive } from "../../api/live";
import type { Deployment } from "../../api/types/jobs";
import { Choice } from "../../components/filters";
import { PageHeader } from "../../components/page";
import { PagedTable } from "../../components/paged-table";
import { JobLink } from "../../components/references";
import { Loaded } from "../../components/states";
import type { Column } from "../../components/table";
import { Ago } from "../../components/time";
import { Why } from "../../components/why";
import { shortId } from "../../lib/format";
import { links } from "../../lib/links";
import { useParameter } from "../../lib/location";
import { useNamespace } from "../../lib/namespace";
import { AllocationSection } from "../allocations/list";
import { DeploymentBadge, DeploymentCard, Progress } from "./deployment-card";

const columns: Column<Deployment>[] = [
  {
    title: "Deployment",
    cell: ({ ID }) => (
      <a class="id" href={links.deployment(ID)}>
        {shortId(ID)}
      </a>
    ),
  },
  { title: "Job", cell: (row) => <JobLink id={row.JobID} namespace={row.Namespace} /> },
  { title: "Version", cell: (row) => row.JobVersion, minor: true },
  { title: "Status", cell: (row) => <DeploymentBadge deployment={row} /> },
  { title: "Progress", cell: (row) => <Progress groups={Object.values(row.TaskGroups ?? {})} />, minor: true },
  { title: "Changed", cell: (row) => <Ago time={row.ModifyTime} />, minor: true },
];

export function DeploymentTable({ target }: { target: string }): VNode {
  return (
    <PagedTable
      target={withQuery(target, { reverse: true })}
      columns={columns}
      keyOf={(row) => row.ID}
      empty="No deployments."
    />
  );
}

export function DeploymentsPage(): VNode {
  const namespace = useNamespace();
  const [status] = useParameter("status");
  return (
    <>
      <PageHeader title="Deployments">
        <Choice
          parameter="status"
          label="Status"
          any="Any status"
          options={["running", "paused", "successful", "failed", "cancelled"]}
        />
      </PageHeader>
      <DeploymentTable target={withQuery(v1`deployments`, { namespace, filter: equals("Status", status) })} />
    </>
  );
}

export function DeploymentPage({ id }: { id: string }): VNode {
  const live = useLive<Deployment>(v1`deployment/${id}`);
  return (
    <>
      <PageHeader title={`Deployment ${shortId(id)}`} trail={[["Deployments", links.deployments]]} />
      <Loaded live={live}>
        {(deployment) => (
          <>
            <Why kind="deployment" id={id} namespace={deployment.Namespace} />
            <DeploymentCard deployment={deployment} />
            <AllocationSection target={v1`deployment/allocations/${id}`} />
          </>
        )}
      </Loaded>
    </>
  );
}
