import type { VNode } from "preact";

import { v1, withQuery } from "../../api/client";
import { useLive } from "../../api/live";
import type { Job } from "../../api/types/jobs";
import { PageHeader, Tabs } from "../../components/page";
import { Loaded } from "../../components/states";
import { links } from "../../lib/links";
import { EditJob } from "../editor/pages";
import { JobActions } from "./actions";
import { DeploymentTable } from "./deployments";
import { JobBadge } from "./status";
import { JobSummaryTab } from "./summary";
import { Versions } from "./versions";

function Tab({ job, tab }: { job: Job; tab: string }): VNode {
  switch (tab) {
    case "deployments":
      return <DeploymentTable target={withQuery(v1`job/${job.ID}/deployments`, { namespace: job.Namespace })} />;
    case "versions":
      return <Versions job={job} />;
    case "definition":
      return <EditJob id={job.ID} namespace={job.Namespace} />;
    default:
      return <JobSummaryTab job={job} />;
  }
}

export function JobPage({ id, namespace, tab }: { id: string; namespace: string; tab: string }): VNode {
  const live = useLive<Job>(withQuery(v1`job/${id}`, { namespace }));
  return (
    <>
      <PageHeader title={id} trail={[["Jobs", links.jobs]]} badge={live.data && <JobBadge job={live.data} />}>
        {live.data && <JobActions job={live.data} />}
      </PageHeader>
      <Tabs
        base={links.job(id, namespace)}
        tabs={[
          ["Summary", ""],
          ["Deployments", "/deployments"],
          ["Versions", "/versions"],
          ["Edit", "/definition"],
        ]}
      />
      <Loaded live={live}>{(job) => <Tab job={job} tab={tab} />}</Loaded>
    </>
  );
}
