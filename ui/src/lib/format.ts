/** The API gives a time as Unix nanoseconds or in RFC 3339. */
export type ApiTime = number | string;

export function milliseconds(time: ApiTime): number {
  return typeof time === "number" ? time / 1e6 : Date.parse(time);
}

export function duration(ms: number): string {
  const seconds = ms / 1000;
  if (seconds < 1) return `${Math.round(ms)} ms`;
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 90 * 60) return `${Math.round(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${Math.round(seconds / 3600)} h`;
  return `${Math.round(seconds / 86400)} days`;
}

export function relative(ms: number, now: number): string {
  if (Math.abs(now - ms) < 2000) return "just now";
  return ms < now ? `${duration(now - ms)} ago` : `in ${duration(ms - now)}`;
}

const clockFormat = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const dayFormat = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

/** With the date, unless it is today. */
export function clock(ms: number): string {
  const isToday = new Date(ms).toDateString() === new Date().toDateString();
  return isToday ? clockFormat.format(ms) : `${dayFormat.format(ms)} ${clockFormat.format(ms)}`;
}

function scaled(value: number, step: number, units: string[]): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / Math.log2(step)), units.length - 1);
  const amount = value / step ** power;
  return `${Number(amount.toFixed(amount < 10 ? 1 : 0))} ${units[power] ?? ""}`;
}

export const mebibyte = 1 << 20;

export function bytes(count: number): string {
  return scaled(count, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]);
}

export function mebibytes(count: number): string {
  return bytes(count * mebibyte);
}

export function megahertz(count: number): string {
  return scaled(count, 1000, ["MHz", "GHz", "THz"]);
}

export function percent(part: number, whole: number): number {
  return whole > 0 ? Math.round((100 * part) / whole) : 0;
}

export function countOf(count: number, noun: string): string {
  return `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
}

export function shortId(id: string): string {
  return id.slice(0, 8);
}

export function sum<T>(items: readonly T[], value: (item: T) => number): number {
  return items.reduce((total, item) => total + value(item), 0);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
