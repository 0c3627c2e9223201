import type { VNode } from "preact";

import { readIfPresent, v1, withQuery, write } from "../../api/client";
import type { Job, Submission, TaskGroup } from "../../api/types/jobs";
import { Action } from "../../components/action";
import { links } from "../../lib/links";
import { navigate } from "../../lib/location";

export function submissionOf(job: Job): Promise<Submission | undefined> {
  return readIfPresent(withQuery(v1`job/${job.ID}/submission`, { namespace: job.Namespace, version: job.Version }));
}

async function start(job: Job): Promise<void> {
  await write("PUT", withQuery(v1`jobs`, { namespace: job.Namespace }), {
    Job: { ...job, Stop: false },
    Submission: await submissionOf(job),
    EnforceIndex: true,
    JobModifyIndex: job.JobModifyIndex,
  });
}

export function JobActions({ job }: { job: Job }): VNode {
  const { ID: id, Namespace: namespace } = job;
  const purge = async () => {
    await write("DELETE", withQuery(v1`job/${id}`, { namespace, purge: true }));
    navigate(links.jobs);
  };
  const launch = () => write("PUT", withQuery(v1`job/${id}/periodic/force`, { namespace }));
  const stop = () => write("DELETE", withQuery(v1`job/${id}`, { namespace }));
  return (
    <>
      {job.Periodic && !job.Stop && (
        <Action label="Launch now" question={`Launch ${id} now?`} run={launch} done="The job is launched.">
          It runs once, outside its schedule.
        </Action>
      )}
      {job.Stop && (
        <Action
          label="Start"
          kind="primary"
          question={`Start ${id}?`}
          run={() => start(job)}
          done="The job is starting."
        >
          It runs again as it was when it was stopped.
        </Action>
      )}
      {!job.Stop && (
        <Action label="Stop" kind="danger" question={`Stop ${id}?`} run={stop} done="The job is stopping.">
          All its allocations in namespace {namespace} are stopped. Its versions and volumes stay.
        </Action>
      )}
      {job.Stop && (
        <Action label="Purge" kind="danger" question={`Purge ${id}?`} run={purge} done="The job is purged.">
          The job and all its versions are forgotten. This cannot be undone.
        </Action>
      )}
    </>
  );
}

export function ScaleAction({ job, group }: { job: Job; group: TaskGroup }): VNode {
  const scale = (inputs: FormData) =>
    write("PUT", withQuery(v1`job/${job.ID}/scale`, { namespace: job.Namespace }), {
      Target: { Group: group.Name },
      Count: Number(inputs.get("count")),
      Message: "scaled in the web interface",
    });
  return (
    <Action label="Scale" question={`Scale ${group.Name}?`} run={scale} done="The group is being scaled.">
      <label>
        Count <input name="count" type="number" min="0" required defaultValue={group.Count} />
      </label>
    </Action>
  );
}
