import type { VNode } from "preact";

import type { VolumeEvent } from "../../api/types/storage";
import { AllocationLink, JobLink, NodeLink } from "../../components/references";
import { Empty } from "../../components/states";
import { clock, milliseconds } from "../../lib/format";
import { wordingOf } from "./wording";

export function entryId(event: VolumeEvent): string {
  return `event-${event.Serial}`;
}

function Entry({ event }: { event: VolumeEvent }): VNode {
  const { tone, title, detail } = wordingOf(event);
  const ms = milliseconds(event.CreateTime);
  return (
    <li id={entryId(event)} class={tone} tabIndex={-1}>
      <time title={new Date(ms).toISOString()}>{clock(ms)}</time>
      <div>
        <strong>{title}</strong>
        {event.NodeID && event.Kind !== "moved" && (
          <span class="muted">
            {" · "}
            <NodeLink id={event.NodeID} name={event.NodeName} />
          </span>
        )}
        {event.AllocID && (
          <span class="muted">
            {" · "}
            <JobLink id={event.JobID} namespace={event.Namespace} /> <AllocationLink id={event.AllocID} />
          </span>
        )}
        {detail && <p class="verbatim">{detail}</p>}
      </div>
    </li>
  );
}

/** `events` come oldest first, and are shown newest first. */
export function History({ events }: { events: VolumeEvent[] }): VNode {
  const [oldest] = events;
  if (!oldest) return <Empty>Nothing has been recorded for this volume yet.</Empty>;
  return (
    <div class="panel card">
      <ol class="history">
        {events.toReversed().map((event) => (
          <Entry key={event.Serial} event={event} />
        ))}
      </ol>
      {oldest.Serial > 1 && <small>Only the latest {events.length} events are kept.</small>}
    </div>
  );
}
