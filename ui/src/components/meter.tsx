import type { VNode } from "preact";

import { percent, sum } from "../lib/format";
import type { Tone } from "./badge";

export interface Share {
  label: string;
  count: number;
  tone: Tone;
}

interface StackedBarProps {
  shares: Share[];
  /** What the shares leave of it stays empty. */
  total?: number;
  suffix?: string;
}

export function StackedBar({ shares, total = 0, suffix }: StackedBarProps): VNode {
  const present = shares.filter((share) => share.count > 0);
  const whole = Math.max(
    total,
    sum(present, (share) => share.count),
  );
  const text = present.map((share) => `${share.count.toLocaleString()} ${share.label}`).join(", ");
  return (
    <div class="meter">
      <div class="bar">
        {present.map((share) => (
          <span key={share.label} class={share.tone} style={{ width: `${(100 * share.count) / whole}%` }} />
        ))}
      </div>
      <small>
        {text || "none"}
        {suffix}
      </small>
    </div>
  );
}

export function fullnessTone(percentage: number): Tone {
  return percentage >= 90 ? "warn" : "busy";
}

interface MeterProps {
  used: number;
  total: number;
  format: (amount: number) => string;
}

export function Meter({ used, total, format }: MeterProps): VNode {
  const percentage = percent(used, total);
  return (
    <div class="meter">
      <div class="bar">
        {used > 0 && <span class={fullnessTone(percentage)} style={{ width: `${Math.min(percentage, 100)}%` }} />}
      </div>
      <small>
        {format(used)} of {format(total)}
      </small>
    </div>
  );
}
