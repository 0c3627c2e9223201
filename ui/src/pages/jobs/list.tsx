import type { VNode } from "preact";

import { v1, withQuery } from "../../api/client";
import { allOf, anyContains, equals } from "../../api/filter";
import { useLive } from "../../api/live";
import type { JobStub } from "../../api/types/jobs";
import type { Explanation } from "../../api/types/why";
import { Badge } from "../../components/badge";
import { Choice, TextFilter } from "../../components/filters";
import { PageHeader } from "../../components/page";
import { PagedTable } from "../../components/paged-table";
import { JobLink } from "../../components/references";
import type { Column } from "../../components/table";
import { Ago } from "../../components/time";
import { explanationWait } from "../../components/why";
import { links } from "../../lib/links";
import { useParameter } from "../../lib/location";
import { useNamespace } from "../../lib/namespace";
import { AllocationsBar, JobBadge } from "./status";

function kindOf(job: JobStub): string {
  if (job.Periodic) return "periodic";
  return job.ParameterizedJob ? "parameterized" : job.Type;
}

function Work({ job }: { job: JobStub }): VNode {
  const children = job.JobSummary?.Children;
  if (!children || (!job.Periodic && !job.ParameterizedJob)) {
    return <AllocationsBar groups={Object.values(job.JobSummary?.Summary ?? {})} />;
  }
  return (
    <small>
      launches: {children.Running} running, {children.Pending} pending, {children.Dead} ended
    </small>
  );
}

function isStuck(job: JobStub, troubles: Explanation[]): boolean {
  return troubles.some(
    ({ Subject, Verdict }) =>
      Verdict === "stuck" && Subject.Kind === "job" && Subject.ID === job.ID && Subject.Namespace === job.Namespace,
  );
}

const columnsWith = (troubles: Explanation[]): Column<JobStub>[] => [
  { title: "Job", cell: (job) => <JobLink id={job.ID} namespace={job.Namespace} /> },
  {
    title: "Status",
    cell: (job) => (
      <>
        <JobBadge job={job} /> {isStuck(job, troubles) && <Badge word="stuck" />}
      </>
    ),
  },
  { title: "Allocations", cell: (job) => <Work job={job} /> },
  { title: "Type", cell: kindOf, minor: true },
  { title: "Namespace", cell: (job) => job.Namespace, minor: true },
  { title: "Submitted", cell: (job) => <Ago time={job.SubmitTime} />, minor: true },
];

interface JobTableProps {
  target: string;
  empty: string | VNode;
  troubles?: Explanation[];
}

export function JobTable({ target, empty, troubles = [] }: JobTableProps): VNode {
  return (
    <PagedTable
      target={target}
      columns={columnsWith(troubles)}
      keyOf={(job) => links.job(job.ID, job.Namespace)}
      empty={empty}
    />
  );
}

export function JobsPage(): VNode {
  const namespace = useNamespace();
  const attention = useLive<Explanation[] | null>(withQuery(v1`why`, { namespace }), explanationWait);
  const [text] = useParameter("q");
  const [status] = useParameter("status");
  const narrowed = allOf(anyContains(["ID", "Name"], text), equals("Status", status));
  const invitation = (
    <>
      No jobs yet. <a href={links.newJob}>Run one</a>
    </>
  );
  return (
    <>
      <PageHeader title="Jobs">
        <TextFilter label="Filter jobs" />
        <Choice parameter="status" label="Status" any="Any status" options={["running", "pending", "dead"]} />
        <a class="button primary" href={links.newJob}>
          Run a job
        </a>
      </PageHeader>
      <JobTable
        target={withQuery(v1`jobs`, { namespace, filter: allOf("ParentID is empty", narrowed) })}
        empty={narrowed ? "No job matches." : invitation}
        troubles={attention.data ?? []}
      />
    </>
  );
}
