import type { VNode } from "preact";

import { v1, withQuery } from "../api/client";
import { useLive } from "../api/live";
import type { NamespaceServices, ServiceInstance } from "../api/types/cluster";
import { Badge, Tags } from "../components/badge";
import { contains, TextFilter } from "../components/filters";
import { PageHeader } from "../components/page";
import { AllocationLink, JobLink } from "../components/references";
import { Loaded } from "../components/states";
import { Table } from "../components/table";
import { links } from "../lib/links";
import { useParameter } from "../lib/location";
import { useNamespace } from "../lib/namespace";

export function ServicesPage(): VNode {
  const live = useLive<NamespaceServices[] | null>(withQuery(v1`services`, { namespace: useNamespace() }));
  const [text] = useParameter("q");
  const rowsOf = (spaces: NamespaceServices[]) =>
    spaces
      .flatMap(({ Namespace, Services }) => Services.map((service) => ({ Namespace, ...service })))
      .filter((service) => contains(service.ServiceName, text));
  return (
    <>
      <PageHeader title="Services">
        <TextFilter label="Filter services" />
      </PageHeader>
      <Loaded live={live}>
        {(spaces) => (
          <Table
            rows={rowsOf(spaces ?? [])}
            keyOf={(row) => links.service(row.ServiceName, row.Namespace)}
            empty={
              text
                ? "No service matches."
                : 'No services. Those with provider = "nomad" appear here; Consul lists its own.'
            }
            columns={[
              {
                title: "Service",
                cell: (row) => <a href={links.service(row.ServiceName, row.Namespace)}>{row.ServiceName}</a>,
              },
              { title: "Namespace", cell: (row) => row.Namespace },
              { title: "Tags", cell: (row) => <Tags tags={row.Tags} /> },
            ]}
          />
        )}
      </Loaded>
    </>
  );
}

export function ServicePage({ id, namespace }: { id: string; namespace: string }): VNode {
  const live = useLive<ServiceInstance[] | null>(withQuery(v1`service/${id}`, { namespace }));
  return (
    <>
      <PageHeader title={id} trail={[["Services", links.services]]} />
      <Loaded live={live}>
        {(instances) => (
          <Table
            rows={instances ?? []}
            keyOf={(row) => row.ID}
            empty="This service has no instances."
            columns={[
              { title: "Address", cell: (row) => <code>{`${row.Address}:${row.Port}`}</code> },
              { title: "Health", cell: (row) => <Badge word={row.Healthy ? "healthy" : "unhealthy"} /> },
              { title: "Allocation", cell: (row) => <AllocationLink id={row.AllocID} /> },
              { title: "Job", cell: (row) => <JobLink id={row.JobID} namespace={row.Namespace} />, minor: true },
              { title: "Tags", cell: (row) => <Tags tags={row.Tags} />, minor: true },
            ]}
          />
        )}
      </Loaded>
    </>
  );
}
