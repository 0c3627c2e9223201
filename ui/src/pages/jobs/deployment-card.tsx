import type { VNode } from "preact";

import { v1, write } from "../../api/client";
import type { Deployment, DeploymentGroup } from "../../api/types/jobs";
import { Action } from "../../components/action";
import { Badge } from "../../components/badge";
import { StackedBar } from "../../components/meter";
import { JobLink } from "../../components/references";
import { sum } from "../../lib/format";
import { links } from "../../lib/links";

export function isActive(deployment: Deployment): boolean {
  return deployment.Status === "running" || deployment.Status === "paused";
}

function awaitsPromotion(group: DeploymentGroup): boolean {
  return group.DesiredCanaries > 0 && !group.Promoted;
}

export function DeploymentBadge({ deployment }: { deployment: Deployment }): VNode {
  return <Badge word={deployment.Status === "running" ? "deploying" : deployment.Status} />;
}

export function Progress({ groups }: { groups: DeploymentGroup[] }): VNode {
  const healthy = sum(groups, (group) => group.HealthyAllocs);
  const unhealthy = sum(groups, (group) => group.UnhealthyAllocs);
  const placed = sum(groups, (group) => group.PlacedAllocs);
  const wanted = sum(groups, (group) => group.DesiredTotal);
  const canaries = sum(groups.filter(awaitsPromotion), (group) => group.DesiredCanaries);
  return (
    <StackedBar
      total={wanted}
      suffix={` of ${wanted}` + (canaries > 0 ? ` · first ${canaries} as canary` : "")}
      shares={[
        { label: "healthy", count: healthy, tone: "good" },
        { label: "unhealthy", count: unhealthy, tone: "bad" },
        { label: "placed", count: placed - healthy - unhealthy, tone: "busy" },
      ]}
    />
  );
}

function DeploymentActions({ deployment }: { deployment: Deployment }): VNode {
  const { ID: id, JobID: job } = deployment;
  const groups = Object.values(deployment.TaskGroups ?? {});
  const isPaused = deployment.Status === "paused";
  const promote = () => write("PUT", v1`deployment/promote/${id}`, { DeploymentID: id, All: true });
  const pause = () => write("PUT", v1`deployment/pause/${id}`, { DeploymentID: id, Pause: !isPaused });
  const fail = () => write("PUT", v1`deployment/fail/${id}`, { DeploymentID: id });
  const pauseLabel = isPaused ? "Resume" : "Pause";
  return (
    <div class="actions">
      {groups.some(awaitsPromotion) && (
        <Action
          label="Promote"
          kind="primary"
          question={`Promote the canaries of ${job}?`}
          run={promote}
          done="The canaries are promoted."
        >
          Version {deployment.JobVersion} then replaces the remaining allocations.
        </Action>
      )}
      <Action
        label={pauseLabel}
        question={`${pauseLabel} the deployment of ${job}?`}
        run={pause}
        done={isPaused ? "The deployment goes on." : "The deployment is paused."}
      >
        No allocation is replaced while it is paused.
      </Action>
      <Action
        label="Fail"
        kind="danger"
        question={`Fail the deployment of ${job}?`}
        run={fail}
        done="The deployment is failed."
      >
        {groups.some((group) => group.AutoRevert)
          ? "It stops, and the job goes back to its latest stable version."
          : "It stops where it is. The job is not reverted."}
      </Action>
    </div>
  );
}

export function DeploymentCard({ deployment }: { deployment: Deployment }): VNode {
  return (
    <article class="panel card" aria-label="Deployment">
      <header>
        <DeploymentBadge deployment={deployment} />
        <strong>
          <JobLink id={deployment.JobID} namespace={deployment.Namespace} />
        </strong>
        <a href={links.deployment(deployment.ID)}>version {deployment.JobVersion}</a>
        <small>{deployment.StatusDescription}</small>
        {isActive(deployment) && <DeploymentActions deployment={deployment} />}
      </header>
      {Object.entries(deployment.TaskGroups ?? {}).map(([name, group]) => (
        <div key={name} class="progress">
          <span>{name}</span>
          <Progress groups={[group]} />
        </div>
      ))}
    </article>
  );
}
