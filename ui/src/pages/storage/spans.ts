import type { Volume, VolumeEvent, VolumeEventKind } from "../../api/types/storage";

export type Phase = "attached" | "waiting" | "mounted" | "releasing";

/** A stretch of one phase on one node. Its ends are places in the history: -1 is before it, and its length is now. */
export interface Span {
  phase: Phase;
  nodeId: string;
  jobId: string;
  from: number;
  to: number;
}

// The phase that an event begins, where null ends the last one. Other events change none.
const phaseAfter: Partial<Record<VolumeEventKind, Phase | null>> = {
  attached: "attached",
  detached: null,
  claimed: "waiting",
  mounted: "mounted",
  withdrawn: "releasing",
  fenced: null,
  released: null,
};

// What must have gone before an event that is the first of its allocation or attachment to be left in the history.
const phaseBefore: Partial<Record<VolumeEventKind, Phase>> = {
  detached: "attached",
  mounted: "waiting",
  withdrawn: "mounted",
  fenced: "releasing",
};

/** What holds now, by track. */
function presentPhases(volume: Volume): Map<string, Omit<Span, "from" | "to">> {
  const phases = new Map<string, Omit<Span, "from" | "to">>();
  for (const { Step, NodeID } of volume.Attachments ?? []) {
    if (Step !== "attaching") phases.set(NodeID, { phase: "attached", nodeId: NodeID, jobId: "" });
  }
  for (const { Step, Mount, AllocID, NodeID, JobID } of volume.Claims ?? []) {
    const isMounted = Step === "granted" && Mount.Step === "published";
    if (isMounted) phases.set(AllocID, { phase: "mounted", nodeId: NodeID, jobId: JobID });
  }
  return phases;
}

/** Each allocation, and each node's attachment, is a track that is in one phase at a time. */
export function spansOf(events: VolumeEvent[], volume: Volume): Span[] {
  const now = events.length;
  const isWhole = events[0]?.Kind === "registered";
  const spans: Span[] = [];
  const latest = new Map<string, Span | null>();
  for (const [place, event] of events.entries()) {
    const phase = phaseAfter[event.Kind];
    if (phase === undefined) continue;
    const track = event.AllocID || event.NodeID;
    const where = { nodeId: event.NodeID, jobId: event.JobID };
    const ended = latest.get(track);
    const earlier = phaseBefore[event.Kind];
    if (ended) ended.to = place;
    if (ended === undefined && earlier && !isWhole) spans.push({ ...where, phase: earlier, from: -1, to: place });
    const begun = phase && { ...where, phase, from: place, to: now };
    if (begun) spans.push(begun);
    latest.set(track, begun);
  }
  const older = [...presentPhases(volume)].filter(([track]) => !isWhole && !latest.has(track));
  return [...older.map(([, span]) => ({ ...span, from: -1, to: now })), ...spans];
}
