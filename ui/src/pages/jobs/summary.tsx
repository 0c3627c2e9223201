import type { VNode } from "preact";

import { v1, withQuery } from "../../api/client";
import { useLive } from "../../api/live";
import type { Deployment, Job, JobSummary, TaskGroup } from "../../api/types/jobs";
import { Tags } from "../../components/badge";
import { Facts, Section } from "../../components/page";
import { JobLink } from "../../components/references";
import { Pairs, Table } from "../../components/table";
import { Ago } from "../../components/time";
import { Why } from "../../components/why";
import { isWebAddress, links } from "../../lib/links";
import { AllocationSection } from "../allocations/list";
import { ScaleAction } from "./actions";
import { DeploymentCard, isActive } from "./deployment-card";
import { JobTable } from "./list";
import { AllocationsBar } from "./status";

function Description({ ui }: { ui: NonNullable<Job["UI"]> }): VNode {
  return (
    <div class="description">
      <p class="verbatim">{ui.Description}</p>
      {ui.Links?.map(({ Label, URL }, place) =>
        isWebAddress(URL) ? (
          <a key={place} href={URL} title={URL} target="_blank" rel="noopener noreferrer">
            {Label} ↗
          </a>
        ) : (
          <span key={place}>{`${Label}: ${URL}`}</span>
        ),
      )}
    </div>
  );
}

function GroupVolumes({ group, namespace }: { group: TaskGroup; namespace: string }): VNode {
  return (
    <span class="tags">
      {Object.entries(group.Volumes ?? {}).map(([label, { Type, Source, PerAlloc }]) =>
        Type === "csi" && !PerAlloc ? (
          <a key={label} href={links.volume(Source, namespace)}>
            {Source}
          </a>
        ) : (
          <span key={label}>{Source}</span>
        ),
      )}
    </span>
  );
}

function Groups({ job }: { job: Job }): VNode {
  const { Namespace: namespace } = job;
  const summaries = useLive<JobSummary>(withQuery(v1`job/${job.ID}/summary`, { namespace })).data?.Summary;
  const barOf = (group: TaskGroup) => {
    const summary = summaries?.[group.Name];
    return summary && <AllocationsBar groups={[summary]} />;
  };
  const canScale = job.Type === "service" && !job.Stop;
  return (
    <Table
      rows={job.TaskGroups}
      keyOf={(group) => group.Name}
      empty="It has no groups."
      columns={[
        { title: "Group", cell: (group) => <strong>{group.Name}</strong> },
        { title: "Count", cell: (group) => group.Count },
        { title: "Allocations", cell: barOf },
        {
          title: "Tasks",
          cell: (group) => <Tags tags={group.Tasks.map((task) => `${task.Name} · ${task.Driver}`)} />,
          minor: true,
        },
        {
          title: "Volumes",
          cell: (group) => group.Volumes && <GroupVolumes group={group} namespace={namespace} />,
          minor: true,
        },
        { title: "", cell: (group) => canScale && <ScaleAction job={job} group={group} /> },
      ]}
    />
  );
}

function CurrentDeployment({ job }: { job: Job }): VNode | null {
  const { data } = useLive<Deployment | null>(withQuery(v1`job/${job.ID}/deployment`, { namespace: job.Namespace }));
  return data && (isActive(data) || data.Status === "failed") ? <DeploymentCard deployment={data} /> : null;
}

function Launches({ job }: { job: Job }): VNode {
  const query = { namespace: job.Namespace, prefix: `${job.ID}/`, reverse: true };
  return (
    <Section title="Launches">
      <JobTable target={withQuery(v1`jobs`, query)} empty="It has not been launched yet." />
    </Section>
  );
}

export function JobSummaryTab({ job }: { job: Job }): VNode {
  const { ID: id, Namespace: namespace } = job;
  const isTemplate = job.Periodic !== null || (job.ParameterizedJob !== null && !job.Dispatched);
  return (
    <>
      <Why kind="job" id={id} namespace={namespace} />
      {job.UI && <Description ui={job.UI} />}
      <Facts
        facts={{
          Type: job.Type,
          Schedule: job.Periodic && <code>{job.Periodic.Spec || job.Periodic.Specs?.join(", ")}</code>,
          Namespace: namespace,
          Version: job.Version,
          Priority: job.Priority,
          "Node pool": job.NodePool,
          Datacenters: job.Datacenters?.join(", "),
          "Launched by": job.ParentID && <JobLink id={job.ParentID} namespace={namespace} />,
          Submitted: <Ago time={job.SubmitTime} />,
        }}
      />
      <CurrentDeployment job={job} />
      {isTemplate ? (
        <Launches job={job} />
      ) : (
        <>
          <Section title="Groups">
            <Groups job={job} />
          </Section>
          <AllocationSection target={withQuery(v1`job/${id}/allocations`, { namespace })} />
        </>
      )}
      {job.Meta && (
        <Section title="Meta">
          <Pairs pairs={job.Meta} empty="None." />
        </Section>
      )}
    </>
  );
}
