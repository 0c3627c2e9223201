import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

import type { Volume, VolumeEvent } from "../../api/types/storage";
import { NodeLink } from "../../components/references";
import { Empty } from "../../components/states";
import { useNow } from "../../components/time";
import { clock, duration, milliseconds } from "../../lib/format";
import { useWidth } from "../../lib/use-width";
import { entryId } from "./history";
import { type Phase, type Span, spansOf } from "./spans";
import { labelled, spread } from "./time-axis";
import { wordingOf } from "./wording";

const laneHeight = 56;
const axisHeight = 26;
const margin = 14;
const leastRoomPerEvent = 24;
const roomPerLabel = 120;
const characterWidth = 7;

const heights: Record<Phase, number> = { attached: 36, waiting: 6, releasing: 22, mounted: 22 };
const backToFront: Phase[] = ["attached", "waiting", "releasing", "mounted"];
const signs: Partial<Record<VolumeEvent["Kind"], string>> = {
  failed: "!",
  ailing: "!",
  "node-silent": "?",
  fenced: "×",
};

/** Where a place in the history, and a node's lane, are in the picture. */
interface Scale {
  x: (place: number) => number;
  y: (nodeId: string) => number;
  time: (place: number) => number | undefined;
}

function Bar({ span, scale }: { span: Span; scale: Scale }): VNode {
  const [x, y, height] = [scale.x(span.from), scale.y(span.nodeId), heights[span.phase]];
  const width = Math.max(scale.x(span.to) - x, 2);
  const [from, to] = [scale.time(span.from), scale.time(span.to)];
  const length = from === undefined || to === undefined ? "" : duration(to - from);
  const fits = (text: string) => text.length * characterWidth + 12 < width;
  const label = span.phase === "mounted" && [`${span.jobId} · ${length}`, span.jobId].find(fits);
  return (
    <g class={span.phase}>
      <title>{[span.jobId, span.phase, length && `for ${length}`].filter(Boolean).join(" ")}</title>
      <rect x={x} y={y - height / 2} width={width} height={height} rx={Math.min(height / 2, 5)} />
      {label && (
        <text x={x + 8} y={y}>
          {length ? label : span.jobId}
        </text>
      )}
    </g>
  );
}

/** From where the last node let go to where the next one has the disk. */
function Move({ events, place, scale }: { events: VolumeEvent[]; place: number; scale: Scale }): VNode | null {
  const earlier = events.slice(0, place);
  const from = earlier.findLast((event) => event.Kind === "mounted")?.NodeID;
  const to = events[place]?.NodeID;
  if (!from || !to) return null;
  const arrived = earlier.findLastIndex((event) => event.NodeID === to && event.Kind === "attached");
  const left = earlier.findLastIndex((event) => event.NodeID === from && event.Kind === "detached");
  if (left < 0 || arrived < left) return null;
  const [x1, y1, x2] = [scale.x(left), scale.y(from), scale.x(arrived)];
  const direction = Math.sign(scale.y(to) - y1);
  const y2 = scale.y(to) - (direction * heights.attached) / 2;
  const tip = x2 + 6;
  return (
    <g class="move">
      <path d={`M${x1} ${y1}Q${tip} ${y1} ${tip} ${y2 - direction * 6}`} />
      <path class="head" d={`M${tip} ${y2}l-4 ${-direction * 8}h8z`} />
    </g>
  );
}

function Marker({ event, x, y }: { event: VolumeEvent; x: number; y: number }): VNode {
  const { tone, title, detail } = wordingOf(event);
  return (
    <g
      class={`marker ${tone}`}
      transform={`translate(${x} ${y})`}
      onClick={() => document.getElementById(entryId(event))?.focus()}
    >
      <title>{detail ? `${title}: ${detail}` : title}</title>
      <circle r="9" />
      <text>{signs[event.Kind]}</text>
    </g>
  );
}

function Picture({
  events,
  spans,
  lanes,
  room,
}: {
  events: VolumeEvent[];
  spans: Span[];
  lanes: string[];
  room: number;
}): VNode {
  const now = useNow();
  const times = [...events.map((event) => milliseconds(event.CreateTime)), now];
  const width = Math.max(room, events.length * leastRoomPerEvent);
  const xs = spread(times).map((share) => margin + share * (width - 2 * margin));
  const bottom = lanes.length * laneHeight;
  const end = width - margin;
  const scale: Scale = {
    x: (place) => (place === events.length ? end : (xs[place] ?? 0)),
    y: (nodeId) => (lanes.indexOf(nodeId) + 0.5) * laneHeight,
    time: (place) => times[place],
  };
  return (
    <svg
      width={width}
      height={bottom + axisHeight}
      role="img"
      aria-label="Where the volume has been. The history below says the same."
    >
      {labelled(xs.slice(0, -1), roomPerLabel, end).map((place) => (
        <g key={place} class="tick" transform={`translate(${scale.x(place)} 0)`}>
          <line y2={bottom + 6} />
          <text y={bottom + 16}>{clock(times[place] ?? now)}</text>
        </g>
      ))}
      <g class="tick now" transform={`translate(${end} 0)`}>
        <line y2={bottom + 6} />
        <text y={bottom + 16}>now</text>
      </g>
      {backToFront
        .flatMap((phase) => spans.filter((span) => span.phase === phase))
        .map((span, place) => (
          <Bar key={place} span={span} scale={scale} />
        ))}
      {events.map(
        (event, place) =>
          event.Kind === "moved" && <Move key={event.Serial} events={events} place={place} scale={scale} />,
      )}
      {events.map(
        (event, place) =>
          signs[event.Kind] &&
          event.NodeID && <Marker key={event.Serial} event={event} x={scale.x(place)} y={scale.y(event.NodeID)} />,
      )}
    </svg>
  );
}

function Lanes({ events, spans, names }: { events: VolumeEvent[]; spans: Span[]; names: Map<string, string> }): VNode {
  const viewport = useRef<HTMLDivElement>(null);
  const room = useWidth(viewport);
  const newest = events.at(-1)?.Serial;
  useLayoutEffect(() => viewport.current?.scrollTo(viewport.current.scrollWidth, 0), [room, newest]);
  return (
    <div class="lanes" style={{ "--lane": `${laneHeight}px` }}>
      <div class="lane-names">
        {[...names].map(([id, name]) => (
          <NodeLink key={id} id={id} name={name} />
        ))}
      </div>
      <div ref={viewport} class="viewport" tabIndex={0}>
        <Picture events={events} spans={spans} lanes={[...names.keys()]} room={room} />
      </div>
    </div>
  );
}

/** A lane for each node that the volume has been on. */
export function Timeline({ volume, events }: { volume: Volume; events: VolumeEvent[] }): VNode {
  const onNodes = [...events, ...(volume.Claims ?? []), ...(volume.Attachments ?? [])].filter((one) => one.NodeID);
  const names = new Map(onNodes.map((one) => [one.NodeID, one.NodeName]));
  if (names.size === 0) return <Empty>No job has claimed this volume yet.</Empty>;
  return (
    <div class="timeline panel card">
      <Lanes events={events} spans={spansOf(events, volume)} names={names} />
      <div class="legend">
        {backToFront.map((phase) => (
          <small key={phase} class={phase}>
            {phase}
          </small>
        ))}
        <small class="failed">error or fence</small>
        <small class="silent">warning</small>
        <small>Long gaps are drawn short.</small>
      </div>
    </div>
  );
}
