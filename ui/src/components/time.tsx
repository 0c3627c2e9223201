import type { VNode } from "preact";

import { Cell, useCell } from "../lib/cell";
import { type ApiTime, milliseconds, relative } from "../lib/format";

const ticks = new Cell(0);
setInterval(() => ticks.set(ticks.get() + 1), 1000);

/** Renders its component again each second. */
export function useNow(): number {
  useCell(ticks);
  return Date.now();
}

export function Ago({ time }: { time: ApiTime }): VNode {
  const now = useNow();
  const ms = milliseconds(time);
  return <time title={new Date(ms).toString()}>{relative(ms, now)}</time>;
}
