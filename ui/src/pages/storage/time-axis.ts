/**
 * Places times, oldest first, between 0 and 1. A handover takes milliseconds and a mount lasts for months, so a gap
 * is as wide as the logarithm of its length.
 */
export function spread(times: number[]): number[] {
  let total = 0;
  const offsets = times.map((time, place) => {
    const gapMs = Math.max(time - (times[place - 1] ?? time), 0);
    if (place > 0) total += 1 + 1.2 * Math.log2(1 + gapMs / 1000);
    return total;
  });
  return offsets.map((offset) => offset / (total || 1));
}

/** The places among `xs` that get a label, so that no two labels are nearer than `room`, and none is past `end`. */
export function labelled(xs: number[], room: number, end: number): number[] {
  const places: number[] = [];
  let free = -Infinity;
  for (const [place, x] of xs.entries()) {
    if (x < free || x + room > end) continue;
    places.push(place);
    free = x + room;
  }
  return places;
}
