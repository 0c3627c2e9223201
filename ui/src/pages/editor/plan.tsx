import type { VNode } from "preact";

import type { PlacementMetrics, Plan } from "../../api/types/jobs";
import { DiffView } from "../../components/diff";
import { Notice } from "../../components/states";
import { countOf } from "../../lib/format";

const fates: Record<string, string> = {
  Place: "to start",
  Canary: "to start as canary",
  DestructiveUpdate: "to replace",
  InPlaceUpdate: "to update in place",
  Migrate: "to move",
  Stop: "to stop",
  Preemptions: "of other jobs to evict",
  Ignore: "unchanged",
};

function describeUpdates(counts: Record<string, number>): string {
  const parts = Object.entries(fates).flatMap(([fate, words]) => (counts[fate] ? [`${counts[fate]} ${words}`] : []));
  return parts.join(", ") || "nothing to do";
}

function obstacles(metrics: PlacementMetrics): string {
  const list = (counts: Record<string, number> | null, words: string) =>
    Object.entries(counts ?? {}).map(([what, nodes]) => `${what} ${words} ${countOf(nodes, "node")}`);
  const found = [
    ...list(metrics.ConstraintFiltered, "rules out"),
    ...list(metrics.DimensionExhausted, "is used up on"),
  ];
  return found.join("; ") || "no node is available in its datacenters and pool";
}

export function PlanView({ plan }: { plan: Plan }): VNode {
  return (
    <>
      {Object.entries(plan.FailedTGAllocs ?? {}).map(([group, metrics]) => (
        <Notice key={group} tone="warn">
          {countOf(metrics.CoalescedFailures + 1, "allocation")} of group {group} cannot be placed: {obstacles(metrics)}
          .
        </Notice>
      ))}
      {plan.Warnings && <Notice tone="warn">{plan.Warnings.trim()}</Notice>}
      <div class="panel card">
        {Object.entries(plan.Annotations.DesiredTGUpdates ?? {}).map(([group, counts]) => (
          <p key={group}>
            <strong>{group}</strong>: {describeUpdates(counts)}
          </p>
        ))}
        {plan.Diff && plan.Diff.Type !== "Added" ? <DiffView diff={plan.Diff} /> : <small>This is a new job.</small>}
      </div>
    </>
  );
}
