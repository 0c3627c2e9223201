import { read, v1, withQuery, write } from "../../api/client";
import type { Plan } from "../../api/types/jobs";

export interface Draft {
  source: string;
  variables: string;
}

export interface Planned {
  draft: Draft;
  job: { ID: string; Namespace: string };
  plan: Plan;
}

/** `home` is the namespace of a job that names none. */
export async function planDraft(draft: Draft, home: string): Promise<Planned> {
  const parsed = await read<{ ID: string; Namespace: string | null }>(withQuery(v1`jobs/parse`, { namespace: home }), {
    method: "PUT",
    body: { JobHCL: draft.source, Variables: draft.variables, Validate: true },
  });
  const job = { ...parsed, Namespace: parsed.Namespace || home };
  const target = withQuery(v1`job/${job.ID}/plan`, { namespace: job.Namespace });
  return { draft, job, plan: await read<Plan>(target, { method: "PUT", body: { Job: job, Diff: true } }) };
}

/** Refused if the job has changed since the plan. */
export function runPlanned({ draft, job, plan }: Planned): Promise<void> {
  const format = draft.source.trimStart().startsWith("{") ? "json" : "hcl2";
  return write("PUT", withQuery(v1`jobs`, { namespace: job.Namespace }), {
    Job: job,
    Submission: { Source: draft.source, Format: format, Variables: draft.variables },
    EnforceIndex: true,
    JobModifyIndex: plan.JobModifyIndex,
  });
}
