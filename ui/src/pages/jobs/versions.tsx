import type { VNode } from "preact";

import { v1, withQuery, write } from "../../api/client";
import { useLive } from "../../api/live";
import type { Diff, Job } from "../../api/types/jobs";
import { Action } from "../../components/action";
import { Badge } from "../../components/badge";
import { DiffView } from "../../components/diff";
import { Loaded } from "../../components/states";
import { Ago } from "../../components/time";

function Version({ version, current, diff }: { version: Job; current: number; diff: Diff | undefined }): VNode {
  const number = version.Version;
  const revert = () =>
    write("PUT", withQuery(v1`job/${version.ID}/revert`, { namespace: version.Namespace }), {
      JobID: version.ID,
      JobVersion: number,
      EnforcePriorVersion: current,
    });
  return (
    <article class="panel card" aria-label={`Version ${number}`}>
      <header>
        <strong>Version {number}</strong>
        {number === current && <Badge word="current" />}
        {version.Stable && <Badge word="stable" />}
        {version.VersionTag && <span class="tag">{version.VersionTag.Name}</span>}
        <small>
          <Ago time={version.SubmitTime} />
        </small>
        <div class="actions">
          {number !== current && (
            <Action label="Revert" question={`Revert to version ${number}?`} run={revert} done="The job is reverted.">
              It is submitted as a new version, and rolled out like any other.
            </Action>
          )}
        </div>
      </header>
      {diff ? <DiffView diff={diff} /> : <small>The oldest version that is kept.</small>}
    </article>
  );
}

export function Versions({ job }: { job: Job }): VNode {
  const target = withQuery(v1`job/${job.ID}/versions`, { namespace: job.Namespace, diffs: true });
  const live = useLive<{ Versions: Job[]; Diffs: Diff[] | null }>(target);
  return (
    <Loaded live={live}>
      {({ Versions: versions, Diffs: diffs }) =>
        versions.map((version, place) => (
          <Version key={version.Version} version={version} current={job.Version} diff={diffs?.[place]} />
        ))
      }
    </Loaded>
  );
}
