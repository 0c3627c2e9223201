import type { VNode } from "preact";

import type { GroupSummary, JobStub } from "../../api/types/jobs";
import { Badge } from "../../components/badge";
import { type Share, StackedBar } from "../../components/meter";
import { sum } from "../../lib/format";

export function JobBadge({ job }: { job: Pick<JobStub, "Stop" | "Status"> }): VNode {
  return <Badge word={job.Stop ? "stopped" : job.Status} />;
}

/** The counts of ended allocations only grow, so they are shown only where nothing else is left. */
export function AllocationsBar({ groups }: { groups: GroupSummary[] }): VNode {
  const count = (field: keyof GroupSummary) => sum(groups, (group) => group[field]);
  const present: Share[] = [
    { label: "running", count: count("Running"), tone: "good" },
    { label: "starting", count: count("Starting"), tone: "busy" },
    { label: "queued", count: count("Queued"), tone: "warn" },
    { label: "unknown", count: count("Unknown"), tone: "warn" },
  ];
  const past: Share[] = [
    { label: "complete", count: count("Complete"), tone: "plain" },
    { label: "failed", count: count("Failed"), tone: "bad" },
    { label: "lost", count: count("Lost"), tone: "bad" },
  ];
  return <StackedBar shares={present.some((share) => share.count > 0) ? present : past} />;
}
