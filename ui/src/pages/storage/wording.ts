import type { VolumeEvent, VolumeEventKind } from "../../api/types/storage";
import type { Tone } from "../../components/badge";
import { bytes, duration, milliseconds } from "../../lib/format";

const fenceMeans: Record<string, string> = {
  time: "after its lease ran out",
  command: "by the fence command",
  operator: "on an operator's word",
};

function failure({ Step, Repeats, CreateTime, ModifyTime }: VolumeEvent): string {
  const span = duration(milliseconds(ModifyTime - CreateTime));
  return `Could not ${Step}` + (Repeats > 0 ? `, ${Repeats + 1} times in ${span}` : "");
}

const wordings: Record<VolumeEventKind, [Tone, (event: VolumeEvent) => string]> = {
  registered: ["plain", () => "Registered"],
  expanded: ["plain", (event) => `Grown to ${bytes(Number(event.Detail))}`],
  claimed: ["plain", (event) => (event.Detail ? "Claimed, and had to wait" : "Claimed")],
  attached: ["busy", () => "Attached"],
  mounted: ["good", () => "Mounted"],
  moved: ["busy", (event) => `Moved from ${event.FromNode} to ${event.NodeName}`],
  withdrawn: ["plain", () => "Asked to let go"],
  released: ["plain", () => "Released"],
  detached: ["plain", () => "Detached"],
  failed: ["bad", failure],
  ailing: ["warn", () => "The mount is unhealthy"],
  "node-silent": ["warn", () => "The node went silent"],
  fenced: ["bad", (event) => `Fenced ${fenceMeans[event.Detail] ?? ""}`],
};

export interface Wording {
  tone: Tone;
  title: string;
  detail: string;
}

export function wordingOf(event: VolumeEvent): Wording {
  // A newer server may know more kinds.
  const [tone, title] = event.Kind in wordings ? wordings[event.Kind] : ["plain" as const, () => event.Kind];
  const isInTitle = event.Kind === "expanded" || event.Kind === "fenced";
  return { tone, title: title(event), detail: isInTitle ? "" : event.Detail };
}
